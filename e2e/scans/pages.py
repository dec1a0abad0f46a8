"""Small scans, and PDFs whose text layer lacks something.

The type checker's environment has neither Pillow, ReportLab nor fontTools.
"""

import io
import re
from collections.abc import Callable, Sequence
from importlib import import_module
from random import Random
from typing import Any

from harness import make_drawn_pdf

Image, ImageChops, ImageDraw, ImageFont = (
    import_module(f"PIL.Image{name}") for name in ("", "Chops", "Draw", "Font")
)

FONT = "/usr/share/fonts/truetype/dejavu/DejaVuSans.ttf"
DPI = 150
TYPE_SIZE, LEADING, MARGIN, ROW_HEIGHT = 24, 38, 50, 46

NOTICE = [
    "The ferry leaves the harbour every morning at seven.",
    "A season ticket costs 1,190 pounds from 14 March.",
    "Dogs must stay with their owners during the journey.",
    "The last boat returns from the island at 18:45.",
]
STATEMENT = [
    ["Date", "Details", "Out", "In", "Balance"],
    ["3 May", "Boat hire", "", "420.00", "1,420.00"],
    ["9 May", "Diesel", "86.50", "", "1,333.50"],
    ["17 May", "Mooring", "210.00", "", "1,123.50"],
    ["28 May", "Tickets", "", "975.25", "2,098.75"],
]
GERMAN = [
    "Die Fähre fährt nicht bei Sturm und starkem Nebel.",
    "Das Gepäck wird mit den Gästen zum Hafen gebracht.",
    "Der Preis für eine Überfahrt ist an der Tür zu lesen.",
]
RUSSIAN = [
    "Паром отходит от причала каждое утро в семь часов.",
    "Билеты продаются в кассе возле главного входа.",
    "Пассажиры должны предъявить документы при посадке.",
    "Последний рейс возвращается в гавань поздно вечером.",
]
CHINESE = [
    "渡轮每天早上七点从港口出发",
    "乘客必须在上船之前出示车票",
    "最后一班船在晚上从岛上返回",
    "如果天气不好我们会提前通知",
]


def printed(lines: Sequence[str], font: str = FONT, size: int = TYPE_SIZE) -> Any:
    """Lines of black type on white, as one of Pillow's images."""
    leading = LEADING * size // TYPE_SIZE
    page = Image.new("L", (840, 2 * MARGIN + leading * len(lines)), "white")
    draw, face = ImageDraw.Draw(page), ImageFont.truetype(font, size)
    for number, line in enumerate(lines):
        draw.text((MARGIN, MARGIN + leading * number), line, font=face)
    return page


def tabled(rows: Sequence[Sequence[str]], ruled: bool = False, shaded: bool = False) -> Any:
    """Five columns, of which the last three are flush right. Shading is of every other row."""
    edges = [MARGIN, 190, 380, 530, 680, 860]
    page = Image.new("L", (edges[-1] + MARGIN, 2 * MARGIN + ROW_HEIGHT * len(rows)), "white")
    draw, face = ImageDraw.Draw(page), ImageFont.truetype(FONT, TYPE_SIZE)
    for number, row in enumerate(rows):
        top = MARGIN + ROW_HEIGHT * number
        fill = 175 if shaded and number % 2 == 0 else None
        for column, cell in enumerate(row):
            left, right = edges[column : column + 2]
            box = (left, top, right, top + ROW_HEIGHT)
            draw.rectangle(box, fill, outline=0, width=2 if ruled else 0)
            x, anchor = (left + 14, "lm") if column < 2 else (right - 14, "rm")
            draw.text((x, top + ROW_HEIGHT / 2), cell, font=face, anchor=anchor)
    return page


def skewed(page: Any, degrees: float) -> Any:
    return page.rotate(degrees, Image.Resampling.BICUBIC, expand=True, fillcolor="white")


def in_shadow(page: Any) -> Any:
    """Its right half gets a third of the light."""
    light = Image.new("L", (12, 1))
    light.putdata([240] * 5 + [160] + [80] * 6)
    return ImageChops.multiply(page, light.resize(page.size, Image.Resampling.BILINEAR))


def with_marker_pen(page: Any, line: int) -> Any:
    ink = Image.new("RGB", page.size, "white")
    top = MARGIN + LEADING * line - 3
    ImageDraw.Draw(ink).rectangle((MARGIN - 6, top, 740, top + LEADING - 4), (255, 90, 170))
    return ImageChops.multiply(page.convert("RGB"), ink)


