"""A spaces user's uploads, through the PDS's own `uploadBlob`."""

import subprocess

import pytest

from atproto.pds import BLOB_LIMIT
from harness import ApiError, make_pdf, make_png

FILES = {
    "note.txt": "Grüße aus dem Hafen\n".encode(),
    "report.pdf": make_pdf("The harbour dues rose by a tenth."),
    "square.png": make_png(),
}


@pytest.mark.parametrize("name", FILES)
def test_a_file_gets_the_same_part_as_in_the_local_store(pds, account, spaces_chat, chat, name):
    uploaded = spaces_chat.upload(name, FILES[name])
    part = uploaded["part"]

    assert part == chat.upload(name, FILES[name])["part"]
    assert uploaded.get("fileId") is None
    assert pds.read_back(account, part.get("file") or part["image"]).body == FILES[name]


@pytest.mark.parametrize(
    ("text", "sniffed"),
    [("BMW sold more vans this spring.", "image/bmp"), ("GIFT list: tea, socks.", "image/gif")],
)
def test_text_that_starts_like_an_image_keeps_a_plain_text(
    pds, account, spaces_chat, text, sniffed
):
    part = spaces_chat.upload("note.txt", text.encode(), "text/plain")["part"]

    assert part["file"]["mimeType"] == sniffed
    assert pds.read_back(account, part["file"]).body.decode() == text
    assert part["extracted"]["text"]["mimeType"] == "text/plain"
    stored = pds.read_back(account, part["extracted"]["text"])
    assert stored.headers.get_content_type() == "text/plain"
    assert stored.body.decode() == f"\n{text}"


def test_so_does_a_pdf_whose_text_starts_like_one(pds, account, spaces_chat):
    part = spaces_chat.upload("vans.pdf", make_pdf("BMW sold more vans this spring."))["part"]
    stored = pds.read_back(account, part["extracted"]["text"])
    assert stored.headers.get_content_type() == "text/plain"
    assert stored.body.strip() == b"BMW sold more vans this spring."


def test_the_size_limit_of_the_pds_comes_through(spaces_chat):
    with pytest.raises(ApiError) as refused:
        spaces_chat.upload("over.txt", b"a" * (BLOB_LIMIT + 1))

    response = refused.value.response
    assert (response.status, response.json()["error"]) == (413, "PayloadTooLarge")
    assert "request entity too large" in response.json()["message"]
    assert spaces_chat.upload("full.txt", b"a" * BLOB_LIMIT)["part"]["file"]["size"] == BLOB_LIMIT


def test_a_file_far_over_the_limit_is_refused_too(spaces_chat):
    with pytest.raises(ApiError) as refused:
        spaces_chat.upload("over.png", make_png() + bytes(15_000_000))

    assert refused.value.response.status == 413
    # The PDS's refusal races with its hanging up, after which the server asks it for its limit.
    message = refused.value.response.json()["message"]
    assert message.startswith(("Your PDS refused (413", "The file is too large: your PDS takes"))
    assert spaces_chat.upload("next.txt", b"Still here.")["part"]["file"]["size"] == 11


def test_nothing_of_an_upload_stays_on_the_server(server, spaces_chat):
    part = spaces_chat.upload("quince.pdf", make_pdf("Marmalade, batch 7741."))["part"]
    cids = [blob["ref"]["$link"] for blob in (part["file"], part["extracted"]["text"])]

    for path in filter(lambda path: path.is_file(), server.data_dir.parent.rglob("*")):
        for trace in ["quince", "Marmalade", *cids]:
            assert trace.encode() not in bytes(path) + path.read_bytes(), path


def test_a_migration_to_a_pds_without_spaces_loses_nothing(pds, server, browser, account):
    chat = browser.sign_in(account)
    part = chat.upload("note.txt", b"Keep this.")["part"]
    skey = chat.ask("Read it.", part).skey
    before = chat.messages(skey)

    def migrate():
        command = server.command("user", "migrate", account.handle)
        done = subprocess.run(command, env=server.env, capture_output=True, text=True, timeout=120)
        assert done.returncode == 1
        return done.stderr

    assert "from a PDS with spaces" in migrate()
    pds.edit_tokens(account, spaces=True)
    chat = browser.sign_in(account)  # which ends this browser's older session
    assert f"Conversation {skey} was not moved" in migrate()

    assert chat.call("GET", "/api/me")["storage"] == "local"
    assert chat.messages(skey) == before
    blob = f"/api/conversations/{skey}/blobs/{part['file']['ref']['$link']}"
    assert chat.request("GET", blob).body == b"Keep this."
