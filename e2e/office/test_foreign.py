"""Formats that other programs wrote: those that only LibreOffice opens, and packed files."""

import subprocess

import pytest

from office import files
from scans.program import Program, table_of

ABIWORD = b"""<?xml version="1.0" encoding="UTF-8"?>
<abiword xmlns="http://www.abisource.com/awml.dtd" fileformat="1.1">
<section><p>The pilot boards at buoy 17.</p></section>
</abiword>
"""
FARES = "Route,Fare\nNorth,12.50\nSouth,8.75\n"
NOTE = "The pilot boards at buoy 17."


def converted(folder, name, data, extension):
    (folder / name).write_bytes(data)
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    argv = ["soffice", profile, "--headless", "--convert-to", extension, name]
    subprocess.run(argv, cwd=folder, check=True, capture_output=True, timeout=120)
    return (folder / name).with_suffix(f".{extension}").read_bytes()


def test_a_foreign_text_is_read_by_way_of_libreoffice(program):
    assert program.words("orders.abw", ABIWORD) == NOTE


def test_a_foreign_sheet_keeps_its_cells(program, tmp_path):
    flat = converted(tmp_path, "fares.csv", FARES.encode(), "fods")
    rows = table_of(program.document("fares.fods", flat))
    assert rows == [["Route", "Fare"], ["North", "12.5"], ["South", "8.75"]]


def test_a_foreign_drawing_gives_its_words(program, tmp_path):
    drawing = converted(tmp_path, "plan.pptx", files.deck("red"), "odg")
    assert {"Dredging", "Lighting"} <= set(program.words("plan.odg", drawing).split())


def test_without_libreoffice_a_foreign_format_is_refused_by_name(tmp_path, without_libreoffice):
    done = Program(tmp_path, without_libreoffice).extract("orders.abw", ABIWORD)
    assert done.returncode != 0 and done.stdout == ""
    assert "AbiWord" in done.stderr and "LibreOffice" in done.stderr


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("fares.csv.xz", "xz --keep fares.csv"),
        ("fares.csv.zst", "zstd --quiet fares.csv"),
        ("fares.csv.bz2", "bzip2 --keep fares.csv"),
        ("all.7z", "7zz a all.7z fares.csv note.docx"),
        ("all.tar.xz", "tar caf all.tar.xz fares.csv note.docx"),
        ("all.tar.zst", "tar caf all.tar.zst fares.csv note.docx"),
        ("all.tar.bz2", "tar caf all.tar.bz2 fares.csv note.docx"),
    ],
)
def test_a_packed_file_is_read_as_what_it_holds(program, tmp_path, name, command):
    (tmp_path / "fares.csv").write_text(FARES)
    (tmp_path / "note.docx").write_bytes(files.letter(NOTE))
    subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    document = program.document(name, (tmp_path / name).read_bytes())
    texts = [block["text"] for block in document["blocks"]]
    assert FARES.strip().replace(",", "\t") in texts
    assert (NOTE in texts) == ("note.docx" in command)
    assert document["omissions"] == []
