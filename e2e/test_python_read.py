"""The wheel's `attachd.read`, with the real program."""

import dataclasses
import os
import shlex
import subprocess
import sys
import zipfile
from pathlib import Path

import attachd
import docx
import openpyxl
import pypdf
import pytest

from harness import clean_env, make_pdf
from harness.server import DEBUG_BINARY

PROGRAM = Path(os.environ.get("ATTACHD_BIN", DEBUG_BINARY)).resolve()
PACKAGE = Path(attachd.__path__[0])
FARES = "Route,Fare\nNorth,12\nSouth,9\n"
FARES_GRID = [["Route", "Fare"], ["North", "12"], ["South", "9"]]


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    """An empty directory to work in, no configuration, and the program on `PATH`."""
    (tmp_path / "path").mkdir()
    (tmp_path / "path/attachd").symlink_to(PROGRAM.resolve(strict=True))
    monkeypatch.setenv("PATH", str(tmp_path / "path"), prepend=os.pathsep)
    monkeypatch.setenv("ATTACHD_DATA_DIR", str(tmp_path / "data"))
    monkeypatch.delenv("ATTACHD_CONFIG", raising=False)
    monkeypatch.chdir(tmp_path)


def read(name, text):
    Path(name).write_text(text, encoding="utf-8")
    return attachd.read(name)


def merged(table):
    """Each merged cell's row, column, height and width."""
    places = [(cell.row, cell.column, cell.row_span, cell.column_span) for cell in table.cells]
    return [place for place in places if place[2:] != (1, 1)]


def test_blocks_come_in_order_and_cannot_be_changed():
    document = read("a.md", "## Fares\n\nPay on board.\n\n- Dogs\n\n```sh\npay 12\n```\n")
    assert [(block.kind, block.text.strip(), block.level) for block in document.blocks] == [
        ("heading", "Fares", 2),
        ("paragraph", "Pay on board.", None),
        ("list_item", "Dogs", 1),
        ("code", "pay 12", None),
    ]
    assert document.blocks[2].bulleted and document.blocks[3].language == "sh"
    assert document.tables == document.omissions == ()
    with pytest.raises(dataclasses.FrozenInstanceError):
        document.blocks[0].text = "Fees"


def test_span_counts_in_characters():
    word = docx.Document()
    word.add_paragraph("Café 🚢 fares are ").add_run("waived").font.strike = True
    word.save("a.docx")
    [block] = attachd.read("a.docx").blocks
    [span] = block.spans
    assert (block.text[span.start : span.end], span.styles) == ("waived", ("struck",))


def test_pdf_has_pages_and_boxes():
    lines = ["The ferry leaves the harbour at seven.", "Bicycles travel free in the winter."]
    Path("a.pdf").write_bytes(make_pdf(*lines))
    document = attachd.read(Path("a.pdf"))
    assert [(page.number, page.kind) for page in document.pages] == [(1, "page"), (2, "page")]
    assert [(block.page, block.text) for block in document.blocks] == list(enumerate(lines, 1))
    left, top, right, bottom = document.blocks[0].box
    assert 0 < left < right < 1 and 0 < top < bottom < 0.5


def test_merged_cell_is_one_cell_and_fills_its_places_in_the_grid():
    grid = [["Route", "Day", "Night"], ["North", "Closed", "Closed"], ["North", "12", "15"]]
    word = docx.Document()
    written = word.add_table(3, 3)
    written.cell(1, 0).merge(written.cell(2, 0))
    written.cell(1, 1).merge(written.cell(1, 2))
    for row, texts in enumerate(grid):
        for column, text in enumerate(texts):
            written.cell(row, column).text = text
    word.save("a.docx")
    [table] = attachd.read("a.docx").tables
    assert table.grid() == grid
    assert (table.rows, table.columns, len(table.cells)) == (3, 3, 7)
    assert merged(table) == [(1, 0, 2, 1), (1, 1, 1, 2)]


def test_long_table_is_one_table_and_equal_neighbours_stay_apart():
    grid = [["Ticket", "Route"], *([f"T{number}", "North"] for number in range(2500))]
    [table] = read("a.csv", "".join(",".join(row) + "\n" for row in grid)).tables
    assert table.grid() == grid
    assert table.text == "\n".join("\t".join(row) for row in grid)
    assert merged(table) == []
    assert [cell.text for cell in table.cells if cell.header] == grid[0]


