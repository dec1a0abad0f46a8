"""What every engine must read, and what each says of the rest. Tesseract has only English."""

import os

import pytest
from PIL import Image

from scans import pages
from scans.pages import NOTICE, STATEMENT, encoded, printed, scanned, tabled
from scans.program import table_of

WORDS = " ".join(NOTICE)


def chinese():
    return scanned(printed(pages.CHINESE, os.environ["E2E_CHINESE_FONT"], 32))


def only(engine):
    """For what the other engine does not read rightly yet."""
    return pytest.mark.parametrize("program", [engine], indirect=True)


class TestEveryEngine:
    @pytest.fixture(params=["pp-ocr", "tesseract"])
    def program(self, request, having):
        return having(request.param)

    def test_a_statement_in_columns_is_a_table_with_its_empty_cells(self, program):
        assert table_of(program.document("a.png", encoded(tabled(STATEMENT)))) == STATEMENT

    @only("pp-ocr")
    def test_so_is_a_ruled_one(self, program):
        scan = scanned(tabled(STATEMENT, ruled=True))
        assert table_of(program.document("a.pdf", scan)) == STATEMENT

    def test_shaded_cells_are_kept(self, program):
        scan = scanned(tabled(STATEMENT, shaded=True))
        assert table_of(program.document("a.pdf", scan)) == STATEMENT

    def test_words_in_shadow_are_read(self, program):
        assert program.words("a.jpg", encoded(pages.in_shadow(printed(NOTICE)), "JPEG")) == WORDS

    @only("pp-ocr")
    def test_words_under_a_marker_pen_are_read(self, program):
        assert program.words("a.pdf", scanned(pages.with_marker_pen(printed(NOTICE), 1))) == WORDS

    @only("pp-ocr")
    def test_a_page_photographed_at_an_angle_is_read(self, program):
        assert program.words("a.jpg", encoded(pages.on_desk(printed(NOTICE)), "JPEG")) == WORDS

    def test_a_crooked_page_is_read_in_order(self, program):
        assert program.words("a.pdf", scanned(pages.skewed(printed(NOTICE), 12))) == WORDS

    def test_a_page_on_its_side_is_read(self, program):
        assert program.words("a.pdf", scanned(printed(NOTICE).rotate(90, expand=True))) == WORDS

    @only("pp-ocr")
    def test_one_line_upside_down_is_read(self, program):
        assert program.words("a.pdf", scanned(printed(NOTICE[:1]).rotate(180))) == NOTICE[0]

    def test_a_picture_of_a_table_is_read_in_its_place_under_the_pages_text(self, program):
        document = program.document("a.pdf", pages.text_over_picture(NOTICE, tabled(STATEMENT)))
        assert table_of(document) == STATEMENT
        *text, table = document["blocks"]
        assert " ".join(block["text"] for block in text).split() == WORDS.split()
        assert not any("confidence" in block for block in text)
        assert table["confidence"] > 0.8 and table["box"][1] > 0.5

    def test_letters_that_are_outlines_are_read(self, program):
        assert program.words("a.pdf", pages.outlined("Sailings", NOTICE)) == f"Sailings {WORDS}"

    @only("pp-ocr")
    def test_a_minus_that_its_font_does_not_name_is_read(self, program):
        line = "The cold store stood at \N{MINUS SIGN}18.5 degrees all night."
        text = program.words("a.pdf", pages.mismapped([line], lambda _: 1))
        assert text in [line.replace("\N{MINUS SIGN}", it) for it in "-\N{MINUS SIGN}\N{EN DASH}"]

    def test_a_font_with_a_wrong_map_gives_no_noise(self, program):
        pdf = pages.mismapped(pages.RUSSIAN, lambda code: code - ord("Я") + ord("ß"))
        done = program.extract("a.pdf", pdf)
        assert "Ïàðîì" not in done.stdout
        assert "OCR" in done.stderr

    @only("tesseract")
    def test_noise_is_not_text(self, program):
        done = program.extract("a.png", encoded(pages.noise()))
        assert (done.returncode, done.stdout) == (1, "")
        assert "OCR found no text" in done.stderr

    @pytest.mark.parametrize("degrees", [0, 90])
    def test_a_box_is_where_the_words_are_in_the_original(self, program, degrees):
        page = Image.new("L", (1000, 400), "white")
        page.paste(printed(NOTICE[:2]), (160, 200))
        page = page.rotate(degrees, expand=True)
        ink = page.point(lambda shade: shade < 128).getbbox()
        expected = [edge / side for edge, side in zip(ink, page.size * 2, strict=True)]

        (block,) = program.document("a.png", encoded(page))["blocks"]
        assert block["box"] == pytest.approx(expected, abs=0.03)
        assert block["page"] == 1 and 0.8 < block["confidence"] <= 1


def test_pp_ocr_reads_accents(having):
    assert having("both").words("a.pdf", scanned(printed(pages.GERMAN))) == " ".join(pages.GERMAN)


def test_tesseract_says_what_reads_chinese(having):
    told = having("tesseract").extract("a.pdf", chinese()).stderr
    assert "Han script" in told and "attachd setup ocr" in told


def test_tesseract_says_that_it_loses_accents(having):
    (omission,) = having("tesseract").document("a.pdf", scanned(printed(pages.GERMAN)))["omissions"]
    assert omission["cause"] == "no_ocr" and "German" in omission["reason"]


@pytest.mark.parametrize("engine", ["both", "tesseract"])
def test_a_script_with_no_engine_is_named_with_what_to_install(having, engine):
    document = having(engine).document("a.pdf", scanned(printed(pages.RUSSIAN)))
    (omission,) = document["omissions"]
    assert omission["cause"] == "no_ocr"
    assert "Cyrillic" in omission["reason"] and "tesseract-ocr-rus" in omission["reason"]
    assert all(block["text"].startswith("[Page 1 ") for block in document["blocks"]), document
