"""The check itself: it reports real losses, and nothing that only the layout made."""

import os
import subprocess
import sys
from pathlib import Path

import docx
import pytest
import xlsxwriter
from docx.shared import Inches

import rendered
from rendered.render import render
from rendered.tests.document import paragraph, run
from rendered.words import lacking

LONG = "Incomprehensibilities notwithstanding"


@pytest.mark.parametrize(
    ("shown", "text", "lost"),
    [
        ("\ufb01ve \u00b5G", "Five \u03bcg", []),
        ("106 at sea1", "10^6 at sea[^1]", []),
        ("pay-\nment of 1,2\n50", "payment of 1,250", []),
        ("har\nbo\nur", "harbour", []),
        ("東京\n都", "東京都", []),
        ("7.2 Interest", "7 Interest 2", ["7.2"]),
        ("02134 4.25%", "2134 0.0425", ["02134", "4.25"]),
        ("12\nrope 12", "123 rope", ["12"]),
        ("pay\nnow", "payment now", ["pay"]),
    ],
)
def test_lacking(shown, text, lost):
    assert lacking(shown, text) == lost


def write_narrow_document(path):
    document = docx.Document()
    paragraph(document, f'<w:fldSimple w:instr="PAGE">{run("9")}</w:fldSimple>')
    document.add_paragraph(LONG).paragraph_format.right_indent = Inches(5.5)
    document.save(path)


def write_narrow_workbook(path):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet("Narrow")
        sheet.set_footer("&C&A &P &D")
        sheet.set_column("A:D", 6)
        sheet.write_row("A1", [LONG, "stop", 2 / 3])
        sheet.write("D1", 123456789, book.add_format({"num_format": "#,##0"}))
        chart = book.add_chart({"type": "column"})
        chart.add_series({"categories": "=Narrow!$B$1:$B$1", "values": "=Narrow!$D$1:$D$1"})
        chart.set_legend({"none": True})
        sheet.insert_chart("A3", chart)


def test_layout_adds_nothing_and_hides_nothing(tmp_path):
    document, workbook = tmp_path / "narrow.docx", tmp_path / "narrow.xlsx"
    write_narrow_document(document)
    write_narrow_workbook(workbook)
    shown = render([document, workbook])
    assert lacking(shown[document], LONG) == []
    assert lacking(shown[document], "notwithstanding") != []
    assert lacking(shown[workbook], f"{LONG} stop {2 / 3} 123,456,789") == []
    assert lacking(shown[workbook], f"stop {2 / 3}") == [*LONG.lower().split(), "123,456,789"]


def test_command_fails_on_a_loss(tmp_path):
    file, program = tmp_path / "narrow.docx", tmp_path / "forgetful"
    document = docx.Document()
    document.add_paragraph("Bring 12 ropes")
    document.save(file)
    program.write_text("#!/bin/sh\necho bring ropes\n")
    program.chmod(0o755)
    done = subprocess.run(
        [sys.executable, "-m", "rendered", program, file],
        env={**os.environ, "PYTHONPATH": str(Path(rendered.__file__).parents[1])},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stdout) == (1, f"{file}: lacks 1: 12\n")
