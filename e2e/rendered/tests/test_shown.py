"""The program's text has every word and number that LibreOffice shows."""

import pytest

from rendered.render import render
from rendered.words import lacking

EXTENSIONS = ["docx", "doc", "odt", "rtf", "pptx", "ppt", "odp", "xlsx", "xls", "ods"]
# Charts are not read in the binary formats.
CHART_WORDS = {
    "ppt": {"tickets", "sold", "adults", "children", "spring", "summer", "litres"},
    "xls": {"headcount", "by"},
}


@pytest.fixture(scope="module")
def shown(files):
    return render([files[extension] for extension in EXTENSIONS])


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_nothing_shown_is_lacking(files, shown, read, extension):
    pdf_text = shown[files[extension]]
    assert "harbour" in pdf_text.lower() or "Borrower" in pdf_text
    assert set(lacking(pdf_text, read(extension))) <= CHART_WORDS.get(extension, set())
