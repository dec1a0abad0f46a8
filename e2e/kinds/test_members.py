"""Files within archives and PDFs."""

import io
import subprocess

import pypdf
import pytest

from harness import make_pdf
from kinds.trying import PAGES, pictures_sent, read, refusal, saved, send, sheet, zipped


def with_embedded(pdf, name, data):
    writer = pypdf.PdfWriter(clone_from=io.BytesIO(pdf))
    writer.add_attachment(name, data)
    return saved(writer.write)


def scan(words):
    return saved(sheet(words).save, "PDF", resolution=200)


def test_an_encrypted_member_is_named_and_the_rest_is_read(chat, model, tmp_path):
    (tmp_path / "locked.txt").write_text(PAGES[0])
    (tmp_path / "open.txt").write_text(PAGES[1])
    archive = tmp_path / "notes.zip"

    subprocess.run(["zip", "-qjP", "secret", archive, tmp_path / "locked.txt"], check=True)
    assert "password" in refusal(chat, archive.name, archive.read_bytes())

    subprocess.run(["zip", "-qj", archive, tmp_path / "open.txt"], check=True)
    send(chat, archive.name, archive.read_bytes())
    assert PAGES[1] in model.prompt()
    assert "locked.txt (it is encrypted)" in model.prompt()


@pytest.mark.parametrize(
    ("name", "code_page"),
    [
        ("Größe", "cp437"),
        ("Müller", "cp437"),
        ("relatório", "cp850"),
        ("报告", "gbk"),
        ("テスト", "cp932"),
        ("계약서", "cp949"),
        ("Отчет", "cp866"),
    ],
)
def test_a_name_in_a_code_page_of_windows_is_read(chat, name, code_page):
    # zipfile would write such a name in UTF-8, where Windows does not.
    raw = name.encode(code_page)
    blank = "?" * len(raw)
    data = zipped({f"{blank}.txt": PAGES[0]}).replace(blank.encode(), raw)
    assert f"# File: {name}.txt" in read(chat, "notes.zip", data)


@pytest.mark.parametrize("make", [make_pdf, scan], ids=["typed", "scanned"])
def test_a_file_embedded_in_a_pdf_follows_its_pages(chat, make):
    data = with_embedded(make(PAGES[0]), "lines.csv", b"item,count\nRope,12\n")
    own, listing, member = read(chat, "invoice.pdf", data).split("\f")
    assert own.strip() == PAGES[0]
    assert "| lines.csv | text/csv |" in listing
    assert {"# File: lines.csv", "| Rope | 12 |"} <= set(member.splitlines()), member


def test_a_scan_in_a_zip_is_read_and_shown(chat, model):
    send(chat, "post.zip", zipped({"march/letter.pdf": scan(PAGES[0])}))
    assert PAGES[0] in model.prompt().split("# File: march/letter.pdf")[1]
    assert len(pictures_sent(model)) == 1
