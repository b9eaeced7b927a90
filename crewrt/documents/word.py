"""The text of a Word file, as it reads with its tracked changes accepted.

mammoth reads the body. It passes over lists' numbers and equations, so they are written into the body first.
"""

import posixpath
from collections.abc import Iterator
from io import BytesIO
from zipfile import ZipFile

import mammoth  # type: ignore[import-untyped]
from lxml import etree  # type: ignore[import-untyped]

from crewrt.documents.html_text import html_pieces
from crewrt.documents.pieces import Piece
from crewrt.documents.word_lists import Element, Numbering, attribute

_STYLE_MAP = """
p.Title => h1:fresh
br[type='page'] => br
br[type='column'] => br
"""


def word_pieces(data: bytes) -> Iterator[Piece]:
    """A piece for each heading's section. Footnotes and endnotes follow, then page headers and footers."""
    with ZipFile(BytesIO(data)) as archive:
        main = _Related(archive, "").by_kind["officeDocument"]
        document, related = _parsed(archive, main), _Related(archive, main)
        styles = related.parsed("styles")
        _write_numbers(document, Numbering(related.parsed("numbering"), styles))
        _write_equations(document)
        edited = BytesIO()
        with ZipFile(edited, "w") as copy:
            copy.writestr(main, etree.tostring(document))
            if len(styles):
                copy.writestr(related.by_kind["styles"], etree.tostring(_names_only(styles)))
            # Without the lists' rules, mammoth adds no numbers of its own.
            for name in set(archive.namelist()) - {*copy.namelist(), related.by_kind.get("numbering")}:
                if name.lower().endswith((".xml", ".rels")):
                    copy.writestr(name, archive.read(name))
        margins = "\n".join(dict.fromkeys(_margin_lines(document, related)))
    converted = mammoth.convert_to_html(
        edited, style_map=_STYLE_MAP, include_embedded_style_map=False, convert_image=lambda image: []
    )
    yield from html_pieces(converted.value)
    yield Piece(margins)


class _Related:
    """The parts of the file to which one part refers."""

    def __init__(self, archive: ZipFile, part: str) -> None:
        self.archive = archive
        self.by_id: dict[str | None, str] = {}
        self.by_kind: dict[str, str] = {}
        folder, name = posixpath.split(part)
        for link in _parsed(archive, posixpath.join(folder, "_rels", f"{name}.rels")):
            target = posixpath.normpath(posixpath.join(folder, link.get("Target", ""))).lstrip("/")
            self.by_id[link.get("Id")] = self.by_kind[posixpath.basename(link.get("Type", ""))] = target

    def parsed(self, kind: str) -> Element:
        return _parsed(self.archive, self.by_kind.get(kind, ""))


def _parsed(archive: ZipFile, part: str) -> Element:
    """A part that is absent reads as an empty one."""
    try:
        markup = archive.read(part)
    except KeyError:
        return etree.Element("absent")
    return etree.fromstring(markup, etree.XMLParser(resolve_entities=False, remove_comments=True))


def _names_only(styles: Element) -> Element:
    """mammoth needs only the styles' names, and reading the rest is most of its time for a short file."""
    for unused in styles.xpath("*[local-name() != 'style'] | */*[local-name() != 'name']"):
        unused.getparent().remove(unused)
    return styles


def _run(document: Element, text: str) -> Element:
    namespace = etree.QName(document).namespace
    run = document.makeelement(f"{{{namespace}}}r")
    etree.SubElement(run, f"{{{namespace}}}t").text = text
    return run


def _write_numbers(document: Element, numbering: Numbering) -> None:
    # A text box is in the file twice, and mammoth reads the second.
    unread = set(document.iterfind(".//{*}Choice//{*}p"))
    for paragraph in list(document.iter("{*}p")):
        is_deleted = any(paragraph.find(f"{{*}}pPr/{{*}}rPr/{{*}}{tag}") is not None for tag in ("del", "moveFrom"))
        if not is_deleted and paragraph not in unread and (label := numbering.label(paragraph)):
            paragraph.insert(0, _run(document, f"{label} "))


def _write_equations(document: Element) -> None:
    """Without its layout, a fraction or a power would read as another number, so only a plain line is kept."""
    for tag in ("{*}oMathPara", "{*}oMath"):
        for equation in list(document.iter(tag)):
            text = "".join(equation.itertext("{*}t"))
            if any(etree.QName(run.getparent()).localname != "oMath" for run in equation.iter("{*}r")):
                text = "[An equation, which was not read.]"
            equation.getparent().replace(equation, _run(document, text))


def _margin_lines(document: Element, related: _Related) -> Iterator[str]:
    """The page headers and footers that are in use."""
    has_even = _is_on(related.parsed("settings"), "evenAndOddHeaders")
    seen = set()
    for reference in document.iter("{*}headerReference", "{*}footerReference"):
        in_use = {"first": _is_on(reference.getparent(), "titlePg"), "even": has_even}
        part = related.by_id.get(attribute(reference, "id"), "")
        if part in seen or not in_use.get(attribute(reference, "type") or "", True):
            continue
        seen.add(part)
        place = etree.QName(reference).localname.removesuffix("Reference")
        for paragraph in _parsed(related.archive, part).iter("{*}p"):
            text = " ".join("".join(_own_text(paragraph)).split())
            if text and not text.isdecimal():  # a page's number
                yield f"Page {place}: {text}"


def _is_on(settings: Element, name: str) -> bool:
    switch = settings.find(f"{{*}}{name}")
    return switch is not None and attribute(switch, "val") not in ("0", "false", "off")


def _own_text(paragraph: Element) -> Iterator[str]:
    """Not that of a text box in it, which has paragraphs of its own."""
    for element in paragraph.iter("{*}t", "{*}tab", "{*}ptab", "{*}br", "{*}noBreakHyphen"):
        if next(element.iterancestors("{*}p")) is paragraph:
            yield element.text or ("-" if element.tag.endswith("Hyphen") else " ")
