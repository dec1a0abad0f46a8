"""The three generated files, in every format that LibreOffice converts them to."""

import functools
import os

import pytest

from rendered.extract import extract
from rendered.office import Office
from rendered.tests.deck import write_deck
from rendered.tests.document import write_document
from rendered.tests.workbook import write_workbook

SOURCES = [
    (write_document, "docx", ["doc", "odt", "rtf", "epub"]),
    (write_deck, "pptx", ["ppt", "odp"]),
    (write_workbook, "xlsx", ["xls", "ods"]),
]


@pytest.fixture(scope="session")
def files(tmp_path_factory):
    """The path for each extension."""
    directory = tmp_path_factory.mktemp("samples")
    office = Office(tmp_path_factory.mktemp("profile"))
    for write, extension, conversions in SOURCES:
        source = directory / f"sample.{extension}"
        write(source)
        for conversion in conversions:
            office.convert([source], conversion, directory)
    return {file.suffix[1:]: file for file in directory.iterdir()}


@pytest.fixture(scope="session")
def read(files):
    """`read(extension)` returns the program's text for that file."""
    return functools.cache(lambda extension: extract(os.environ["ATTACHD_BIN"], files[extension]))
