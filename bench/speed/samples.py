"""The files that the cases upload."""

import os
from collections.abc import Callable, Iterable
from importlib import import_module
from io import BytesIO
from pathlib import Path
from random import Random

from harness import make_drawn_pdf, make_pdf

from .rig import Rig

OFFICE_SUFFIXES = {".docx", ".pptx", ".xlsx", ".xls"}
VOCABULARY = (
    "the keeper of a light on the north shore counted ships and wrote down wind tide fog and rain"
    " before supper while gulls went over harbour wall to meet boats that came home with herring"
)
WORDS = VOCABULARY.split()


def sentence(random: Random, words: int = 13) -> str:
    return " ".join(random.choices(WORDS, k=words)).capitalize() + "."


def pdf(pages: int) -> bytes:
    """A PDF like no other, with about 3,000 characters on a page. Page N has the word leafN."""
    random = Random()

    def page(number: int) -> str:
        lines = [sentence(random) for _ in range(44)]
        lines[20] = f"This is leaf{number} of the log."
        return "\n".join(lines)

    return make_pdf(*map(page, range(1, pages + 1)))


def photo(width: int = 4032, height: int = 3024) -> bytes:
    """A JPEG like no other, with detail at several scales so that it stays large when shrunk."""
    image = import_module("PIL.Image")
    picture = image.new("RGB", (width, height))
    for grain, weight in [(64, 1), (8, 0.2), (2, 0.1)]:
        size = (width // grain, height // grain)
        noise = image.frombytes("RGB", size, os.urandom(3 * size[0] * size[1]))
        picture = image.blend(picture, noise.resize(picture.size, image.BILINEAR), weight)
    encoded = BytesIO()
    picture.save(encoded, "JPEG", quality=88)
    return encoded.getvalue()


def opaque(size: int) -> bytes:
    """Fresh random bytes behind a small JPEG: a file that is admitted, and has no text to read."""
    head = photo(64, 64)
    return head + os.urandom(size - len(head))


def papers(rig: Rig) -> list[Path]:
    return _files(rig.papers or _generate(rig, _write_papers), {".pdf"})


def tables(rig: Rig) -> list[Path]:
    return _files(rig.tables or _generate(rig, _write_tables), {".pdf"})


def scans(rig: Rig) -> list[Path]:
    return _files(rig.scans or _generate(rig, _write_scans), {".pdf"})


def office(rig: Rig) -> list[Path]:
    return _files(rig.office or _generate(rig, _write_office), OFFICE_SUFFIXES)


def _files(folder: Path, suffixes: Iterable[str]) -> list[Path]:
    found = sorted(path for path in folder.iterdir() if path.suffix.lower() in suffixes)
    assert found, f"{folder} has no file ending in {', '.join(suffixes)}"
    return found


def _generate(rig: Rig, write: Callable[[Path], None]) -> Path:
    folder = rig.directory()
    write(folder)
    return folder


def _write_papers(folder: Path) -> None:
    for pages in (8, 12, 20, 100):
        (folder / f"generated-{pages}.pdf").write_bytes(pdf(pages))


def _write_tables(folder: Path) -> None:
    random = Random(0)

    def cell(row: int, column: int) -> str:
        text = random.randrange(10_000) if row and column else random.choice(WORDS)
        return f"BT /F1 10 Tf {72 + 80 * column} {720 - 15 * row} Td ({text}) Tj ET\n"

    pages = [
        "".join(cell(row, column) for row in range(40) for column in range(6)) for _ in range(20)
    ]
    (folder / "generated.pdf").write_bytes(make_drawn_pdf(*(page.encode() for page in pages)))


def _write_scans(folder: Path) -> None:
    library = import_module("pymupdf")
    with library.open(stream=pdf(3)) as typed, library.open() as scan:
        for page in typed:
            copy = scan.new_page(width=page.rect.width, height=page.rect.height)
            copy.insert_image(copy.rect, stream=page.get_pixmap(dpi=200).tobytes("jpeg"))
        scan.save(folder / "generated.pdf")


def _write_office(folder: Path) -> None:
    random = Random(0)
    document = import_module("docx").Document()
    deck = import_module("pptx").Presentation()
    book = import_module("openpyxl").Workbook()
    for _ in range(20):
        document.add_heading(sentence(random, 4))
        slide = deck.slides.add_slide(deck.slide_layouts[1])
        slide.shapes.title.text = sentence(random, 4)
        slide.placeholders[1].text = "\n".join(sentence(random) for _ in range(5))
        for _ in range(5):
            document.add_paragraph(sentence(random, 60))
    for row in range(500):
        book.active.append([row, sentence(random, 3), random.random(), random.randrange(1000)])
    for suffix, made in {"docx": document, "pptx": deck, "xlsx": book}.items():
        made.save(str(folder / f"generated.{suffix}"))
