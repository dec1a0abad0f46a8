"""Messages, replies and the list of conversations."""

import json

from playwright.sync_api import expect

from harness import HttpError, make_pdf, make_png
from harness.sandbox import python_call

MARKDOWN = """## Totals

| Region | Units |
|---|--:|
| North & west | **1,205** |

```python
print("<ok>")
```
"""
CODE = """
from PIL import Image
Image.new("RGB", (120, 80), "teal").save("chart.png")
open("totals.csv", "w").write("total\\n1239\\n")
print("sum is", 1200 + 39)
"""


def test_a_pdf_and_an_image_go_in_and_files_come_back(ui, model):
    pdf = make_pdf("Revenue rose.", "Costs fell by 7 percent.")
    model.script(python_call(CODE), "Costs fell. <pause> Here are [the totals](totals.csv).")
    expect(ui.attach("report.pdf", pdf)).to_contain_text(f"{len(pdf)} B · Ready")
    photo = ui.attach("photo.png", make_png(64, 48), "image/png")
    expect(photo.locator("img")).to_have_js_property("naturalWidth", 64)
    ui.send("What changed?")

    expect(ui.reply.get_by_text("Costs fell.", exact=True)).to_be_visible()
    expect(ui.reply.get_by_alt_text("chart.png")).to_have_js_property("naturalWidth", 120)
    expect(ui.tray).to_have_count(0)
    model.resume.set()
    ui.finish()
    assert "Costs fell by 7 percent." in model.prompt(0)
    assert "data:image/png;base64," in json.dumps(model.requests[0])

    for _ in ("streamed", "stored"):
        expect(ui.question.locator("img")).to_have_js_property("naturalWidth", 64)
        expect(ui.reply.get_by_alt_text("chart.png")).to_have_js_property("naturalWidth", 120)
        expect(ui.reply.get_by_text("sum is 1239")).to_be_hidden()
        ui.reply.get_by_text("Ran Python").click()
        expect(ui.reply.get_by_text("1200 + 39")).to_be_visible()
        expect(ui.reply.get_by_text("sum is 1239")).to_be_visible()
        for name in ("Download totals.csv", "the totals"):
            link = ui.reply.get_by_role("link", name=name)
            assert ui.download(link) == ("totals.csv", b"total\n1239\n")
        assert ui.download(ui.page.get_by_label("Download report.pdf")) == ("report.pdf", pdf)
        ui.page.reload()


def test_markdown_has_tables_and_code(ui, model):
    model.script(MARKDOWN)
    ui.text.press_sequentially("one")
    ui.text.press("Shift+Enter")
    ui.text.press_sequentially("two\n")
    ui.finish()

    assert model.prompt().endswith("one\ntwo")
    expect(ui.reply.get_by_role("heading")).to_have_text("Totals")
    expect(ui.reply.locator("th, td")).to_have_text(["Region", "Units", "North & west", "1,205"])
    expect(ui.reply.locator("pre")).to_have_text('print("<ok>")')
    ui.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    ui.button("Copy python").click()
    expect(ui.button("Copy python")).to_have_text("Copied")
    assert ui.page.evaluate("navigator.clipboard.readText()") == 'print("<ok>")'


def test_a_reload_in_mid_reply_carries_on(ui, model):
    model.script("Before <pause> and after.")
    ui.send("Go.")
    expect(ui.reply).to_contain_text("Before")
    ui.page.reload()
    expect(ui.reply).to_have_text("Before")
    expect(ui.button("Stop")).to_be_visible()
    model.resume.set()
    ui.finish()

    expect(ui.reply.locator("p")).to_have_text(["Before and after."])
    assert len(model.requests) == 1


def test_stopping_keeps_the_text_and_a_failure_is_shown(ui, model):
    model.script("So far <pause> never", HttpError(400, "The model is on holiday."))
    ui.send("Go.")
    expect(ui.reply).to_contain_text("So far")
    ui.button("Stop").click()
    expect(ui.reply).to_contain_text("Stopped")
    expect(ui.reply.locator("p")).to_have_text(["So far"])

    ui.ask("Again.")
    expect(ui.reply).to_contain_text("The model is on holiday.")


