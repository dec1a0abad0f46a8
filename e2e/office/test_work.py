"""Code works on the parsed files, and the model is told about what it gives back."""

import io
import json

import docx
import openpyxl
import pytest

from harness import ToolCall
from harness.sandbox import python_call
from office import files
from scans.pages import scanned, tabled
from scans.program import Program

HEADER = ["Date", "Details", "Units", "Price", "Amount"]
INVOICES = {
    "harbour.pdf": [
        ["3 May", "Mooring", "12", "105.50", "1,266.00"],
        ["9 May", "Diesel", "40", "1.85", "74.00"],
        ["17 May", "Water", "15", "3.25", "48.75"],
    ],
    "yard.pdf": [
        ["2 June", "Painting", "36", "62.00", "2,232.00"],
        ["14 June", "Welding", "11", "87.25", "959.75"],
        ["28 June", "Crane", "13", "410.00", "5,330.00"],
    ],
}
TOTAL_INVOICES = """
import glob, openpyxl, pandas
book = openpyxl.Workbook()
book.active.append(["Invoice", "Total"])
for path in sorted(glob.glob("parsed/*.table-1.csv")):
    amounts = pandas.read_csv(path, thousands=",")["Amount"]
    book.active.append([path.split("/")[1].split(".")[0], amounts.sum()])
book.active.append(["All", "=SUM(B2:B3)"])
book.save("totals.xlsx")
"""
LEASE = ["The tenant keeps the berth clean.", "The rent is due in thirty days.", "Signed in Leith."]
EDIT_LEASE = """
import docx
lease = docx.Document("attachments/lease.docx")
lease.paragraphs[1].text = lease.paragraphs[1].text.replace("thirty", "sixty")
lease.save("{name}")
"""


def rows_of(data, values=True):
    return list(openpyxl.load_workbook(io.BytesIO(data), data_only=values).active.values)


def test_setup_makes_a_python_that_is_used_with_no_setting(notebook, tmp_path, set_up):
    run = notebook.run(
        "import docx, matplotlib.pyplot as plot, openpyxl, pandas, pptx, sys\n"
        "plot.plot([1, 2]); plot.savefig('line.png'); print(sys.prefix)"
    )
    assert run.output.startswith(set_up["XDG_CACHE_HOME"])
    assert notebook.download(run.files["line.png"]).startswith(b"\x89PNG")
    assert "attachd setup sandbox" not in Program(tmp_path, set_up).run("doctor").stdout


def test_doctor_says_what_a_bare_python_lacks(program):
    (line,) = (it for it in program.run("doctor").stdout.splitlines() if " sandbox: " in it)
    assert "pptx" in line and "attachd setup sandbox" in line


def test_scanned_invoices_become_one_workbook_with_the_right_totals(notebook):
    scans = {name: scanned(tabled([HEADER, *rows], ruled=True)) for name, rows in INVOICES.items()}
    run = notebook.run(TOTAL_INVOICES, attach=scans)
    assert list(run.files) == ["totals.xlsx"], run.output
    totals = [("Invoice", "Total"), ("harbour", 1388.75), ("yard", 8521.75), ("All", 9910.5)]
    assert rows_of(notebook.download(run.files["totals.xlsx"])) == totals


def test_a_returned_workbook_is_recalculated_and_keeps_its_formulas(notebook):
    book = openpyxl.Workbook()
    formulas = ("=A1*B1", '=IF(C1>100,"dear","cheap")', "=C1>100", "=A1/0")
    book.active.append([4, 12.5, *formulas])
    code = """
import openpyxl
book = openpyxl.load_workbook("attachments/costs.xlsx")
book.active["A1"] = 10
book.save("new.xlsx")
"""
    run = notebook.run(code, attach={"costs.xlsx": files.saved(book)})
    returned = notebook.download(run.files["new.xlsx"])
    assert rows_of(returned) == [(10, 12.5, 125, "dear", True, "#DIV/0!")]
    assert rows_of(returned, values=False) == [(10, 12.5, *formulas)]


@pytest.mark.parametrize("name", ["amended.docx", "lease.docx"])
def test_a_word_file_is_edited_compared_and_returned(notebook, model, name):
    compare = ToolCall("compare_files", {"old": "lease.docx", "new": name})
    model.script(python_call(EDIT_LEASE.format(name=name)), compare, "Done.")
    lease = notebook.chat.upload("lease.docx", files.letter(*LEASE))["part"]
    turn = notebook.chat.ask(lease, "Make it sixty days.", skey=notebook.skey)

    saving, comparison = (request["messages"][-1]["content"] for request in model.requests[-2:])
    assert f"Given to the user: {name}" in saving and "unchanged" not in saving
    assert "[-thirty-]" in comparison and "{+sixty+}" in comparison
    (part,) = (part for part in turn.record["content"]["parts"] if "file" in part)
    returned = docx.Document(io.BytesIO(notebook.download(part["file"])))
    assert part["name"] == name
    assert [it.text for it in returned.paragraphs] == [
        it.replace("thirty", "sixty") for it in LEASE
    ]


def test_the_model_is_told_of_a_returned_file_that_is_unchanged_or_broken(notebook):
    run = notebook.run(
        "import shutil; shutil.copyfile('attachments/lease.docx', 'copy.docx')",
        EDIT_LEASE.replace("thirty", "forty").format(name="missed.docx") + "lease.core_properties"
        ".author = 'Clerk'; lease.save('missed.docx')",
        "open('cut.docx', 'wb').write(open('copy.docx', 'rb').read()[:300])",
        "open('words.xlsx', 'wb').write(bytes(range(256)))",
        attach={"lease.docx": files.letter(*LEASE)},
    )
    copied, missed, cut, mislabelled = run.outputs
    assert "It is unchanged: the same bytes as attachments/lease.docx." in copied
    assert "Its text is unchanged from that of attachments/lease.docx." in missed
    assert "It does not open." in cut
    assert "It does not open." in mislabelled


def test_scratch_files_last_between_calls_and_are_not_returned(notebook):
    run = notebook.run(
        "open('scratch/draft.txt', 'w').write('ready')",
        "open('final.txt', 'w').write(open('scratch/draft.txt').read())",
    )
    assert list(run.files) == ["final.txt"] and run.notices == []
    assert notebook.download(run.files["final.txt"]) == b"ready"


def test_a_question_on_200_000_rows_takes_under_4_000_tokens(notebook, model):
    ports = ["Bergen", "Gdansk", "Leith", "Turku"]
    rows = [(number, ports[number % 4], number % 977) for number in range(200_000)]
    table = "Order,Port,Tonnes\n" + "".join(f"{a},{b},{c}\n" for a, b, c in rows)
    run = notebook.run(
        "import pandas\norders = pandas.read_csv('parsed/orders.csv.table-1.csv')\n"
        "print(len(orders), orders[orders.Port == 'Leith'].Tonnes.sum())",
        attach={"orders.csv": table.encode()},
    )
    assert run.output == f"200000 {sum(tonnes for _, port, tonnes in rows if port == 'Leith')}"
    assert run.notices == ["file_excerpted"]
    for fact in ["200000 rows", "0 to 976", "Leith (50000)", "parsed/orders.csv.table-"]:
        assert fact in model.prompt(0)
    # Both steps together, with the tools' definitions, at a cautious three bytes to a token.
    assert sum(len(json.dumps(request)) for request in model.requests) / 3 < 4000
