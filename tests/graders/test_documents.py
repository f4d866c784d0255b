import io
import zipfile
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import pytest

from pipelines.graders import documents
from pipelines.graders.documents import Binary, Corrupt, Unread, text_of


def saved(save):
    save(stream := io.BytesIO())
    return stream.getvalue()


def pdf(drawing, password=None):
    from pypdf import PdfWriter
    from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

    def entry(**keys):
        named = {key: NameObject(value) if isinstance(value, str) else value for key, value in keys.items()}
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in named.items()})

    writer, content = PdfWriter(), DecodedStreamObject()
    page = writer.add_blank_page(600, 800)
    page.update(entry(Resources=entry(Font=entry(F=entry(Type="/Font", Subtype="/Type1", BaseFont="/Helvetica")))))
    content.set_data(drawing)
    page.replace_contents(content.flate_encode())
    if password is not None:
        writer.encrypt(password, "owner", algorithm="AES-128")
    return saved(writer.write)


def test_other_files_are_text_or_binary():
    assert text_of("a.md", "\ufeffcafé\r\nb\rc\n".encode()) == "café\nb\nc\n"
    assert text_of("empty", b"") == ""
    with pytest.raises(Binary):
        text_of("a.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR")


@pytest.mark.slow
def test_word():
    import docx
    from docx.oxml import parse_xml
    from docx.oxml.ns import nsdecls

    memo = docx.Document()
    memo.sections[0].header.paragraphs[0].text = "Draft"
    memo.sections[0].footer.paragraphs[0].text = "Acme"
    memo.add_heading("R&D <plan>", 2)
    for cell, text in zip(memo.add_table(1, 2).rows[0].cells, ["a_b", "5*3"], strict=True):
        cell.text = text
    for text, style in [("dot", "List Bullet"), ("one", "List Number"), ("two", "List Number")]:
        memo.add_paragraph(text, style)
    changed = memo.add_paragraph("Pay ")._p
    changed.append(parse_xml(f"<w:del {nsdecls('w')}><w:r><w:delText>later</w:delText></w:r></w:del>"))
    changed.append(parse_xml(f"<w:ins {nsdecls('w')}><w:r><w:t>now</w:t></w:r></w:ins>"))
    assert text_of("Memo.DOCX", saved(memo.save)) == (
        "[header]\nDraft\n[end of header]\n## R&D <plan>\na_b | 5*3\n- dot\n1. one\n2. two\nPay now\n"
        "[footer]\nAcme\n[end of footer]\n"
    )


@pytest.mark.slow
def test_slides():
    import pptx

    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[1])
    slide.shapes.title.text, slide.placeholders[1].text = "Plan", "first\nsecond"
    slide.shapes.add_group_shape().shapes.add_textbox(0, 0, 9, 9).text = "grouped"
    table = slide.shapes.add_table(1, 2, 0, 0, 9, 9).table
    table.cell(0, 0).text, table.cell(0, 1).text = "a", "b"
    slide.notes_slide.notes_text_frame.text = "Pause."
    expected = "[slide 1]\n# Plan\n- first\n- second\ngrouped\na | b\n[notes]\nPause.\n"
    assert text_of("a.pptx", saved(deck.save)) == expected


@pytest.mark.slow
def test_sheets():
    import openpyxl
    import xlsxwriter

    book = openpyxl.Workbook()
    book.active.append([date(2026, 3, 1), None, 0.1 + 0.2, "=C1*2"])
    book.create_sheet("Far")["XFD1048576"] = "corner"
    expected = "[sheet] Sheet\n2026-03-01 |  | 0.3 | =C1*2\n[sheet] Far\ncorner\n"
    assert text_of("a.xlsx", saved(book.save)) == expected
    with xlsxwriter.Workbook(stream := io.BytesIO()) as cached:
        sheet = cached.add_worksheet("Sums")
        sheet.write_formula("A1", "=1+2", value=3)
        sheet.write_formula("B1", "=2+2")
    assert text_of("a.xlsx", stream.getvalue()) == "[sheet] Sums\n3 | 0 (=2+2)\n"


@pytest.mark.slow
def test_pdf():
    drawing = b"BT /F 12 Tf 50 700 Td (Dear team) Tj 0 -20 Td (Thanks) Tj ET"
    assert text_of("a.pdf", pdf(drawing, password="")) == "Dear team\nThanks\n\n"
    for content in (pdf(b""), pdf(drawing, password="secret")):
        with pytest.raises(Binary):
            text_of("a.pdf", content)


@pytest.mark.slow
def test_invalid_documents_from_several_threads():
    files = [("a.docx", b""), ("a.pptx", b"words"), ("a.pdf", b"words"), ("a.xlsx", b"PK\5\6" + bytes(18))]
    with ThreadPoolExecutor() as pool:
        assert [type(pool.submit(text_of, *file).exception()) for file in files] == [Corrupt] * 4


@pytest.mark.slow
def test_limits(monkeypatch):
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as bomb:
        bomb.writestr("word/document.xml", bytes(40 << 20))
    monkeypatch.setattr(documents, "MOST_MEMORY", 150 << 20)
    with pytest.raises(Unread, match="unpacks"):
        text_of("a.docx", stream.getvalue())
    monkeypatch.undo()
    monkeypatch.setattr(documents, "MOST_CPU_SECONDS", 1)
    with pytest.raises(Unread, match="1 s"):
        text_of("a.pdf", pdf(b"BT /F 9 Tf (a) Tj ET " * 1_000_000))
    monkeypatch.setattr(documents, "MOST_BYTES", 3)
    with pytest.raises(Unread):
        text_of("a.txt", b"four")
