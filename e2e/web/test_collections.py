"""Making a collection, looking through it, sharing it and asking about it."""

import re
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from harness import make_pdf
from harness.process import run
from web.documents import zipped
from web.looks import look

ITEMS = "Files of the collection"
LEASE = make_pdf("The lease of the Leith depot.", "Terms.\n\nThe yearly rent is 48,213 euros.")
TORN = make_pdf("Half.")[:200]


@pytest.fixture
def folder(tmp_path):
    files = {
        "2025/lease.pdf": LEASE,
        "2025/torn.pdf": TORN,
        "mail.zip": zipped({"a.txt": "The landlord agrees.", "b.pdf": TORN}),
        "notes.txt": b"The roof leaks.",
        ".git/HEAD": b"ref: refs/heads/main",
    }
    for path, data in files.items():
        (tmp_path / "Leases" / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "Leases" / path).write_bytes(data)
    return tmp_path / "Leases"


def make(chat, name, files):
    """Returns the collection's id."""
    made = chat.call("POST", "/api/collections", {"name": name})["id"]
    for path, data in files.items():
        add(chat, made, path, data)
    return made


def add(chat, collection, path, data):
    chat.call("POST", f"/api/collections/{collection}/files", data, {"X-Filename": quote(path)})


def show(ui, collection):
    ui.page.goto(f"{ui.server.url}/#/collections/{collection}")


def counts(ui):
    return ui.page.locator("#collection-counts")


def expect_all_read(ui, count):
    expect(counts(ui)).to_have_text(re.compile(rf"^{count} files? · (?!.*still to be read)"))


def search(ui, words):
    ui.page.get_by_label("Search this collection").fill(words)
    ui.page.keyboard.press("Enter")


def test_a_dropped_folder_is_read_searched_and_asked_about(ui, model, folder):
    ui.go("Collections")
    expect(ui.button("Choose a folder")).to_be_visible()
    ui.drop(folder)
    expect(ui.page.get_by_role("heading", level=1)).to_have_text("Leases")
    expect_all_read(ui, 4)
    expect(counts(ui)).to_contain_text("1 not read")
    rows = ui.rows(ITEMS)
    expect(rows.filter(has_text="Leases/2025/lease.pdf")).to_contain_text("Ready, 2 pages")
    expect(rows.filter(has_text="torn.pdf")).to_contain_text("Not read: This PDF is truncated")
    expect(rows.filter(has_text="mail.zip").get_by_role("note")).to_contain_text("b.pdf")

    search(ui, "yearly rent")
    passage = ui.rows("Passages").first
    expect(passage.locator("strong")).to_have_text(["yearly", "rent"])
    look(ui, "collection")
    passage.get_by_role("button").click()
    expect(ui.pane.locator("h3")).to_have_text("Page 2")
    expect(ui.pane.locator("mark").last).to_contain_text("48,213")
    look(ui, "passage")
    ui.go("Collections")
    expect(ui.rows("Collections")).to_contain_text(["Leases4 files"])
    look(ui, "collections")

    ui.go("Leases")
    ui.button("Ask about it").click()
    expect(ui.card("Leases")).to_contain_text("4 files")
    ui.page.reload()
    expect(ui.card("Leases")).to_contain_text("4 files")
    look(ui, "collection-in-draft")
    model.script("It is 48,213 euros [lease.pdf, p. 2].")
    ui.ask("What is the rent?")
    assert "The yearly rent is 48,213" in model.prompt()
    expect(ui.reply).to_contain_text("Left out: 1 of the 4 files of Leases")
    for source in (ui.reply.get_by_role("link"), ui.reply.get_by_role("button", name="48,213")):
        source.click()
        expect(ui.pane.get_by_role("img", name="The place on the page")).to_be_in_viewport()
        expect(ui.pane.locator("mark")).to_contain_text("48,213")
    assert ui.download(ui.pane.get_by_label("Save this file")) == ("lease.pdf", LEASE)
    look(ui, "collection-asked")
    ui.question.get_by_role("link", name="Leases").click()
    expect(rows).to_have_count(4)


