"""Small, valid files to upload."""

import re
import struct
import zlib


def make_pdf(*pages: str) -> bytes:
    """A PDF with a text layer and one page for each argument.

    Lines are not wrapped: a page has room for 48 lines of about 80 Windows-1252 characters.
    """
    contents = []
    for page in pages:
        lines = re.sub(rb"[\\()]", rb"\\\g<0>", page.encode("cp1252")).splitlines()
        shown = b"".join(b"(%b) Tj T*\n" % line for line in lines)
        contents.append(b"BT /F1 11 Tf 14 TL 72 720 Td\n%bET" % shown)
    return make_drawn_pdf(*contents)


def make_drawn_pdf(*pages: bytes) -> bytes:
    """A PDF with a page for each content stream, in which `/F1` is Helvetica."""
    kids = b" ".join(b"%d 0 R" % (4 + 2 * index) for index in range(len(pages)))
    objects = [
        b"<< /Type /Catalog /Pages 2 0 R >>",
        b"<< /Type /Pages /Kids [%b] /Count %d >>" % (kids, len(pages)),
        b"<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >>",
    ]
    for content in pages:
        objects.append(
            b"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792]"
            b" /Resources << /Font << /F1 3 0 R >> >> /Contents %d 0 R >>" % (len(objects) + 2)
        )
        objects.append(b"<< /Length %d >>\nstream\n%b\nendstream" % (len(content), content))

    body = b"%PDF-1.4\n%\xe2\xe3\xcf\xd3\n"
    size = len(objects) + 1
    xref = b"xref\n0 %d\n0000000000 65535 f \n" % size
    for number, value in enumerate(objects, start=1):
        xref += b"%010d 00000 n \n" % len(body)
        body += b"%d 0 obj\n%b\nendobj\n" % (number, value)
    trailer = b"trailer\n<< /Size %d /Root 1 0 R >>\nstartxref\n%d\n" % (size, len(body))
    return body + xref + trailer + b"%%EOF\n"


def make_png(width: int = 64, height: int = 64, rgb: tuple[int, int, int] = (200, 30, 30)) -> bytes:
    """A PNG of one colour."""

    def chunk(kind: bytes, data: bytes) -> bytes:
        checked = kind + data
        return struct.pack(">I", len(data)) + checked + struct.pack(">I", zlib.crc32(checked))

    row = b"\0" + bytes(rgb) * width
    return (
        b"\x89PNG\r\n\x1a\n"
        + chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0))
        + chunk(b"IDAT", zlib.compress(row * height))
        + chunk(b"IEND", b"")
    )
