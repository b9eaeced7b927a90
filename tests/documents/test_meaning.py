"""What a reader of the original sees must not be lost, nor turn into another fact."""

import io
import zipfile

import docx
import pptx
import pytest
from docx.enum.text import WD_BREAK
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from lxml import etree
from pptx.opc.package import Part
from pptx.opc.packuri import PackURI

from crewrt.documents.reader import document_text
from crewrt.documents.workbooks import read_sheets
from crewrt.errors import InputError
from tests.documents.samples import saved, workbook


@pytest.mark.parametrize(
    ("name", "source", "text"),
    [
        ("a.html", "Now <del>50</del><ins>40</ins>", "Now ~~50~~40"),
        ("a.html", "<ol start=4><li><p>Pay<ol type=i><li>a<li>b</ol><li>Go</ol>", "4. Pay\ni. a\nii. b\n5. Go"),
        ("a.html", "<ol><li></li></ol><ul><li>Tea</ul>", "Tea"),
        ("a.html", "<input type=checkbox checked>Yes<input type=radio>No<input value=Ann>", "[x] Yes [ ] No Ann"),
        ("a.html", "<input type=hidden value=token><input type=password value=sesame>co&shy;operate", "cooperate"),
        ("a.html", "<table><tr><td>Post<td colspan=2>free<td><img alt=Yes></table>", "Post | free | free | Yes"),
        ("a.json", '{"tags": [], "extra": {}, "who": ["Lee, Ann", "Bo"]}', 'tags: []; extra: {}; who: "Lee, Ann", Bo'),
        ("a.csv", "Ann,34,Hull\nBob,40,York\n", "Ann; 34; Hull\nBob; 40; York"),
        ("a.csv", "2031-01-01,5\n2031-01-02,6\n", "2031-01-01; 5\n2031-01-02; 6"),
        ("a.csv", "item,2031-01,2031-02\nmug,5,6\n", "item: mug; 2031-01: 5; 2031-02: 6"),
        ("a.csv", "item,2031\nmug,5\n", "item: mug; 2031: 5"),
        ("a.csv", "id,name,\n1,Ann,late\n2,Bo,ill\n", "id: 1; name: Ann; late\nid: 2; name: Bo; ill"),
        ("a.csv", 'item,size\npipe,"12 in\nmug,"s, m"\n', 'item: pipe; size: "12 in\nitem: mug; size: s, m'),
        ("a.csv", 'item,note\npipe,"long\nthin" \nmug,none\n', "item: pipe; note: long thin\nitem: mug; note: none"),
    ],
)
def test_a_text_format_keeps_its_meaning(name, source, text):
    assert document_text(source.encode(), name) == text


def test_a_long_table_of_labels_and_values_has_no_header():
    page = "<table><tr><td>Tenant<td>Ann Lee" + "<tr><td>Landlord<td>Bo Chan" * 50
    assert document_text(page.encode(), "a.html").endswith("\nLandlord | Bo Chan")


def contract():
    """Clauses in two levels, a list that goes on from them, one that starts again, and a numbered style."""
    document = docx.Document()
    numbering = document.part.numbering_part.element
    level = '<w:lvl w:ilvl="{}"><w:start w:val="{}"/><w:numFmt w:val="{}"/><w:lvlText w:val="{}"/></w:lvl>'
    rules = [(4, "decimal", "%1."), (1, "decimal", "%1.%2"), (1, "lowerLetter", "(%3)")]
    levels = "".join(level.format(depth, *rule) for depth, rule in enumerate(rules))
    numbering.insert(0, parse_xml(f'<w:abstractNum {nsdecls("w")} w:abstractNumId="90">{levels}</w:abstractNum>'))
    first, same, again = (numbering.add_num(90) for _ in range(3))
    again.add_lvlOverride(0).add_startOverride(1)
    for used, depth in [(first, 0), (first, 1), (first, 2), (first, 2), (first, 1), (first, 2), (same, 0), (again, 0)]:
        place = document.add_paragraph("Pay")._p.get_or_add_pPr().get_or_add_numPr()
        place.get_or_add_ilvl().val, place.get_or_add_numId().val = depth, used.numId
    for style in ("List Number", "List Bullet", "List Number"):
        document.add_paragraph("Sign", style)
    return saved(document.save)


def test_clauses_have_the_numbers_that_word_shows():
    assert document_text(contract(), "a.docx").split("\n") == [
        *(f"{number} Pay" for number in ("4.", "4.1", "(a)", "(b)", "4.2", "(a)", "5.", "1.")),
        *("1. Sign", "Sign", "2. Sign"),
    ]


