"""What the page deletes is gone, what it keeps is whole, and it shares only what was chosen."""

import struct

import pytest
from playwright.sync_api import expect

from harness import make_pdf, wait_until

STORED = """async () => {
  const opening = indexedDB.open("attachd");
  await new Promise((done) => (opening.onsuccess = done));
  const database = opening.result;
  if (!database.objectStoreNames.length) return [localStorage.length, 0];
  const counting = database.transaction("files").objectStore("files").count();
  await new Promise((done) => (counting.onsuccess = done));
  database.close();
  return [localStorage.length, counting.result];
}"""
PASTE = """(box, text) => {
  const clipboardData = new DataTransfer();
  clipboardData.setData("text/plain", text);
  const event = new ClipboardEvent("paste", { clipboardData, cancelable: true, bubbles: true });
  if (box.dispatchEvent(event)) document.execCommand("insertText", false, text);
}"""


def bitmap():
    pixels = bytes([200, 90, 9]) * 40 * 30
    header = struct.pack("<IiiHHIIiiII", 40, 40, 30, 1, 24, 0, 0, 0, 0, 0, 0)
    return b"BM" + struct.pack("<IHHI", 54 + len(pixels), 0, 0, 54) + header + pixels


def mode(ui):
    return ui.chat.call("GET", f"/api/conversations/{ui.skey}/sharing")["mode"]


@pytest.mark.parametrize("way_out", ["Done", "Escape"])
def test_closing_the_dialog_keeps_the_choice_and_a_shared_chat_is_marked(ui, way_out):
    ui.ask("Hello")
    for label, chosen, marks in [
        ("Anyone who is signed in", "public", 2),
        ("Only me", "private", 0),
    ]:
        ui.button("Share").click()
        ui.page.get_by_label(label).check()
        if way_out == "Done":
            ui.button("Done").click()
        else:
            ui.page.keyboard.press("Escape")
        expect(ui.page.get_by_role("dialog")).to_have_count(0)
        assert mode(ui) == chosen
        expect(ui.page.get_by_text("Shared", exact=True).filter(visible=True)).to_have_count(marks)


def test_a_message_is_deleted_and_later_ones_stay(ui):
    ui.ask("My password is hunter2")
    ui.ask("Second")
    ui.button("Delete message").first.click()
    ui.page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(ui.page.get_by_text("hunter2")).to_have_count(0)
    expect(ui.page.get_by_role("heading", level=1)).to_have_text("Second")
    assert len(ui.chat.messages(ui.skey)) == 2


def test_a_converted_photo_downloads_as_it_was_uploaded(ui):
    ui.attach("quay.bmp", bitmap())
    expect(ui.card("quay.bmp")).not_to_contain_text("cut off")
    ui.ask("What is it?")
    ui.server.cli("sweep", "--older-than", "0s")
    assert bitmap() in ui.download(ui.page.get_by_role("link", name="Download quay.bmp"))


def test_a_deleted_file_is_not_served_from_the_cache(ui):
    ui.expect_errors("status of 404")
    ui.attach("a.pdf", make_pdf("One."))
    ui.ask("Read it.")
    address = ui.page.get_by_role("link", name="Download a.pdf").get_attribute("href")
    status = (
        "async (address) => { const it = await fetch(address); await it.blob(); return it.status }"
    )
    assert ui.page.evaluate(status, address) == 200
    ui.page.get_by_role("link", name="Files").click()
    ui.button("Delete a.pdf").click()
    expect(ui.page.get_by_role("dialog")).to_contain_text("What a model wrote about it stays")
    ui.page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(ui.button("Delete a.pdf")).to_have_count(0)
    assert ui.page.evaluate(status, address) == 404


def test_signing_out_leaves_nothing_in_the_browser(ui):
    ui.attach("a.txt", b"private")
    ui.text.fill("A draft")
    wait_until(lambda: ui.page.evaluate(STORED) == [1, 1], "the draft to be kept")
    ui.button("Sign out").click()
    expect(ui.button("Sign in")).to_be_visible()
    assert ui.page.evaluate(STORED) == [0, 0]


def test_a_question_stays_the_message_beside_long_pastes(visit, start_attachd, model):
    ui = visit(start_attachd({"models": [model.config(context_tokens=4096)]})).sign_in()
    ui.text.fill("Which is longer? ")
    for word in ["first ", "second "]:
        ui.text.evaluate(PASTE, word * 700)
    expect(ui.card("pasted-text.txt")).to_be_visible()
    ui.text.press("Enter")
    ui.finish()
    parts = next(iter(ui.chat.messages(ui.skey).values()))["content"]["parts"]
    assert parts[-1]["text"].startswith("Which is longer? first")


def test_a_name_in_another_case_is_taken_and_a_link_that_has_ended_says_so(ui, visit):
    bob = visit(ui.server).sign_in("bob")
    bob.expect_errors("status of 404")
    ui.attach("a.pdf", make_pdf("One."))
    ui.ask("Read it.")
    ui.button("Share").click()
    ui.page.get_by_label("People I name").check()
    ui.page.get_by_label("Names, handles or DIDs").fill("Bob")
    ui.button("Save").click()
    expect(ui.page.get_by_text("Saved.")).to_be_visible()
    bob.page.goto(ui.page.get_by_label("Link", exact=True).input_value())
    link = bob.page.get_by_role("link", name="a.pdf", exact=True).get_attribute("href")

    ui.chat.call("PUT", f"/api/conversations/{ui.skey}/sharing", {"mode": "private"})
    bob.page.goto(ui.server.url + link)
    expect(bob.page.get_by_role("heading")).to_contain_text("cannot be opened")
