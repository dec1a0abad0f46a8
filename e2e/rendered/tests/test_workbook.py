"""The workbook says the same in each of its formats."""

import pytest

from rendered.tests.facts import check, in_order, row

FACTS = {
    "sheets": in_order(r"^## Loans$", "Loan book", r"^## Trend$", "Staffing"),
    "percent": row("Alder", r"4\.25%"),
    "lost digits": row("Birch", r"3\.13% \(=(?:0\.031278|3\.1278%)\)"),
    "currency": row(r"\$1,250\.50"),
    "zero padding": in_order(row("02134"), row("00501")),
    "dates": in_order("Alder.*2024-03-01", "Birch.*2023-11-27"),
    "first table": r"\bA3:F6\b.*\n+" + row("Borrower", "Rate"),
    "second table": r"\bA10:C12\b.*\n+" + row("Region", "Branch", "Staff"),
    "cell merged down": in_order(row("North", "Aberdeen", "31"), row("North", "Lerwick", "17")),
    "hidden row": row(r"\[hidden row\] *Cedar", r"5\.00%"),
    "hidden column": in_order(row("Opened", r"Risk *\[hidden column\]"), row("amber")),
    "hidden sheet": in_order(r"^## Workings \(hidden\)", row("Doubtful", "640")),
    "comment": r"^(?=.*Fixed until spring)(?=.*\bB4\b)",
    "text box": r"Figures are unaudited",
}


@pytest.mark.parametrize("fact", FACTS)
@pytest.mark.parametrize("extension", ["xlsx", "xls", "ods"])
def test_workbook(read, extension, fact):
    check(FACTS[fact], read(extension))


@pytest.mark.parametrize("extension", ["xlsx", "ods"])
def test_chart(read, extension):
    data = row("Aberdeen", "31"), row("Lerwick", "17")
    check(in_order("^## Trend", "Headcount by branch", *data), read(extension))
