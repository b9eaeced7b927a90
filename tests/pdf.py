import io

from pypdf import PdfWriter
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject


def make_pdf(text):
    """A one-page PDF that shows `text`."""

    def named(**entries):
        return DictionaryObject(
            {NameObject(f"/{k}"): NameObject(v) if isinstance(v, str) else v for k, v in entries.items()}
        )

    writer, content, out = PdfWriter(), DecodedStreamObject(), io.BytesIO()
    page = writer.add_blank_page(300, 300)
    page.update(named(Resources=named(Font=named(F=named(Type="/Font", Subtype="/Type1", BaseFont="/Helvetica")))))
    content.set_data(f"BT /F 12 Tf 20 200 Td ({text}) Tj ET".encode())
    page.replace_contents(content)
    writer.write(out)
    return out.getvalue()
