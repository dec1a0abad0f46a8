"""Writes a workbook with one of everything."""

import datetime

import xlsxwriter

LOANS = [
    ("Alder", 0.0425, 1250.5, 2134, datetime.date(2024, 3, 1), "amber"),
    ("Birch", 0.031278, 980, 501, datetime.date(2023, 11, 27), "green"),
    ("Cedar", 0.05, 77.25, 90210, datetime.date(2022, 7, 19), "red"),
]


def add_loans(book):
    sheet = book.add_worksheet("Loans")
    codes = ["General", "0.00%", '"$"#,##0.00', "00000", "d mmm yyyy", "General"]
    formats = [book.add_format({"num_format": code}) for code in codes]
    sheet.set_column("A:E", 14)
    sheet.merge_range("A1:E1", "Loan book", book.add_format())
    sheet.write_row("A3", ["Borrower", "Rate", "Balance", "Postcode", "Opened", "Risk"])
    for row, loan in enumerate(LOANS, 3):
        for column, value in enumerate(loan):
            sheet.write(row, column, value, formats[column])
    sheet.set_row(5, options={"hidden": True})
    sheet.set_column("F:F", 14, options={"hidden": True})
    sheet.write_comment("B4", "Fixed until spring.", {"author": "Owen Reed"})

    sheet.write_row("A10", ["Region", "Branch", "Staff"])
    sheet.merge_range("A11:A12", "North", book.add_format())
    sheet.write_row("B11", ["Aberdeen", 31])
    sheet.write_row("B12", ["Lerwick", 17])
    sheet.insert_textbox("A15", "Figures are unaudited")


def add_chart(book):
    sheet = book.add_worksheet("Trend")
    chart = book.add_chart({"type": "column"})
    chart.add_series(
        {"name": "=Loans!$C$10", "categories": "=Loans!$B$11:$B$12", "values": "=Loans!$C$11:$C$12"}
    )
    chart.set_title({"name": "Headcount by branch"})
    sheet.write("A1", "Staffing")
    sheet.insert_chart("A3", chart)


def write_workbook(path):
    with xlsxwriter.Workbook(path) as book:
        add_loans(book)
        add_chart(book)
        hidden = book.add_worksheet("Workings")
        hidden.write_row("A1", ["Reserve", "Amount"])
        hidden.write_row("A2", ["Doubtful", 640])
        hidden.hide()
