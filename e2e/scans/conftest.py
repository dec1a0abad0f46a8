import os
from pathlib import Path

import pytest

from scans.program import Program


@pytest.fixture(scope="session")
def wheel():
    """An unpacked wheel that has the weights some folders down."""
    return Path(os.environ["E2E_OCR_WHEEL"])


@pytest.fixture(scope="session")
def engines(tmp_path_factory, wheel):
    """The variables of a machine with each engine, with both, and with neither."""
    cache = tmp_path_factory.mktemp("cache")
    weights, no_programs = {"XDG_CACHE_HOME": str(cache)}, {"PATH": "/nonexistent"}
    done = Program(tmp_path_factory.mktemp("setup"), weights).run("setup", "ocr", "--from", wheel)
    assert done.returncode == 0, done.stderr
    return {
        "pp-ocr": weights | no_programs,
        "tesseract": {},
        "both": weights,
        "neither": no_programs,
    }


@pytest.fixture
def having(engines, tmp_path):
    """`having("tesseract")` is the program on a machine with that engine."""
    return lambda name: Program(tmp_path, engines[name])
