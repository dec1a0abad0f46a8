"""Files written by other libraries, uploaded and read back. Scans go through a real tesseract."""

import datetime
import io

import docx
import openpyxl
import pptx
import pypdf
import pytest
import xlwt
from docx.opc.constants import CONTENT_TYPE, RELATIONSHIP_TYPE
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from odf import dc, draw, office, opendocument, presentation, style, table
from odf import text as odf_text
from PIL import Image, ImageDraw, ImageFont

from harness import ApiError, make_pdf

FERRY = [
    "The ferry leaves the harbour every morning at seven.",
    "Passengers should bring their tickets to the north gate.",
    "Bicycles travel free during the winter months.",
    "The crossing takes about forty minutes in calm weather.",
    "Hot drinks are served on the upper deck.",
    "Dogs must stay with their owners throughout the journey.",
]
ORCHARD = ["The orchard gave twelve baskets of pears this autumn."]
TYPED = "This page was typed, and has a text layer of its own to read."
DAY = datetime.date(2024, 3, 1)
ROWS = [["Item", "Note", "Count"], ["Rope", "", "12"]]
ROWS_MARKDOWN = "| Rope |  | 12 |"


def saved(write):
    buffer = io.BytesIO()
    write(buffer)
    return buffer.getvalue()


def read(chat, name, data):
    """Uploads a file, and returns the method and the text that were stored for it."""
    part = chat.upload(name, data)["part"]
    extracted = part["extracted"]
    skey = chat.new_conversation()
    chat.send(skey, [part])
    response = chat.request(
        "GET", f"/api/conversations/{skey}/blobs/{extracted['text']['ref']['$link']}"
    )
    assert response.status == 200, response.body
    return extracted["method"], response.body.decode()


def refusal(chat, name, data):
    with pytest.raises(ApiError) as caught:
        chat.upload(name, data)
    assert caught.value.response.status == 422
    return caught.value.response.json()["message"]


def scan(lines, degrees=0):
    """A one-page PDF that holds only a picture of these lines, at 200 dots an inch."""
    page = Image.new("L", (1700, 1100), "white")
    font = ImageFont.load_default(40)
    ImageDraw.Draw(page).multiline_text((150, 150), "\n".join(lines), font=font, spacing=24)
    page = page.rotate(degrees, expand=True)
    return saved(lambda file: page.save(file, "PDF", resolution=200))


def joined(*pdfs):
    writer = pypdf.PdfWriter()
    for pdf in pdfs:
        writer.append(io.BytesIO(pdf))
    return saved(writer.write)


def encrypted(user_password, algorithm):
    writer = pypdf.PdfWriter(clone_from=io.BytesIO(make_pdf(TYPED)))
    writer.encrypt(user_password, "owner", permissions_flag=0, algorithm=algorithm)
    return saved(writer.write)


def lines_of(text):
    return [line for line in text.splitlines() if line]


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_a_scan_is_read_whichever_way_up_it_is(chat, degrees):
    method, text = read(chat, "scan.pdf", scan(FERRY, degrees))
    assert (method, lines_of(text)) == ("ocr", FERRY)


def test_a_mixed_pdf_keeps_its_pages_in_order(chat):
    method, text = read(chat, "mixed.pdf", joined(make_pdf(TYPED), scan(FERRY), make_pdf("End.")))
    assert method == "ocr"
    assert [lines_of(page) for page in text.split("\f")] == [[TYPED], FERRY, ["End."]]


@pytest.mark.parametrize(
    ("config", "env"),
    [({"ingest": {"ocr": "off"}}, {}), ({}, {"PATH": "/nonexistent"})],
    ids=["off", "not-installed"],
)
def test_without_ocr_a_scan_is_refused_and_a_scanned_page_is_named(start_attachd, config, env):
    chat = start_attachd(config, env).client()
    assert "no text layer" in refusal(chat, "scan.pdf", scan(FERRY))

    method, text = read(chat, "mixed.pdf", joined(make_pdf(TYPED), scan(FERRY)))
    typed, scanned = text.split("\f")
    assert (method, typed.strip()) == ("text", TYPED)
    assert "Page 2 has no text layer, and was not read" in scanned


