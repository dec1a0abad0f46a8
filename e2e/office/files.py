"""Office files in which each page has a colour of its own, so that a picture shows which it is.

The type checker's environment has none of the libraries that make them.
"""

import io
from importlib import import_module
from typing import Any

docx, openpyxl, pptx = map(import_module, ["docx", "openpyxl", "pptx"])

COLOURS = {"red": (220, 20, 20), "green": (20, 170, 20), "blue": (20, 20, 220)}
INCH = 914_400


def saved(document: Any) -> bytes:
    buffer = io.BytesIO()
    document.save(buffer)
    return buffer.getvalue()


def _hex(colour: str) -> str:
    return bytes(COLOURS[colour]).hex().upper()


def deck(*colours: str | None, hidden: int | None = None) -> bytes:
    """A slide for each: a Gantt chart with bars of that colour, or else a list."""
    made = pptx.Presentation()
    for number, colour in enumerate(colours, start=1):
        slide = made.slides.add_slide(made.slide_layouts[5 if colour else 1])
        slide.shapes.title.text = f"Plan {number}"
        if colour:
            _add_bars(slide, colour)
        else:
            slide.placeholders[1].text = "Hire two pilots\nPaint the ferry"
        if number == hidden:
            slide.element.set("show", "0")
    return saved(made)


def _add_bars(slide: Any, colour: str) -> None:
    rectangle = import_module("pptx.enum.shapes").MSO_SHAPE.RECTANGLE
    for row, task in enumerate(["Dredging", "Piling", "Decking", "Lighting"]):
        corner = ((1 + 2 * row) * INCH, (2 + row) * INCH)
        bar = slide.shapes.add_shape(rectangle, *corner, 2 * INCH, INCH * 3 // 4)
        bar.text = task
        bar.fill.solid()
        bar.fill.fore_color.rgb = import_module("pptx.dml.color").RGBColor(*COLOURS[colour])


def report(*colours: str) -> bytes:
    """A Word file with a page for each, which has a paragraph shaded in it."""
    made = docx.Document()
    for number, colour in enumerate(colours, start=1):
        heading = made.add_heading(f"Berth {number}")
        heading.paragraph_format.page_break_before = number > 1
        paragraph = made.add_paragraph("The berth was surveyed in May. " * 20)
        shading = f'<w:shd {docx.oxml.ns.nsdecls("w")} w:val="clear" w:fill="{_hex(colour)}"/>'
        paragraph._p.get_or_add_pPr().append(docx.oxml.parse_xml(shading))
    return saved(made)


def workbook() -> bytes:
    """Summary is red at its top. Costs is green at its top, and blue in H200:J205."""
    made = openpyxl.Workbook()
    made.active.title = "Summary"
    made.create_sheet("Costs")
    areas = {"red": "Summary!A1:C6", "green": "Costs!A1:C6", "blue": "Costs!H200:J205"}
    for colour, area in areas.items():
        sheet, cells = area.split("!")
        for row in made[sheet][cells]:
            for cell in row:
                cell.value = cell.row * cell.column
                cell.fill = openpyxl.styles.PatternFill("solid", fgColor=_hex(colour))
    return saved(made)


def letter(*paragraphs: str) -> bytes:
    made = docx.Document()
    for text in paragraphs:
        made.add_paragraph(text)
    return saved(made)
