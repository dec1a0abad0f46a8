"""The page keeps the user's place and words, stays current, and says plainly what went wrong."""

from playwright.sync_api import expect

from harness import make_png, wait_until

DROP = """() => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File(["Dropped."], "dropped.txt"));
    dispatchEvent(new DragEvent("drop", {dataTransfer}));
}"""


def test_an_edit_outlasts_a_reload_and_can_drop_a_file(ui, model):
    ui.attach("photo.png", make_png(), "image/png")
    ui.attach("a.txt", b"Words.")
    ui.ask("First")
    ui.button("Edit").click()
    ui.page.get_by_label("Edited text").fill("Second")
    ui.button("Remove photo.png").click()
    ui.page.reload()
    expect(ui.page.get_by_label("Edited text")).to_have_value("Second")
    ui.button("Send again").click()
    expect(ui.question).to_contain_text("2 / 2")
    expect(ui.question.locator(".name")).to_have_text(["a.txt"])
    ui.button("Previous version").click()
    expect(ui.question.locator(".bubble")).to_have_text("First")


def test_stop_ends_the_reply_that_an_edit_left_behind(ui, model):
    model.script("One <pause> never", "Two <pause> never")
    ui.send("First")
    expect(ui.reply).to_contain_text("One")
    ui.button("Edit").click()
    ui.button("Send again").click()
    expect(ui.reply).to_contain_text("Two")
    ui.button("Stop").click()

    def statuses():
        return [it["status"] for it in ui.chat.messages(ui.skey).values() if it["role"] != "user"]

    wait_until(lambda: statuses() == ["cancelled"] * 2, "both replies to stop")


def test_a_double_click_tries_once_and_the_picker_follows_a_version(visit, start_attachd, model):
    ui = visit(start_attachd({"models": [model.config(id=it) for it in "ab"]})).sign_in()
    picker = ui.page.get_by_label("Model", exact=True)
    ui.ask("Go.")
    picker.select_option("b")
    ui.button("Try again").click()
    expect(ui.reply).to_contain_text("2 / 2")
    ui.button("Try again").dispatch_event("click", {"detail": 2})
    ui.button("Previous version").click()
    expect(picker).to_have_value("a")
    assert len(ui.chat.messages(ui.skey)) == 3


def test_a_long_list_stays_and_is_a_few_keys_long(ui):
    for _ in range(55):
        ui.chat.new_conversation()
    ui.ask("Hello")
    ui.button("Show older").click()
    expect(ui.conversations).to_have_count(56)
    ui.button("Rename").click()
    ui.page.get_by_role("textbox", name="Title").fill("Named")
    ui.page.keyboard.press("Enter")
    expect(ui.conversations.first).to_have_text("Named")
    assert ui.conversations.count() == 56

    ui.page.get_by_label("Search conversations").focus()
    for key in ("Tab", "ArrowDown"):
        ui.page.keyboard.press(key)
    expect(ui.conversations.nth(1).get_by_role("link")).to_be_focused()
    for _ in range(4):
        ui.page.keyboard.press("Tab")
    expect(ui.button("Rename")).to_be_focused()


def test_files_stays_long_and_current_opens_a_file_and_takes_a_drop(ui):
    for number in range(52):
        ui.chat.upload(f"{number}.txt", b"%d" % number)
    ui.attach("sent.txt", b"The words that were sent.")
    ui.ask("Keep this")
    expect(ui.attach("unsent.txt", b"Not sent yet.")).to_contain_text("Ready")
    other = ui.another_tab()
    rows = ui.page.get_by_role("list", name="Your files").get_by_role("listitem")
    for tab in (other, ui):
        tab.page.get_by_role("link", name="Files", exact=True).click()
    expect(rows.filter(has_text="unsent.txt")).to_contain_text("In a message that is not sent yet")
    ui.button("Show more").click()
    expect(rows).to_have_count(54)
    for tab, name, left in [(ui, "10.txt", 53), (other, "11.txt", 52)]:
        tab.button(f"Delete {name}").click()
        tab.button("Delete").click()
        expect(rows).to_have_count(left)

    ui.button("Open sent.txt").click()
    expect(ui.page_text).to_have_text("The words that were sent.")
    ui.page.evaluate(DROP)
    expect(ui.card("dropped.txt")).to_contain_text("Ready")


def test_a_refusal_is_plain_and_offers_only_what_helps(visit, start_attachd, model, tmp_path):
    config = {"models": [model.config(tools=False)], "storage": {"quota_bytes": 1_000_000}}
    ui = visit(start_attachd(config)).sign_in()
    ui.expect_errors("status of 4(00|13|15|22)")
    card = ui.attach("tool.bin", b"\x7fELF\x02\x01\x01" + bytes(200))
    expect(card).to_have_attribute("data-state", "failed")
    expect(ui.button("Attach as a file for code")).to_be_hidden()
    expect(ui.attach("none.txt", b"")).to_contain_text("This file is empty.")
    with (tmp_path / "over.pdf").open("wb") as file:
        file.truncate(50_002_000)
    ui.page.locator("#files").set_input_files(tmp_path / "over.pdf")
    expect(ui.card("over.pdf")).to_contain_text("the limit is 50 MB. It is 2 kB over.")
    card = ui.attach("long.txt", b"words " * 200_000)
    expect(card).to_contain_text("no room for this file of 1.2 MB")
    card.get_by_role("link", name="Free some space in Files").click()
    expect(ui.page.get_by_text("of 1 MB used")).to_be_visible()


def test_sharing_with_no_one_and_a_failed_delete_on_a_phone_are_told(ui):
    ui.expect_errors("status of 500")
    ui.ask("Hello")
    ui.button("Share").click()
    ui.page.get_by_label("People I name").check()
    ui.button("Save").click()
    expect(ui.page.get_by_role("alert")).to_contain_text("Name at least one person")
    ui.page.get_by_label("Only me").check()
    expect(ui.page.get_by_text("Saved.")).to_be_visible()
    ui.button("Done").click()

    ui.page.set_viewport_size({"width": 375, "height": 700})
    ui.page.route(f"**/conversations/{ui.skey}", lambda route: route.fulfill(status=500))
    ui.page.evaluate("() => new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
    ui.button("Show conversations").click()
    ui.button("Delete Hello").click()
    ui.button("Delete").click()
    expect(ui.page.get_by_role("alert")).to_contain_text("status 500")
    expect(ui.page.get_by_role("navigation")).to_be_hidden()