def test_the_page_limit_counts_scanned_pages_and_is_named(start_attachd):
    chat = start_attachd({"ingest": {"ocr_max_pages": 1}}).client()
    method, text = read(chat, "long.pdf", joined(make_pdf(TYPED), scan(FERRY), scan(ORCHARD)))
    _, within, past = text.split("\f")
    assert (method, lines_of(within)) == ("ocr", FERRY)
    assert "Page 3" in past and "OCR limit of 1 page" in past
    assert "orchard" not in text


def test_a_blank_scan_is_refused(chat):
    assert "OCR found no text" in refusal(chat, "blank.pdf", scan([]))


@pytest.mark.parametrize("algorithm", ["RC4-128", "AES-128", "AES-256"])
def test_an_owner_password_opens_and_a_user_password_does_not(chat, algorithm):
    method, text = read(chat, "restricted.pdf", encrypted("", algorithm))
    assert (method, text.strip()) == ("text", TYPED)
    assert "password" in refusal(chat, "locked.pdf", encrypted("user", algorithm))


def add_footnote(document, paragraph, note):
    """python-docx has no call for this."""
    xml = (
        f'<w:footnotes {nsdecls("w")}><w:footnote w:id="2">'
        f"<w:p><w:r><w:t>{note}</w:t></w:r></w:p></w:footnote></w:footnotes>"
    )
    uri = PackURI("/word/footnotes.xml")
    part = Part(uri, CONTENT_TYPE.WML_FOOTNOTES, xml.encode(), document.part.package)
    document.part.relate_to(part, RELATIONSHIP_TYPE.FOOTNOTES)
    paragraph.add_run().element.append(parse_xml(f'<w:footnoteReference {nsdecls("w")} w:id="2"/>'))


def fill(grid):
    for row, values in enumerate(ROWS):
        for column, value in enumerate(values):
            grid.cell(row, column).text = value


def test_docx(chat):
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = "Harbour office"
    document.sections[0].footer.paragraphs[0].text = "Draft only"
    document.add_heading("Stores", 1)
    paragraph = document.add_paragraph("Order more rope.")
    document.add_comment(paragraph.runs, "How much?", author="Reviewer")
    add_footnote(document, paragraph, "Hemp, not nylon.")
    fill(document.add_table(2, 3))

    method, text = read(chat, "stores.docx", saved(document.save))
    assert method == "text"
    assert {
        "Header: Harbour office",
        "# Stores",
        "Order more rope.[^1]",
        ROWS_MARKDOWN,
        "[^1]: Hemp, not nylon.",
        "Footer: Draft only",
        "- Reviewer, on “Order more rope.”: How much?",
    } <= set(lines_of(text)), text


def test_pptx(chat):
    deck = pptx.Presentation()
    first, _, third = (deck.slides.add_slide(deck.slide_layouts[5]) for _ in range(3))
    first.shapes.title.text = "Welcome"
    first.notes_slide.notes_text_frame.text = "Speak slowly."
    fill(third.shapes.add_table(2, 3, 0, 0, 5_000_000, 1_000_000).table)

    _, text = read(chat, "talk.pptx", saved(deck.save))
    one, two, three = map(lines_of, text.split("\f"))
    assert one == ["# Slide 1", "## Welcome", "### Speaker notes", "Speak slowly."]
    assert two == ["# Slide 2"]
    assert (three[0], three[-1]) == ("# Slide 3", ROWS_MARKDOWN)


def test_pptx_marks_a_raised_figure(chat):
    deck = pptx.Presentation()
    title = deck.slides.add_slide(deck.slide_layouts[5]).shapes.title.text_frame.paragraphs[0]
    for text, shift in [("10", "0"), ("6", "30000"), (" t of CO", "0"), ("2", "-25000")]:
        run = title.add_run()
        run.text = text
        run.font._element.set("baseline", shift)
    assert "10^6 t of CO2" in read(chat, "talk.pptx", saved(deck.save))[1]


SHEETS = {
    "Orders": [["Item", "Due", "Cost"], ["Rope", DAY, 12.5], ["Tar", None, 3]],
    "Überblick": [["Total", "Open"], [15.5, 2]],
}


