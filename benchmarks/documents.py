"""How long small and large documents take to read, once their libraries are loaded.

python benchmarks/documents.py
"""

import io
import time
import zipfile
from collections.abc import Callable
from contextlib import suppress

import docx
import pptx
import xlsxwriter
from pypdf import PdfWriter
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

from crewrt.documents.reader import read_document
from crewrt.errors import InputError

SENTENCE = "A kettle that is descaled every month boils faster and lasts for years. "


def saved(save: Callable[[io.BytesIO], object]) -> bytes:
    out = io.BytesIO()
    save(out)
    return out.getvalue()


def table(rows: int) -> list[list[object]]:
    return [
        ["item", "town", "price", "stock", "code"],
        *([f"part {n}", "Leeds", n / 4, n, n % 97] for n in range(rows)),
    ]


def csv(rows: int) -> bytes:
    return "\n".join(",".join(map(str, row)) for row in table(rows)).encode()


def xlsx(rows: int) -> bytes:
    out = io.BytesIO()
    with xlsxwriter.Workbook(out) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(table(rows)):
            sheet.write_row(number, 0, row)
    return out.getvalue()


def word(paragraphs: int) -> bytes:
    document = docx.Document()
    for _ in range(paragraphs):
        document.add_paragraph(SENTENCE * 4)
    return saved(document.save)


def slides(count: int) -> bytes:
    deck = pptx.Presentation()
    for _ in range(count):
        deck.slides.add_slide(deck.slide_layouts[1]).placeholders[1].text = SENTENCE * 4
    return saved(deck.save)


def html(paragraphs: int) -> bytes:
    return f"<p>{SENTENCE * 4}</p>".encode() * paragraphs


def pdf(pages: int) -> bytes:
    def entry(key: str, value: object) -> DictionaryObject:
        return DictionaryObject({NameObject(key): value})

    writer = PdfWriter()
    for _ in range(pages):
        page, content = writer.add_blank_page(600, 800), DecodedStreamObject()
        page.update(entry("/Resources", entry("/Font", entry("/F", entry("/BaseFont", NameObject("/Helvetica"))))))
        content.set_data(f"BT /F 12 Tf 20 780 Td {f'({SENTENCE}) Tj 0 -15 Td ' * 45}ET".encode())
        page.replace_contents(content)
    return saved(writer.write)


def too_large(mebibytes: int) -> bytes:
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive, archive.open("word/document.xml", "w") as part:
        for _ in range(mebibytes):
            part.write(b" " * 2**20)
    return out.getvalue()


def milliseconds(data: bytes, name: str) -> float:
    began = time.perf_counter()
    read_document(data, name)
    return (time.perf_counter() - began) * 1e3


def main() -> None:
    for name, make, unit, large in [
        ("a.csv", csv, "rows", 100_000),
        ("a.xlsx", xlsx, "rows", 100_000),
        ("a.docx", word, "paragraphs", 10_000),
        ("a.pptx", slides, "slides", 500),
        ("a.html", html, "paragraphs", 10_000),
        ("a.pdf", pdf, "pages", 500),
    ]:
        small = make(10)
        quickest = min(milliseconds(small, name) for _ in range(5))
        print(f"{name}: 10 {unit} {quickest:.1f} ms; {large:,} {unit} {milliseconds(make(large), name):,.0f} ms")
    data = too_large(600)
    began = time.perf_counter()
    with suppress(InputError):
        read_document(data, "a.docx")
    print(f"600 MiB when unpacked: refused in {(time.perf_counter() - began) * 1e3:.1f} ms")


if __name__ == "__main__":
    main()
