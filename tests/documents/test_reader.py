import datetime
import io
import sys
import zipfile

import docx
import openpyxl
import pptx
import pytest
from pypdf.generic import NameObject, RectangleObject, TextStringObject

from crewrt.documents import limits
from crewrt.documents.reader import document_text, read_document, read_path
from crewrt.errors import InputError
from tests.documents.samples import entries, pdf, saved, word, workbook

ROWS = "kettle,31\nmug,6\nlid,2\n"


def cited(data, name, **options):
    return [(str(location), text) for text, location in read_document(data, name, **options)]


def lines(text):
    return document_text(text.encode(), "a.csv").split("\n")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_byte_order_mark_needs_no_option(encoding):
    assert document_text("Tromsø\r\nKöln".encode(encoding), "a.txt") == "Tromsø\nKöln"


def test_another_encoding_is_named_and_gives_way_to_a_mark():
    with pytest.raises(InputError, match=r"'a\.txt' is not UTF-8.*encoding=.*--encoding"):
        read_document("7 €".encode("cp1252"), "a.txt")
    for actual in ("cp1252", "utf-8-sig", "utf-16"):
        assert document_text("7 €".encode(actual), "a.txt", encoding="cp1252") == "7 €"
    with pytest.raises(InputError, match="no text encoding 'base64'"):
        read_document(b"a", "a.txt", encoding="base64")


def test_markdown_is_cut_at_its_headings_but_not_in_code():
    assert cited(b"Intro\n## Fees\n```\n# note\n```", "a.md") == [
        ("line 1", "Intro"),
        ("heading Fees, line 2", "## Fees\n```\n# note\n```"),
    ]


@pytest.mark.parametrize(
    "above",
    [
        "",
        "Prices\n",
        "Prices, spring edition\n",
        "Prices,2031\n",
        "Author:,Ann\n",
        "Exported by,Ann\nSource,Shop\n\n",
        "Prices,\n,\n",
    ],
)
def test_what_is_above_a_header_is_kept_apart_from_it(above):
    found = cited(f"{above}item,price\n{ROWS}".encode(), "a.csv")
    assert found[-1] == (f"row {above.count(chr(10)) + 4}", "item: lid; price: 2")


@pytest.mark.parametrize("units", [",(kg)", ",[kg]", "-,kg", "Unit,kg", ",kg"])
def test_units_join_their_columns_names(units):
    assert lines(f"item,weight\n{units}\n{ROWS}")[0] == "item: kettle; weight (kg): 31"


@pytest.mark.parametrize("first", ["anvil,unknown\n", "anvil,heavy\n", ",n/a\n", "anvil,\n", "\n"])
def test_a_first_row_of_words_is_data(first):
    assert lines(f"item,weight\n{first}{ROWS}")[-1] == "item: lid; weight: 2"


def test_a_second_table_has_its_own_header():
    assert lines(f"item,price\n{ROWS}\nStaff\nname,age,pay\nBo,40,9\n")[-1] == "name: Bo; age: 40; pay: 9"


@pytest.mark.parametrize(
    ("text", "last"),
    [
        ("Sales,by year,EUR\n\nitem,2030,2031\nmug,1,2\nlid,3,4\n", "item: lid; 2030: 3; 2031: 4"),
        ("Exported,2031-01-02\n\nname,city\nAnn,Hull\nCy,Ely\n", "name: Cy; city: Ely"),
        ("name,city\n\nAnn,Hull\nBob,York\nCy,Ely\n", "name: Cy; city: Ely"),
        ("name,city\nAnn,Hull\nCy,Ely\n\nname,age\nBo,4\nAl,5\n", "name: Al; age: 5"),
        ("term,from,to\nfirst,2030,2031\n\nnext,2031,2032\nlast,2032,2033\n", "term: last; from: 2032; to: 2033"),
        ("item,price\nmug,6\n\nanvil,heavy\nlid,2\n", "item: lid; price: 2"),
        ("time,heat\nseconds,celsius\n1,2\n3,4\n", "time (seconds): 3; heat (celsius): 4"),
    ],
)
def test_a_header_is_told_from_titles_and_from_data(text, last):
    assert lines(text)[-1] == last


