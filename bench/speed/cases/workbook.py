"""A sheet of a million rows, against one of a tenth as many."""

import zipfile
from collections.abc import Iterator
from io import BytesIO

from ..resident import Peaks
from ..rig import Rig
from ..rows import Row, mb, memory_growth, note, time_growth

ROWS = (100_000, 1_000_000)
OOXML = "http://schemas.openxmlformats.org"
LINKS = (
    '<Relationships xmlns="{0}/package/2006/relationships"><Relationship Id="r1" '
    'Type="{0}/officeDocument/2006/relationships/{1}" Target="{2}"/></Relationships>'
)


def run(rig: Rig) -> Iterator[Row]:
    seconds, peaks = [], []
    for rows in ROWS:
        server, data = rig.attachd(), _workbook(rows)
        with Peaks(server.pid) as peak:
            answer = rig.connect(server.client()).upload("orders.xlsx", data)
        assert answer.json()["part"]["extracted"]["text"]["size"] > min(rows * 30, 19_000_000)
        note(f"{rows:,} rows: a file of {mb(len(data))}")
        seconds.append(answer.seconds)
        peaks.append(peak)
    work = f"A sheet of {ROWS[1]:,} rows"
    yield time_growth(f"{work}: upload to stored text", seconds)
    yield memory_growth(f"{work}: the workers' peak", [peak.workers for peak in peaks])


def _row(number: int) -> str:
    figures = "".join(f"<c><v>{value}</v></c>" for value in (number, number % 977, number / 8))
    town = f'<c t="inlineStr"><is><t>Town {number % 5000}</t></is></c>'
    return f'<row r="{number}">{town}{figures}<c t="b"><v>{number % 2}</v></c></row>'


def _workbook(rows: int) -> bytes:
    out = BytesIO()
    book = '<workbook><sheets><sheet name="Orders" r:id="r1"/></sheets></workbook>'
    sheet = "".join(map(_row, range(1, rows + 1)))
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as file:
        file.writestr("_rels/.rels", LINKS.format(OOXML, "officeDocument", "xl/workbook.xml"))
        file.writestr("xl/workbook.xml", book)
        file.writestr("xl/_rels/workbook.xml.rels", LINKS.format(OOXML, "worksheet", "sheet.xml"))
        file.writestr("xl/sheet.xml", f"<worksheet><sheetData>{sheet}</sheetData></worksheet>")
    return out.getvalue()