def test_the_page_headers_and_footers_that_are_in_use_are_read_once():
    document = docx.Document()
    document.add_paragraph("Terms")
    section = document.sections[0]
    section.header.paragraphs[0].text = "Ann Lee\tHull"
    section.first_page_header.paragraphs[0].text = "Left over from a template"
    section.footer.paragraphs[0].text = "Draft"
    document.add_section()
    assert document_text(saved(document.save), "a.docx") == "Terms\nPage header: Ann Lee Hull\nPage footer: Draft"


def test_a_word_files_breaks_struck_text_and_equations_are_not_passed_over():
    document = docx.Document()
    paragraph = document.add_paragraph("Fee")
    paragraph.add_run().add_break(WD_BREAK.PAGE)
    paragraph.add_run("50").font.strike = True
    paragraph.add_run("40")
    run = "<m:r><m:t>{}</m:t></m:r>".format
    for equation in (run("x=2"), f"<m:f><m:num>{run(1)}</m:num><m:den>{run(2)}</m:den></m:f>"):
        document.add_paragraph()._p.append(parse_xml(f"<m:oMath {nsdecls('m')}>{equation}</m:oMath>"))
    assert document_text(saved(document.save), "a.docx") == "Fee\n~~50~~40\nx=2\n[An equation, which was not read.]"


def test_a_slides_merged_cells_and_smartart_are_read():
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[6])
    table = slide.shapes.add_table(2, 2, 0, 0, 100, 100).table
    table.cell(0, 0).merge(table.cell(1, 0))
    table.cell(0, 0).text, table.cell(0, 1).text, table.cell(1, 1).text = "North", "mug", "lid"
    office = "http://schemas.openxmlformats.org"
    diagram = f"{office}/drawingml/2006/diagram"
    points = f'<dataModel xmlns="{diagram}" {nsdecls("a")}><pt><t><a:p><a:r><a:t>Plan</a:t></a:r></a:p></t></pt>'
    part = Part(PackURI("/ppt/diagrams/data1.xml"), "text/xml", deck.part.package, f"{points}</dataModel>".encode())
    link = slide.part.relate_to(part, f"{office}/officeDocument/2006/relationships/diagramData")
    graphic = slide.shapes.add_table(1, 1, 0, 900, 100, 100).element.find(".//{*}graphicData")
    graphic.set("uri", diagram)
    graphic[:] = [etree.fromstring(f'<relIds xmlns="{diagram}" {nsdecls("r")} r:dm="{link}"/>')]
    assert document_text(saved(deck.save), "a.pptx") == "Slide 1\nNorth | mug\nNorth | lid\nPlan"


@pytest.mark.parametrize("pattern", ["General", "0%", "yyyy-mm-dd"])
def test_the_zero_that_xlsxwriter_saves_for_a_formula_is_not_its_value(pattern):
    def edit(book, sheet):
        sheet.write("C2", "=A2*2", book.add_format({"num_format": pattern}))

    data = workbook(edit, A=[["net", "tax", "gross"], [5, 0]])
    assert document_text(data, "a.xlsx") == "net: 5; tax: 0; gross: =A2*2"


@pytest.mark.parametrize(
    ("pattern", "shown"),
    [("[$€-407]#,##0.00", "5 €"), ('"$"#,##0', "5 $"), ("[$CHF] 0", "5 CHF"), ("[$-409]0", "5"), ("0 _€", "5")],
)
def test_an_amount_has_its_currency_in_a_text_but_not_as_an_input(pattern, shown):
    def edit(book, sheet):
        sheet.write("B2", 5, book.add_format({"num_format": pattern}))

    data = workbook(edit, A=[["item", "price"], ["mug"]])
    assert document_text(data, "a.xlsx") == f"item: mug; price: {shown}"
    assert read_sheets(data, "a.xlsx", "xlsx")[0].rows()[1].cells == ["mug", "5"]


def test_an_opendocument_sheets_gaps_are_counted_before_it_is_opened():
    def sheet(last):
        space = "urn:oasis:names:tc:opendocument:xmlns"
        spaces = " ".join(f'xmlns:{name}="{space}:{name}:1.0"' for name in ("office", "table", "text"))
        gap = '<table:table-cell table:number-columns-repeated="1000"/>'
        rows = f'<table:table-row>{cell}</table:table-row><table:table-row table:number-rows-repeated="1000000">{gap}'
        table = f'<table:table table:name="A">{rows}</table:table-row><table:table-row>{gap}{last}</table:table-row>'
        out = io.BytesIO()
        with zipfile.ZipFile(out, "w") as archive:
            archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
            archive.writestr("META-INF/manifest.xml", "<manifest/>")
            content = f"<office:document-content {spaces}>{table}</table:table></office:document-content>"
            archive.writestr("content.xml", content)
        return out.getvalue()

    cell = '<table:table-cell office:value-type="string"><text:p>mug</text:p></table:table-cell>'
    assert document_text(sheet(""), "a.ods") == "mug"
    with pytest.raises(InputError, match="10,000,000 cells"):
        document_text(sheet(cell), "a.ods")