def test_merged_cells_span_the_parts_of_a_long_sheet():
    grid = [
        ["Ticket", "Route", "Fare"],
        *([f"T{row}", f"Way {row}", "5"] for row in range(1, 1010)),
    ]
    book = openpyxl.Workbook()
    sheet = book.active
    sheet.title = "Sales"
    for row in grid:
        sheet.append(row)
    sheet["C1000"] = 1250
    sheet.merge_cells("B999:B1003")
    sheet.merge_cells("C1000:C1002")
    book.save("a.xlsx")
    for row in grid[998:1003]:
        row[1] = "Way 998"
    for row in grid[999:1002]:
        row[2] = "1250"
    document = attachd.read("a.xlsx")
    [table] = document.tables
    assert document.pages == (attachd.Page(number=1, kind="sheet", name="Sales"),)
    assert table.grid() == grid
    assert merged(table) == [(998, 1, 5, 1), (999, 2, 3, 1)]
    assert (table.range, table.cells[-1].address) == ("A1:C1010", "C1010")


def write_locked_pdf(name):
    writer = pypdf.PdfWriter()
    writer.add_blank_page(200, 200)
    writer.encrypt("secret")
    writer.write(name)


def test_what_was_not_read_is_an_omission():
    write_locked_pdf("locked.pdf")
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.writestr("fares.csv", FARES)
        archive.write("locked.pdf")
    document = attachd.read("a.zip")
    [_listing, table], [omission] = document.tables, document.omissions
    assert table.grid() == FARES_GRID
    assert document.pages[table.page - 1].member == "fares.csv"
    assert "locked.pdf" in omission.what and "password" in omission.reason
    assert omission.cause == "locked"


@pytest.mark.parametrize("name", ["-a.csv", "--out-dir=a.csv", "café $HOME; *.csv"])
def test_any_name_is_a_path(name):
    assert read(name, FARES).tables[0].grid() == FARES_GRID


def test_failure_has_the_programs_message():
    write_locked_pdf("locked.pdf")
    with pytest.raises(attachd.ReadError, match=r"^locked\.pdf: .*password"):
        attachd.read("locked.pdf")
    with pytest.raises(attachd.ReadError, match=r"^absent\.pdf: .*No such file"):
        attachd.read("absent.pdf")


def python(code, packages, path):
    """Runs `code` with only the standard library and `packages`."""
    env = clean_env(Path.cwd(), {"PYTHONPATH": str(packages), "PATH": str(path)})
    command = [sys.executable, "-SBc", code]
    return subprocess.run(command, env=env, capture_output=True, text=True, timeout=60)


def test_only_making_a_store_needs_websockets():
    code = "from attachd import *; print(Table.__name__); AttachmentStore('ws://127.0.0.1', 'a')"
    done = python(code, PACKAGE.parent, "")
    assert done.stdout == "Table\n"
    assert done.stderr.endswith("attachd's store needs websockets: pip install websockets\n")


def test_missing_program_is_named(tmp_path):
    (tmp_path / "attachd").symlink_to(PACKAGE)
    done = python("import attachd; attachd.read('a.csv')", tmp_path, tmp_path / "nowhere")
    assert "ReadError: The attachd program is neither installed" in done.stderr


def write_wheel():
    """Laid out as maturin's is, with a script that runs the program, which is slow to copy."""
    name = "attachd-0-py3-none-any.whl"
    with zipfile.ZipFile(name, "w") as wheel:
        for module in PACKAGE.glob("*.py"):
            wheel.write(module, f"attachd/{module.name}")
        script = zipfile.ZipInfo("attachd-0.data/scripts/attachd")
        script.external_attr = 0o100755 << 16
        wheel.writestr(script, f'#!/bin/sh\nexec {shlex.quote(str(PROGRAM))} "$@"\n')
        for file, text in {
            "METADATA": "Metadata-Version: 2.1\nName: attachd\nVersion: 0\n",
            "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
            "RECORD": "",
        }.items():
            wheel.writestr(f"attachd-0.dist-info/{file}", text)
    return name


@pytest.mark.parametrize("option", ["--prefix", "--target"])
def test_installed_wheel_runs_its_own_program_and_not_another_on_path(option, tmp_path):
    pip = [sys.executable, "-m", "pip", "--isolated", "install", "--no-index", "--ignore-installed"]
    subprocess.run([*pip, option, "installed", write_wheel()], check=True, timeout=60)
    [record] = tmp_path.glob("installed/**/RECORD")
    (tmp_path / "other").mkdir()
    (tmp_path / "other/attachd").symlink_to("/bin/false")
    Path("a.csv").write_text(FARES)
    code = "import attachd; print(attachd.read('a.csv').tables[0].grid())"
    done = python(code, record.parent.parent, tmp_path / "other")
    assert done.stdout == f"{FARES_GRID}\n", done.stderr
