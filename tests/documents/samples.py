"""Documents as real writers make them."""

import io

import docx
import xlsxwriter
from pypdf import PdfWriter
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject, NumberObject


def saved(save):
    out = io.BytesIO()
    save(out)
    return out.getvalue()


def workbook(edit=None, **sheets):
    """A sheet for each list of rows. `edit` gets the workbook and its first sheet."""
    out = io.BytesIO()
    with xlsxwriter.Workbook(out, {"default_date_format": "dd/mm/yyyy"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
        if edit:
            edit(book, book.worksheets()[0])
    return out.getvalue()


def word(text):
    document = docx.Document()
    document.add_paragraph(text)
    return saved(document.save)


def entries(**values):
    return DictionaryObject({NameObject(f"/{key}"): value for key, value in values.items()})


def pdf(*texts, scanned=()):
    """A writer with a page for each text. The pages numbered in `scanned` are covered by a picture."""
    writer = PdfWriter()
    picture = DecodedStreamObject()
    picture.set_data(b"\x80")
    one = NumberObject(1)
    picture.update(entries(Subtype=NameObject("/Image"), Width=one, Height=one, ColorSpace=NameObject("/DeviceGray")))
    font = entries(Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    for number, text in enumerate(texts, 1):
        page, content = writer.add_blank_page(300, 300), DecodedStreamObject()
        page.update(entries(Resources=entries(Font=entries(F=font), XObject=entries(P=writer._add_object(picture)))))
        drawing = "q 300 0 0 300 0 0 cm /P Do Q" if number in scanned else ""
        content.set_data(f"{drawing} BT /F 12 Tf 20 200 Td ({text}) Tj ET".encode())
        page.replace_contents(content)
    return writer