def make_xlsx():
    book = openpyxl.Workbook(write_only=True)
    for name, rows in SHEETS.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return saved(book.save)


def make_xls():
    book = xlwt.Workbook()
    for name, rows in SHEETS.items():
        sheet = book.add_sheet(name)
        for row, values in enumerate(rows):
            for column, value in enumerate(values):
                shown = "DD/MM/YY" if value == DAY else "General"
                sheet.write(row, column, value, xlwt.easyxf(num_format_str=shown))
    return saved(book.save)


def holding(parent, *children):
    for child in children:
        parent.addElement(child)
    return parent


def odf_cell(value):
    if value is None:
        return table.TableCell()
    if value == DAY:
        return holding(table.TableCell(valuetype="date", datevalue=DAY), odf_text.P(text="1/3/24"))
    kind = (
        {"valuetype": "string"}
        if isinstance(value, str)
        else {"valuetype": "float", "value": value}
    )
    return holding(table.TableCell(**kind), odf_text.P(text=str(value)))


def odf_table(name, rows):
    return holding(
        table.Table(name=name),
        table.TableColumn(numbercolumnsrepeated=len(rows[0])),
        *(holding(table.TableRow(), *map(odf_cell, row)) for row in rows),
    )


def make_ods():
    book = opendocument.OpenDocumentSpreadsheet()
    holding(book.spreadsheet, *(odf_table(name, rows) for name, rows in SHEETS.items()))
    return saved(book.write)


@pytest.mark.parametrize(
    ("name", "make", "day"),
    [
        ("a.xlsx", make_xlsx, "2024-03-01"),
        ("a.xls", make_xls, "01/03/24 (=2024-03-01)"),
        ("a.ods", make_ods, "1/3/24 (=2024-03-01)"),
    ],
)
def test_a_workbook_gives_every_sheet_by_name_and_dates_as_dates(chat, name, make, day):
    _, text = read(chat, name, make())
    orders, overview = map(lines_of, text.split("\f"))
    assert orders == [
        "## Orders",
        "A1:C3",
        "| Item | Due | Cost |",
        "| --- | --- | --- |",
        f"| Rope | {day} | 12.5 |",
        "| Tar |  | 3 |",
    ]
    assert overview == [
        "## Überblick",
        "A1:B2",
        "| Total | Open |",
        "| --- | --- |",
        "| 15.5 | 2 |",
    ]


def add_master_page(document):
    document.automaticstyles.addElement(style.PageLayout(name="Layout"))
    page = style.MasterPage(name="Standard", pagelayoutname="Layout")
    document.masterstyles.addElement(page)
    return page


def test_odt(chat):
    document = opendocument.OpenDocumentText()
    holding(
        add_master_page(document),
        holding(style.Header(), odf_text.P(text="Harbour office")),
        holding(style.Footer(), odf_text.P(text="Draft only")),
    )
    comment = holding(
        office.Annotation(), dc.Creator(text="Reviewer"), odf_text.P(text="How much?")
    )
    holding(
        document.text,
        odf_text.H(outlinelevel=1, text="Stores"),
        holding(odf_text.P(text="Order more rope."), comment),
        odf_table("Stock", ROWS),
    )

    _, text = read(chat, "stores.odt", saved(document.write))
    assert {
        "Header: Harbour office",
        "# Stores",
        "Order more rope.",
        ROWS_MARKDOWN,
        "Footer: Draft only",
        "- Reviewer: How much?",
    } <= set(lines_of(text)), text


def test_odp(chat):
    def frame(words):
        return holding(draw.Frame(), holding(draw.TextBox(), odf_text.P(text=words)))

    deck = opendocument.OpenDocumentPresentation()
    master = add_master_page(deck)
    notes = holding(presentation.Notes(), frame("Speak slowly."))
    holding(
        deck.presentation,
        holding(draw.Page(masterpagename=master), frame("Welcome"), notes),
        holding(draw.Page(masterpagename=master), frame("Goodbye")),
    )

    _, text = read(chat, "talk.odp", saved(deck.write))
    assert [lines_of(slide) for slide in text.split("\f")] == [
        ["# Slide 1", "Welcome", "### Speaker notes", "Speak slowly."],
        ["# Slide 2", "Goodbye"],
    ]