def on_desk(page: Any) -> Any:
    """Photographed from below and to one side, on a dark ground."""
    paper = Image.new("L", (page.width, 520), "white")
    paper.paste(page, (0, 100))
    perspective = (1.12, 0.16, -150, -0.05, 1.22, -70, 0.00002, 0.00028)
    method, filter_ = Image.Transform.PERSPECTIVE, Image.Resampling.BICUBIC
    return paper.transform((1000, 680), method, perspective, filter_, fillcolor=60)


def noise() -> Any:
    """Specks and scratches, as on the back of a dirty sheet."""
    page, random = Image.new("L", (600, 400), "white"), Random(0)
    draw = ImageDraw.Draw(page)
    for _ in range(900):
        x, y = random.randrange(600), random.randrange(400)
        end = (x + random.randint(-7, 7), y + random.randint(-7, 7))
        draw.line(((x, y), end), random.randrange(120), random.randint(1, 3))
    return page


def encoded(page: Any, kind: str = "PNG") -> bytes:
    buffer = io.BytesIO()
    page.save(buffer, kind)
    return buffer.getvalue()


def scanned(*pages: Any) -> bytes:
    """A PDF whose pages are these pictures."""
    buffer = io.BytesIO()
    pages[0].save(buffer, "PDF", resolution=DPI, quality=90, save_all=True, append_images=pages[1:])
    return buffer.getvalue()


def _typeset(lines: Sequence[str], add: Callable[[Any], object] = lambda _: None) -> bytes:
    """One page of 480 by 400 points, with no stream packed, and its lines at the top."""
    font = import_module("reportlab.pdfbase.ttfonts").TTFont("DejaVu", FONT)
    import_module("reportlab.pdfbase.pdfmetrics").registerFont(font)
    buffer = io.BytesIO()
    canvas = import_module("reportlab.pdfgen.canvas").Canvas(buffer, (480, 400), pageCompression=0)
    canvas.setFont("DejaVu", 12)
    for number, line in enumerate(lines):
        canvas.drawString(40, 340 - 18 * number, line)
    add(canvas)
    canvas.save()
    return buffer.getvalue()


def text_over_picture(lines: Sequence[str], picture: Any) -> bytes:
    """The picture is in the lower half of the page."""
    image = import_module("reportlab.lib.utils").ImageReader(picture)
    width, height = (side * 72 / DPI for side in picture.size)
    return _typeset(lines, lambda canvas: canvas.drawImage(image, 20, 40, width, height))


def mismapped(lines: Sequence[str], wrong: Callable[[int], int]) -> bytes:
    """It looks right, but its font gives `wrong(code)` for each character outside Latin-1."""

    def entry(found: re.Match[bytes]) -> bytes:
        code = int(found[2], 16)
        return b"%b <%04X>" % (found[1], wrong(code) if code > 0xFF else code)

    return re.sub(rb"(<[0-9A-F]{2}>) <([0-9A-F]{4})>", entry, _typeset(lines))


def outlined(heading: str, lines: Sequence[str]) -> bytes:
    """A PDF whose heading is text, and whose lines are drawn as shapes."""
    font = import_module("fontTools.ttLib").TTFont(FONT)
    glyphs, names, scale = font.getGlyphSet(), font.getBestCmap(), 14 / font["head"].unitsPerEm
    operators = {"moveTo": "m", "lineTo": "l", "curveTo": "c", "closePath": "h"}
    content = [f"BT /F1 14 Tf 72 680 Td ({heading}) Tj ET"]
    for number, line in enumerate(lines):
        left, baseline = 72.0, 640 - 22 * number
        for glyph in (glyphs[names[ord(letter)]] for letter in line):
            path = import_module("fontTools.pens.recordingPen").DecomposingRecordingPen(glyphs)
            glyph.draw(import_module("fontTools.pens.qu2cuPen").Qu2CuPen(path, 1, all_cubic=True))
            for verb, points in path.value:
                content += [f"{left + x * scale:.2f} {baseline + y * scale:.2f}" for x, y in points]
                content.append(operators[verb])
            content += ["f"] if path.value else []
            left += glyph.width * scale
    return make_drawn_pdf(" ".join(content).encode())