def test_repeated_names_are_told_apart_by_the_row_above():
    assert lines(",2030,,2031,\nitem,H1,H2,H1,H2\nmug,1,2,3,4\n")[-1].endswith("2030 H2: 2; 2031 H1: 3; 2031 H2: 4")


def test_every_part_of_a_long_cell_says_which_row_it_is_of():
    parts = lines(f"item,manual\nkettle,{'Boil it. ' * 200_000}Descale.\nmug,None\n")[1:-1]
    assert all(part.startswith("item: kettle; manual: ") and len(part) < 1000 for part in parts)
    assert sum(part.count("Boil") for part in parts) == 200_000 and parts[-1].endswith("Descale.")


def test_a_workbooks_values_read_as_they_are_shown():
    def edit(book, sheet):
        sheet.write_formula("C2", "=0.1+0.2", None, 0.1 + 0.2)
        sheet.write("D2", 0.07, book.add_format({"num_format": "0%"}))
        sheet.write("E2", 2134, book.add_format({"num_format": "00000"}))
        sheet.merge_range("A2:A3", "mug", book.add_format())

    stock = [["item", "due", "sum", "tax", "zip"], [None, datetime.date(2031, 3, 14)], [None, None, True, 1, 2]]
    assert cited(workbook(edit, Stock=stock, Staff=[["Our people"], [], ["name", "age"], ["Bo", 40]]), "any") == [
        ("sheet Stock, row 2", "item: mug; due: 2031-03-14; sum: 0.3; tax: 7%; zip: 02134"),
        ("sheet Stock, row 3", "item: mug; sum: TRUE; tax: 1; zip: 2"),
        ("sheet Staff, row 1", "Our people"),
        ("sheet Staff, row 4", "name: Bo; age: 40"),
    ]


def test_a_formula_with_no_saved_value_is_not_taken_for_an_empty_cell():
    book = openpyxl.Workbook()
    for row in [("net", "gross"), (5, "=A2*2")]:
        book.active.append(row)
    assert document_text(saved(book.save), "a.xlsx") == "net: 5; gross: =A2*2"


def test_a_stray_cell_far_from_the_table_is_read():
    data = workbook(lambda book, sheet: sheet.write("XFD100000", "oops"), A=[["item", "price"], ["mug", 6], ["lid", 2]])
    assert document_text(data, "a.xlsx") == "item: mug; price: 6\nitem: lid; price: 2\noops"


def test_an_opendocument_spreadsheet_is_read():
    space = "urn:oasis:names:tc:opendocument:xmlns"
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    row = f"<table:table-row>{cell * 2}</table:table-row>"
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        spaces = " ".join(f'xmlns:{name}="{space}:{name}:1.0"' for name in ("office", "table", "text"))
        table = f'<table:table table:name="A">{(row * 2).format("item", "town", "mug", "Leeds")}</table:table>'
        archive.writestr("content.xml", f"<office:document-content {spaces}>{table}</office:document-content>")
    assert cited(out.getvalue(), "a.ods") == [("sheet A, row 2", "item: mug; town: Leeds")]


def test_a_word_file_is_cut_at_its_headings_and_a_long_table_names_its_columns():
    document = docx.Document()
    document.add_paragraph("Read this.")
    document.add_heading("Fees")
    table = document.add_table(0, 2)
    for values in [("region", "fee"), *((f"Region {number}", str(number)) for number in range(60))]:
        for cell, value in zip(table.add_row().cells, values, strict=True):
            cell.text = value
    first, (place, fees) = cited(saved(document.save), "a.docx")
    assert (first, place) == (("", "Read this."), "heading Fees")
    assert fees.endswith("\nregion: Region 59; fee: 59")


def test_slides_have_their_groups_tables_and_notes():
    deck = pptx.Presentation()
    deck.slides.add_slide(deck.slide_layouts[6])
    slide = deck.slides.add_slide(deck.slide_layouts[5])
    slide.shapes.title.text = "Plan"
    table = slide.shapes.add_table(1, 2, 0, 900, 100, 100).table
    table.cell(0, 0).text, table.cell(0, 1).text = "mug", "6"
    slide.shapes.add_group_shape().shapes.add_textbox(0, 500, 100, 100).text = "Sell more"
    slide.notes_slide.notes_text_frame.text = "Smile"
    assert cited(saved(deck.save), "a.pptx") == [("slide 2, heading Plan", "Plan\nSell more\nmug | 6\nNotes: Smile")]


