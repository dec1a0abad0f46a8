"""Renaming, searching, sharing, the page of files, and a great deal of everything."""

from playwright.sync_api import expect

from harness import make_pdf


def test_conversations_are_renamed_searched_and_listed_by_last_use(ui):
    ui.attach("orchard.txt", b"Trees.")
    ui.ask("Apples")
    ui.page.get_by_role("link", name="New conversation").click()
    expect(ui.reply).to_have_count(0)
    ui.ask("Pears")
    ui.button("Rename").click()
    ui.page.get_by_role("textbox", name="Title").fill("Fruit")
    ui.page.keyboard.press("Enter")
    expect(ui.page).to_have_title("Fruit · attachd")
    expect(ui.conversations).to_have_text(["Fruit", "Apples"])
    expect(ui.page.get_by_role("heading", name="Today")).to_be_visible()

    for words, found in [("pears", ["Fruit"]), ("orchard", ["Apples"]), ("", ["Fruit", "Apples"])]:
        ui.page.get_by_label("Search conversations").fill(words)
        expect(ui.conversations).to_have_text(found)
    ui.page.get_by_role("link", name="Apples").click()
    expect(ui.question).to_contain_text("Apples")
    ui.ask("More")
    expect(ui.conversations).to_have_text(["Apples", "Fruit"])


def test_a_conversation_that_is_already_deleted_leaves_the_list(ui):
    ui.expect_errors("status of 404")
    ui.ask("Gone")
    ui.chat.call("DELETE", f"/api/conversations/{ui.skey}")
    ui.button("Delete Gone").click()
    ui.button("Delete").click()
    expect(ui.conversations).to_have_count(0)


def test_a_shared_conversation_is_read_until_it_is_private_again(ui, visit, model):
    bob = visit(ui.server).sign_in("bob")
    bob.expect_errors("status of 404")
    model.script("It is two [report.pdf, p. 2].", "Begun <pause> and ended.")
    ui.attach("report.pdf", make_pdf("One.", "Two."))
    ui.ask("Which?")
    ui.send("And?")
    ui.button("Share").click()
    ui.page.get_by_label("People I name").check()
    ui.page.get_by_label("Names, handles or DIDs").fill("bob")
    ui.button("Save").click()
    expect(ui.page.get_by_text("Saved.")).to_be_visible()

    bob.page.goto(ui.page.get_by_role("textbox", name="Link").input_value())
    expect(bob.page.get_by_text("Shared by alice")).to_be_visible()
    expect(bob.button("Try again").or_(bob.button("Edit")).or_(bob.text)).to_have_count(0)
    model.resume.set()
    expect(bob.reply).to_contain_text("Begun and ended.")
    bob.page.get_by_role("link", name="report.pdf, p. 2").click()
    expect(bob.page_text).to_have_text("Two.")

    ui.page.get_by_label("Only me").check()
    ui.button("Save").click()
    expect(ui.page.get_by_text("Saved.")).to_be_visible()
    bob.page.reload()
    expect(bob.page.get_by_role("alert")).to_be_visible()
    expect(bob.reply).to_have_count(0)


def test_the_page_of_files_shows_space_and_usage_and_deletes(visit, start_attachd, model):
    config = {"models": [model.config(id="counted")], "storage": {"quota_bytes": 1_000_000}}
    ui = visit(start_attachd(config)).sign_in()
    ui.attach("big.txt", b"words " * 10_000)
    ui.ask("Keep this")
    ui.page.get_by_role("link", name="Files", exact=True).click()
    rows = ui.page.get_by_role("list", name="Your files").get_by_role("listitem")
    expect(rows).to_contain_text(["60 kB"])
    expect(rows.get_by_role("link")).to_have_text("Keep this")
    expect(ui.page.get_by_text("of 1 MB used")).to_be_visible()
    expect(ui.page.get_by_role("row").last).to_contain_text("counted")

    ui.button("Delete big.txt").click()
    ui.button("Delete").click()
    expect(rows).to_have_count(0)
    assert ui.chat.call("GET", "/api/files")["usedBytes"] < 60_000


def test_send_stays_on_a_short_screen(visit, server):
    ui = visit(server, viewport={"width": 360, "height": 340}).sign_in()
    for number in range(6):
        ui.attach(f"{number}.txt", b"Words.")
    ui.text.fill("A line.\n" * 30)
    expect(ui.button("Send")).to_be_in_viewport(ratio=1)


def test_the_page_loads_only_what_it_shows(ui, model):
    for _ in range(1999):
        ui.chat.new_conversation()
    skey = ui.chat.new_conversation()
    pdf = ui.chat.upload("long.pdf", make_pdf(*(f"This is leaf {n}." for n in range(1, 1001))))
    ui.chat.send(skey, [pdf["part"]])
    for number in range(497):
        ui.chat.send(skey, [f"Note {number}"])
    model.script("Far in [long.pdf, p. 900].")
    ui.chat.ask("Where?", skey=skey)

    ui.page.goto("about:blank")
    answers = []
    ui.page.on("response", lambda answer: "/api/" in answer.url and answers.append(answer))
    ui.page.goto(f"{ui.server.url}/#/c/{skey}")
    ui.reply.get_by_role("link").click()
    expect(ui.page_text).to_have_text("This is leaf 900.")
    expect(ui.pane.locator("img")).not_to_have_js_property("naturalWidth", 0)
    expect(ui.conversations).to_have_count(50)
    expect(ui.page.get_by_role("article")).to_have_count(40)
    assert len(answers) <= 8
    assert sum(int(a.request.sizes()["responseBodySize"]) for a in answers) < 100_000

    ui.button("Show earlier messages").click()
    expect(ui.page.get_by_role("article")).to_have_count(80)


def test_a_send_past_the_budget_stays_in_the_box(visit, start_attachd, model):
    config = {"models": [model.config()], "budgets": {"each_user": {"daily_tokens": 1}}}
    ui = visit(start_attachd(config)).sign_in()
    ui.expect_errors("status of 429")
    ui.ask("Spend it")
    ui.text.fill("More")
    ui.text.press("Enter")
    expect(ui.page.get_by_role("alert")).to_contain_text("budget")
    expect(ui.text).to_have_value("More")
    ui.page.get_by_role("link", name="Files", exact=True).click()
    expect(ui.page.get_by_role("progressbar", name="Daily budget")).to_be_visible()