def test_a_message_that_was_not_sent_stays_in_the_composer(ui):
    ui.expect_errors("ERR_INTERNET_DISCONNECTED")
    expect(ui.attach("note.txt", b"Keep me.")).to_contain_text("Ready")
    ui.page.context.set_offline(True)
    ui.text.fill("Still here?")
    ui.text.press("Enter")
    expect(ui.page.get_by_role("alert")).to_contain_text("could not be reached")
    expect(ui.text).to_have_value("Still here?")

    ui.page.context.set_offline(False)
    ui.button("Send").click()
    expect(ui.question).to_contain_text("note.txt")
    ui.finish()


def test_conversations_are_listed_opened_and_deleted(ui, model):
    model.script("About apples.", "About pears.")
    ui.ask("Apples")
    ui.page.get_by_role("link", name="New conversation").click()
    expect(ui.reply).to_have_count(0)
    ui.ask("Pears")
    expect(ui.conversations).to_have_text(["Pears", "Apples"])
    assert "Apples" not in model.prompt()

    ui.page.get_by_role("link", name="Apples").click()
    expect(ui.reply).to_contain_text("About apples.")
    expect(ui.page).to_have_title("Apples · attachd")
    ui.button("Delete Pears").click()
    ui.button("Cancel").click()
    ui.button("Delete Apples").click()
    ui.button("Delete").click()
    expect(ui.conversations).to_have_text(["Pears"])
    expect(ui.reply).to_have_count(0)
    listed = ui.chat.call("GET", "/api/conversations")["conversations"]
    assert [conversation["title"] for conversation in listed] == ["Pears"]


def test_older_conversations_load_on_request(ui):
    for _ in range(52):
        ui.chat.new_conversation()
    ui.page.reload()
    expect(ui.conversations).to_have_count(50)
    ui.button("Show older").click()
    expect(ui.conversations).to_have_count(52)
    expect(ui.button("Show older")).to_be_hidden()
    expect(ui.conversations.nth(50).get_by_role("link")).to_be_focused()


def test_a_notice_is_shown_by_its_message(visit, start_attachd, model):
    ui = visit(start_attachd({"models": [model.config(context_tokens=4096)]})).sign_in()
    ui.attach("log.txt", "".join(f"Entry {n} is in order.\n" for n in range(5000)).encode())
    ui.ask("Anything odd?")

    [notice] = list(ui.chat.messages(ui.page.url.split("/")[-1]).values())[-1]["notices"]
    assert notice["code"] == "file_excerpted"
    expect(ui.reply.get_by_text(notice["message"])).to_be_visible()
    ui.page.reload()
    expect(ui.reply.get_by_text(notice["message"])).to_be_visible()


def test_the_keyboard_alone_is_enough_at_phone_width(visit, server):
    ui = visit(server, viewport={"width": 360, "height": 700}).sign_in()
    keyboard = ui.page.keyboard

    def press(control):
        expect(control).to_be_visible()
        for _ in range(40):
            if control.evaluate("control => control === document.activeElement"):
                return keyboard.press("Enter")
            keyboard.press("Tab")
        raise AssertionError(f"Tab does not reach {control}")

    with ui.page.expect_file_chooser() as chooser:
        press(ui.button("Attach"))
    chooser.value.set_files({"name": "a.txt", "mimeType": "text/plain", "buffer": b"Inside."})
    expect(ui.text).to_be_focused()
    keyboard.type("Hello\n")
    ui.finish()
    press(ui.button("What the model sees"))
    expect(ui.page.get_by_role("dialog")).to_contain_text("Inside.")
    keyboard.press("Escape")
    expect(ui.button("What the model sees")).to_be_focused()
    press(ui.button("Show conversations"))
    press(ui.button("Delete Hello"))
    press(ui.button("Delete"))
    expect(ui.conversations).to_have_count(0)
    press(ui.button("Sign out"))
    expect(ui.page.get_by_label("Token")).to_be_focused()