def test_a_pages_tables_keep_their_columns_and_its_layout_keeps_its_headings():
    rows = "<tr><td rowspan=2><p>North<td>mug<tr><td>lid"
    page = f"<script>x</script><table><tr><td><h2>Stock</h2><table>{rows}</table><td>Tea &amp; cake</table>"
    assert cited(page.encode(), "a.html") == [("heading Stock", "Stock\nNorth | mug\nNorth | lid\nTea & cake")]


def test_a_pdf_is_read_by_page_unless_it_needs_a_password():
    def encrypted(password):
        writer = pdf("One", "", "Three")
        writer.encrypt(user_password=password, owner_password="owner", algorithm="AES-256")
        return saved(writer.write)

    assert cited(encrypted(""), "a") == [("page 1", "One"), ("page 3", "Three")]
    with pytest.raises(InputError, match="needs a password"):
        read_document(encrypted("sesame"), "a")


def test_a_forms_values_are_read_on_their_page():
    writer = pdf("Terms", "Order")
    for name, value in [("town", TextStringObject("Ravenna")), ("gift", NameObject("/Off"))]:
        field = writer._add_object(entries(T=TextStringObject(name), V=value))
        widget = entries(Subtype=NameObject("/Widget"), Rect=RectangleObject([0, 0, 9, 9]), Parent=field)
        writer.add_annotation(1, widget)
    assert cited(saved(writer.write), "a.pdf")[1] == ("page 2", "Order\ntown: Ravenna\ngift: not ticked")


@pytest.mark.parametrize("stamp", ["", "Scanned on 14 March"])
def test_a_mostly_scanned_pdf_is_refused(stamp):
    with pytest.raises(InputError, match="2 of its 3 pages are pictures"):
        read_document(saved(pdf("Cover", stamp, stamp, scanned=[2, 3]).write), "a.pdf")


def test_a_few_scanned_pages_are_marked_and_those_with_a_text_layer_are_read(caplog):
    recognised = "The tenant pays the rent on the first day of every month of the year."
    text = document_text(saved(pdf(recognised, "", recognised, scanned=[1, 2, 3]).write), "a.pdf")
    assert text.split("\n\n") == [recognised, "[Page 2 is a picture, which was not read.]", recognised]
    assert "'a.pdf' are pictures" in caplog.text


@pytest.mark.parametrize(
    ("limit", "make", "says"),
    [
        ("MAX_UNPACKED", lambda: word("a"), "when unpacked"),
        ("MAX_DOCUMENT_MARKUP", lambda: word("a"), "of XML"),
        ("MAX_WORKBOOK_MARKUP", lambda: workbook(A=[[1]]), "of XML"),
        ("MAX_PARTS", lambda: word("a"), "1 parts"),
        ("MAX_CELLS", lambda: workbook(A=[[1, 2]]), "1 cells"),
        ("MAX_PAGES", lambda: saved(pdf("a", "b").write), "1 pages"),
        ("MAX_CHARS", lambda: b"ab", "1 characters"),
    ],
)
def test_a_file_past_a_limit_is_refused(monkeypatch, limit, make, says):
    monkeypatch.setattr(limits, limit, 1)
    with pytest.raises(InputError, match=f"'big' is over the limit of .*{says}"):
        read_document(make(), "big")


def test_a_file_that_is_too_large_is_refused():
    with open("big.txt", "wb") as file:
        file.truncate(limits.MAX_BYTES + 1)
    with pytest.raises(InputError, match="200 MiB"):
        read_path("big.txt")


@pytest.mark.parametrize("name", ["a.docx", "a.xlsx", "a.xls", "a.pptx", "a.pdf"])
@pytest.mark.parametrize("data", [b"plain words", b"PK\x03\x04 cut short"])
def test_a_damaged_file_is_named(name, data):
    with pytest.raises(InputError, match=f"'{name}' cannot be read"):
        read_document(data, name)


def test_a_missing_library_is_named_with_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "mammoth", None)
    monkeypatch.delitem(sys.modules, "crewrt.documents.word", raising=False)
    with pytest.raises(InputError, match="`office` extra"):
        read_document(word("a"), "a.docx")
