"""The heavy user's files."""

import zipfile
from functools import cache
from importlib import import_module
from io import BytesIO
from random import Random

from ..cases.workbook import LINKS, OOXML
from ..samples import sentence
from .users import salt

MEGABYTE = 1_000_000


@cache
def prose() -> bytes:
    """Just under a megabyte of lines, in a length that base64 does not pad."""
    random = Random(0)
    return "\n".join(sentence(random) for _ in range(20_000)).encode()[:999_000]


@cache
def scan() -> bytes:
    """A PDF of 50 pages that are pictures of text."""
    page = import_module("PIL.Image").new("1", (1275, 1650), 1)
    random = Random(0)
    text = "\n".join(sentence(random) for _ in range(45))
    import_module("PIL.ImageDraw").Draw(page).text((90, 90), text, font_size=24, spacing=8)
    out = BytesIO()
    page.save(out, "PDF", resolution=150, save_all=True, append_images=[page] * 49)
    return out.getvalue()


def workbook() -> bytes:
    """A few kilobytes, whose cells repeat one long string to 50 MB."""
    rows = "".join(f'<row r="{row}"><c t="s"><v>0</v></c></row>' for row in range(1, 1667))
    book = '<workbook><sheets><sheet name="Orders" r:id="r1"/></sheets></workbook>'
    links = LINKS.format(OOXML, "worksheet", "sheet.xml")
    strings = f'Id="r2" Type="{OOXML}/officeDocument/2006/relationships/sharedStrings"'
    strings = f'<Relationship {strings} Target="sharedStrings.xml"/></Relationships>'
    out = BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as file:
        file.writestr("_rels/.rels", LINKS.format(OOXML, "officeDocument", "xl/workbook.xml"))
        file.writestr("xl/workbook.xml", book)
        file.writestr("xl/_rels/workbook.xml.rels", links.replace("</Relationships>", strings))
        file.writestr("xl/sheet.xml", f"<worksheet><sheetData>{rows}</sheetData></worksheet>")
        file.writestr("xl/sharedStrings.xml", f"<sst><si><t>{'tide ' * 6000}</t></si></sst>")
    return out.getvalue()


@cache
def huge_mimetype() -> bytes:
    """A zip of 40 MB, whose `mimetype` entry unpacks to 250 MB."""
    out = BytesIO()
    block = Random(0).randbytes(155_000).ljust(MEGABYTE, b"a")
    with (
        zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as file,
        file.open("mimetype", "w") as entry,
    ):
        for _ in range(250):
            entry.write(block)
    return out.getvalue()


def commented(archive: bytes) -> list[bytes]:
    """A zip that lacks its last two bytes, with a comment like no other in their place."""
    comment = salt()
    return [archive, len(comment).to_bytes(2, "little") + comment]