def test_a_chosen_folder_is_added_to_renamed_and_deleted(ui, folder):
    ui.go("Collections")
    with ui.page.expect_file_chooser() as chooser:
        ui.button("Choose a folder").click()
    chooser.value.set_files(folder)
    expect_all_read(ui, 4)
    (folder / "<b>new.txt").write_text("Added later.")
    ui.drop(folder)
    expect_all_read(ui, 5)
    rows = ui.rows(ITEMS)
    ui.page.get_by_label("Filter by status").select_option("Not read")
    expect(rows).to_contain_text(["torn.pdf"])
    expect(rows).to_have_count(1)
    with ui.page.expect_response(lambda answer: answer.request.method == "PUT" and answer.ok):
        ui.button("Read Leases/2025/torn.pdf again").click()
    ui.button("Remove Leases/2025/torn.pdf").click()
    ui.button("Delete").click()
    expect(rows).to_have_count(0)
    ui.page.get_by_label("Filter by status").select_option("All")
    ui.button("Open Leases/<b>new.txt").click()
    expect(ui.page_text).to_have_text("Added later.")

    ui.button("Rename").click()
    ui.page.get_by_role("textbox", name="Title").fill("Depots")
    ui.page.keyboard.press("Enter")
    expect(ui.page.get_by_role("heading", level=1)).to_have_text("Depots")
    ui.button("Delete collection").click()
    ui.button("Delete").click()
    expect(ui.button("Choose files")).to_be_visible()
    expect(ui.rows("Collections")).to_have_count(0)
    assert ui.chat.call("GET", "/api/files")["files"] == []


def test_uploads_show_their_progress_go_on_elsewhere_and_are_retried(
    visit, start_attachd, slow_reader
):
    ui = visit(start_attachd({"ingest": slow_reader.ingest})).sign_in()
    ui.expect_errors("status of 500")
    ui.page.route("**/collections/*/files", lambda route: route.fulfill(status=500), times=1)
    ui.go("Collections")
    full_speed = ui.slow_uploads()
    files = [
        {"name": f"{n}.csv", "mimeType": "text/csv", "buffer": b"depot,%d\n" % n * 400_000}
        for n in range(3)
    ]
    ui.page.locator("#files").set_input_files(files)
    expect(ui.page.get_by_role("heading", level=1)).to_have_text("0.csv and 2 more")
    expect(ui.page.get_by_text("Uploading: 0 of 2 files")).to_be_visible()
    expect(ui.page.get_by_role("alert")).to_have_text("1 file could not be uploaded.")
    look(ui, "filling")
    ui.go("New conversation")
    full_speed()
    ui.page.go_back()
    ui.button("Try again").click()
    expect(counts(ui)).to_contain_text("3 still to be read")
    expect(ui.rows(ITEMS)).to_contain_text(["Waiting to be read"] * 3)
    slow_reader.release()
    expect(ui.rows(ITEMS)).to_contain_text(["Ready"] * 3)
    expect(ui.page.get_by_role("progressbar")).to_have_count(0)

    ui.slow_uploads()
    ui.page.locator("#files").set_input_files([{**it, "name": f"b{it['name']}"} for it in files])
    ui.button("Stop uploading").click()
    expect(ui.page.get_by_role("progressbar")).to_have_count(0)
    ui.page.reload()
    expect_all_read(ui, 3)


def test_filling_outlasts_an_outage(far_ui, proxy, folder):
    show(far_ui, make(far_ui.chat, "Leases", {}))
    expect(counts(far_ui)).to_contain_text("0 files")
    proxy.go_down()
    far_ui.drop(folder)
    expect(far_ui.offline).to_be_visible()
    proxy.mend()
    expect_all_read(far_ui, 4)


