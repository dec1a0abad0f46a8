"""Attaching a file again without uploading it, and opening one that is in no message."""

from playwright.sync_api import expect

from harness import make_pdf, make_png
from web.looks import look

CHOICES = "Collections and files"


def choose(ui, name):
    ui.button("Your files").click()
    ui.rows(CHOICES).get_by_role("button", name=name).click()


def names(ui):
    return {file["name"] for file in ui.chat.call("GET", "/api/files")["files"]}


def test_an_earlier_file_is_attached_with_no_upload_and_outlives_its_card(ui, model):
    ui.chat.upload("lease.pdf", make_pdf("The rent is due in March."))
    ui.chat.call("POST", "/api/collections", {"name": "Depots"})
    requests = []
    ui.page.on("request", lambda it: "/attachments" in it.url and requests.append(it.method))
    ui.button("Your files").click()
    expect(ui.rows(CHOICES)).to_contain_text(["Depots", "lease.pdf"])
    look(ui, "earlier-files")
    ui.button("Cancel").click()
    for _ in range(2):
        choose(ui, "lease.pdf")
    expect(ui.tray).to_contain_text(["From your files"])
    expect(ui.tray).to_have_count(1)
    ui.button("Remove lease.pdf").click()

    ui.go("Files")
    ui.button("Attach lease.pdf to a new conversation").click()
    ui.page.reload()
    ui.button("Open lease.pdf").click()
    expect(ui.page_text).to_have_text("The rent is due in March.")
    ui.ask("When?")
    assert "due in March" in model.prompt()
    assert set(requests) == {"GET"}
    assert names(ui) == {"lease.pdf"}


def test_the_newest_come_first_and_a_name_finds_the_others(ui):
    ui.chat.upload("Cafe\u0301.txt", b"The oldest, and by far the largest.")
    for number in range(55):
        ui.chat.upload(f"{number}.txt", b"%d" % number)
    ui.button("Your files").click()
    rows = ui.rows(CHOICES)
    expect(rows.first).to_contain_text("54.txt")
    ui.button("Show more").click()
    expect(rows).to_have_count(56)
    ui.page.get_by_label("Find by name").fill("café")
    expect(rows).to_have_count(1)


def test_a_file_that_is_gone_or_cannot_be_seen_holds_its_message_back(visit, start_attachd, model):
    ui = visit(start_attachd({"models": [model.config(vision=False)]})).sign_in()
    ui.expect_errors("status of 40[04]")
    ui.chat.upload("photo.png", make_png())
    cid = ui.chat.upload("a.txt", b"Words.")["part"]["file"]["ref"]["$link"]
    choose(ui, "photo.png")
    expect(ui.card("photo.png")).to_contain_text("cannot see images")
    ui.button("Remove photo.png").click()
    choose(ui, "a.txt")
    expect(ui.card("a.txt")).to_contain_text("From your files")
    ui.chat.call("DELETE", f"/api/files/{cid}")
    ui.text.fill("Read it.")
    ui.text.press("Enter")
    expect(ui.card("a.txt")).to_contain_text("This file has been deleted")
    expect(ui.page.get_by_role("alert")).to_have_text("Not sent: fix or remove a.txt first.")
    expect(ui.text).to_have_value("Read it.")


def test_a_file_opens_before_it_is_sent_and_from_files(ui):
    ui.attach("a.pdf", make_pdf("One.", "Two."))
    ui.attach("b.png", make_png(80, 60), "image/png")
    ui.button("Open a.pdf").click()
    ui.button("Next page").click()
    expect(ui.page_text).to_have_text("Two.")
    expect(ui.pane.get_by_alt_text("Page 2")).not_to_have_js_property("naturalWidth", 0)
    expect(ui.card("b.png")).to_contain_text("Ready")
    ui.go("Files")
    expect(ui.button("Attach b.png to a new conversation")).to_be_visible()
    ui.button("Open b.png").click()
    expect(ui.pane.get_by_alt_text("b.png")).to_have_js_property("naturalWidth", 80)
