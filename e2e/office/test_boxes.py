"""The box of a check holds the words that were checked, by poppler's drawing and tesseract."""

import io
import subprocess

import pytest
from PIL import Image, ImageOps

from harness import make_pdf
from scans.pages import NOTICE, STATEMENT, encoded, printed, scanned, skewed, tabled

COVER = ["Timetable and fares of the island ferry."]
FILES = {
    "typed": lambda: make_pdf(*COVER, "\n".join(NOTICE)),
    "scanned": lambda: scanned(printed(COVER), printed(NOTICE)),
    "skewed": lambda: scanned(printed(COVER), skewed(printed(NOTICE), 2)),
}
# Of the page's width and height. A box may be tight around its letters.
MARGIN = 0.003


def checks_of(chat, model, data, reply):
    model.script(reply)
    turn = chat.ask(chat.upload("ferry.pdf", data)["part"], "What are the rules?")
    return turn.events[-1]["checks"]


def words_in(data, check):
    page = str(check["page"])
    argv = ["pdftoppm", "-r", "300", "-gray", "-f", page, "-l", page, "-"]
    drawn = subprocess.run(argv, input=data, capture_output=True, check=True).stdout
    picture = Image.open(io.BytesIO(drawn))
    edges = zip(check["box"], [-MARGIN, -MARGIN, MARGIN, MARGIN], picture.size * 2, strict=True)
    piece = picture.crop([round((edge + margin) * side) for edge, margin, side in edges])
    framed = encoded(ImageOps.expand(piece, 30, "white"))
    argv = ["tesseract", "-", "-", "--psm", "6"]
    return subprocess.run(argv, input=framed, capture_output=True, check=True).stdout.decode()


@pytest.fixture
def chat(start_attachd, model, set_up, engine):
    env = set_up if engine == "pp-ocr" else {}
    return start_attachd({"models": [model.config()]}, env).client()


@pytest.mark.parametrize(
    ("kind", "engine"), [("typed", None), ("scanned", "tesseract"), ("skewed", "pp-ocr")]
)
def test_a_box_holds_its_words_and_no_other_line(chat, model, kind):
    data = FILES[kind]()
    reply = 'It costs 1,190 pounds, and dogs "stay with their owners" [ferry.pdf, p. 2].'
    checks = checks_of(chat, model, data, reply)
    assert [(it["status"], it["page"]) for it in checks] == [("found", 2)] * 2
    figure, quotation = (words_in(data, check) for check in checks)
    assert "1,190" in figure and not any(word in figure for word in ["harbour", "owners"])
    assert "stay with their owners" in quotation
    assert not any(word in quotation for word in ["ticket", "returns"])


@pytest.mark.parametrize("engine", ["pp-ocr", "tesseract"])
def test_a_box_in_a_scanned_table_is_that_of_its_cell(chat, model):
    data = scanned(tabled(STATEMENT))
    found, changed = checks_of(chat, model, data, "Tickets made 975.25, and diesel cost 68.50.")
    assert found["status"] == "found"
    assert "".join(filter(str.isalnum, words_in(data, found))) == "97525"
    assert changed["status"] != "found" and "box" not in changed