def test_a_full_quota_holds_back_the_rest(visit, start_attachd, tmp_path):
    ui = visit(start_attachd({"storage": {"quota_bytes": 100_000}})).sign_in()
    ui.expect_errors("status of 413")
    for number in range(30):
        (tmp_path / f"{number}.txt").write_text(f"Entry {number}. " * 12_000)
    ui.go("Collections")
    expect(ui.button("Choose files")).to_be_visible()
    methods = []
    ui.page.on("request", lambda request: methods.append(request.method))
    ui.drop(tmp_path)
    expect(ui.page.get_by_role("alert")).to_have_text("30 files could not be uploaded.")
    expect(ui.page.get_by_text(".txt: Your storage quota is full.")).to_have_count(20)
    expect(ui.page.get_by_text("And 10 more.")).to_be_visible()
    assert methods.count("POST") < 5


def test_a_reader_can_search_and_ask_until_it_is_taken_away(ui, visit, model):
    bob = visit(ui.server).sign_in("bob")
    bob.expect_errors("status of 404")
    leases = make(ui.chat, "Leases", {"lease.pdf": LEASE})
    show(ui, leases)
    expect_all_read(ui, 1)
    ui.button("Share").click()
    ui.page.get_by_label("People I name").check()
    expect(ui.page.get_by_label("Anyone who is signed in")).to_be_hidden()
    ui.page.get_by_label("Names, handles or DIDs").fill("bob")
    ui.button("Save").click()
    expect(ui.page.get_by_text("Saved.")).to_be_visible()
    look(ui, "share-collection")

    bob.page.goto(ui.page.get_by_label("Link", exact=True).input_value())
    expect(bob.page.get_by_text("Shared by alice. You can only read it.")).to_be_visible()
    expect(bob.rows(ITEMS)).to_have_count(1)
    for name in ("Add files", "Delete collection", "Rename", "Share", "Remove lease.pdf"):
        expect(bob.button(name)).to_be_hidden()
    search(bob, "rent")
    bob.rows("Passages").first.get_by_role("button").click()
    expect(bob.page_text).to_contain_text("48,213")
    bob.button("Ask about it").click()
    model.script("It is 48,213 [lease.pdf, p. 2].")
    bob.ask("What is the rent?")
    bob.reply.get_by_role("link").click()
    expect(bob.pane.locator("mark")).to_contain_text("48,213")

    ui.page.get_by_label("Only me").check()
    expect(ui.page.get_by_text("Saved.")).to_be_visible()
    bob.reply.get_by_role("link").click()
    expect(bob.pane).to_contain_text("no longer shared with you")
    bob.ask("And now?")
    expect(bob.reply).to_contain_text("is no longer shared. Its files were left out.")
    show(bob, leases)
    expect(bob.page.get_by_role("alert")).to_contain_text("is not shared with you")


def test_a_user_who_can_have_none_is_told_why(ui):
    """The refusal is a stand-in for that which a user of a PDS gets."""
    ui.expect_errors("status of 403")
    refusal = {"error": "Forbidden", "message": "Your files are on your PDS."}
    ui.page.route("**/api/collections", lambda route: route.fulfill(status=403, json=refusal))
    ui.go("Collections")
    expect(ui.page.get_by_role("alert")).to_have_text("Your files are on your PDS.")
    expect(ui.button("Choose files")).to_be_hidden()


def test_of_5000_files_the_page_loads_only_what_it_shows(ui, tmp_path):
    for number in range(5000):
        (tmp_path / f"{number}.txt").write_text("The same words, which are read only once.")
    adding = ui.server.command("collection", "add", "Large", tmp_path, "--user", "alice")
    large = run(adding, ui.server.env, timeout=600).split()[-1]
    sizes = ui.watch()
    show(ui, large)
    rows = ui.rows(ITEMS)
    expect(counts(ui)).to_contain_text("5,000 files")
    expect(rows).to_have_count(50)
    first = rows.first.locator(".name").inner_text()
    ui.button("Next files").click()
    expect(ui.page.get_by_text("51\u2013100")).to_be_visible()
    expect(rows).to_have_count(50)
    expect(rows.first.locator(".name")).not_to_have_text(first)
    ui.button("Previous files").click()
    expect(rows.first.locator(".name")).to_have_text(first)
    ui.page.get_by_label("Filter by name").fill("4999")
    expect(rows.locator(".name")).to_have_text(["4999.txt"])
    assert max(sizes()) < 20_000
    assert ui.page.locator("*").count() < 1000
