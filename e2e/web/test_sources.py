"""From a figure or a citation to its place in the file, and from a part of a file to all of it."""

import threading

import pytest
from playwright.sync_api import expect

from harness import ToolCall, make_pdf
from harness.sandbox import python_call
from web.documents import make_docx, make_ods, run, zipped
from web.looks import look

EDGES = """spot => {
    const [it, page] = [spot, spot.parentElement.querySelector("img")]
        .map(element => element.getBoundingClientRect());
    const x = edge => (edge - page.left) / page.width, y = edge => (edge - page.top) / page.height;
    return [x(it.left), y(it.top), x(it.right), y(it.bottom)];
}"""


def search(ui, words):
    ui.page.get_by_label("Search this file").fill(words)
    ui.page.keyboard.press("Enter")


def test_figures_are_marked_and_summed_up_and_open_their_box(ui, model):
    model.script(
        "🙂 Revenue was **48,213** [r.pdf, p. 2], and costs were 31,007 [r.pdf, p. 1].\n\n"
        '- It says "the southern *warehouse* was closed" [r.pdf, p. 2].\n\n'
        "| Item | Amount |\n|---|---|\n| Tax | $9,876k |"
    )
    lines = ["Filler."] * 44 + ["Revenue was 48,213.", "Costs were 31,007."]
    page = "\n".join(["The southern warehouse was closed.", *lines])
    ui.attach("r.pdf", make_pdf("Cover.", page))
    ui.ask("How was the year?")

    marks = ui.reply.locator(".claim")
    expect(marks.first).to_have_text("48,213")
    expect(marks.nth(1)).to_have_text("31,007 (found elsewhere)")
    expect(marks.last).to_have_text("$9,876k (not found)")
    quoted = "".join(ui.reply.locator("li .claim.found").all_text_contents())
    assert quoted.strip('"') == "the southern warehouse was closed"
    expect(ui.reply.locator(".checked")).to_have_text(
        "3 figures and 1 quotation: 2 found in the files, 1 found elsewhere, 1 not found (9,876)"
    )

    box = list(ui.chat.messages(ui.skey).values())[-1]["checks"][0]["box"]
    spot = ui.pane.get_by_role("img", name="The place on the page")
    ui.reply.get_by_role("button", name="48,213").press("Enter")
    expect(spot).to_be_in_viewport(ratio=1)
    assert spot.evaluate(EDGES) == pytest.approx(box, abs=0.003)
    width = ui.pane.get_by_alt_text("Page 2").bounding_box()["width"]
    for _ in range(2):
        ui.button("Zoom in").click()
    assert ui.pane.get_by_alt_text("Page 2").bounding_box()["width"] > 1.9 * width
    expect(spot).to_be_in_viewport()
    assert spot.evaluate(EDGES) == pytest.approx(box, abs=0.003)
    ui.reply.get_by_role("button", name="31,007").click()
    expect(ui.pane.locator("h3")).to_have_text("Page 2")
    expect(ui.pane.locator("mark")).to_contain_text("31,007")


def test_a_cited_cell_is_in_view_under_its_header_and_every_hit_is_reached(ui, model):
    header = ["", "Order", "Depot", *(f"Month {letter}" for letter in "ABCDEFGHIJKL")]
    rows = [
        ["", f"O-{n}", "Leith" if n <= 729 else "Oban", *(str(100 * n + m) for m in range(12))]
        for n in range(2, 3001)
    ]
    book = make_ods(Intro=[["Read me"]], Costs=[header, *rows])
    model.script("See [b.ods, Costs!N2500] and [b.ods, sheet Costs].")
    ui.attach("b.ods", book)
    ui.ask("Where?")

    ui.reply.get_by_role("link", name="Costs!N2500").click()
    expect(ui.pane.locator("h3")).to_have_text("Sheet Costs")
    expect(ui.pane.locator("mark")).to_have_text("250010")
    expect(ui.pane.locator("mark")).to_be_in_viewport(ratio=1)
    expect(ui.pane.locator("th")).to_have_text(header[1:])
    expect(ui.pane.get_by_role("columnheader", name="Month K")).to_be_in_viewport()
    assert ui.pane.locator("tr").count() < 400
    look(ui, "cell")
    ui.button("Show earlier lines").click()
    expect(ui.pane.locator("td").first).to_have_text("O-2280")
    expect(ui.pane.locator("table")).to_have_count(1)

    ui.reply.get_by_role("link", name="sheet Costs").click()
    expect(ui.pane.locator("td").first).to_have_text("O-2")
    shown = ui.pane.locator("tbody tr").count()
    ui.button("Show more of this page").click()
    expect(ui.pane.locator("tbody tr").nth(shown)).to_contain_text(f"O-{shown + 2}Leith")

    search(ui, "leith")
    hits = ui.pane.locator("#pane-found li")
    for listed in range(100, 728, 100):
        expect(ui.pane).to_contain_text(f"728 found, of which the first {listed} are listed")
        ui.button("List more").click()
    expect(hits).to_have_count(728)
    hits.last.get_by_role("button").click()
    expect(ui.pane.locator("tr:has(mark) td").first).to_have_text("O-729")
    expect(ui.pane.locator("mark")).to_have_text("Leith")
    expect(ui.pane.locator("th")).to_have_text(header[1:])


def test_a_cited_clause_is_in_view_and_hidden_words_are_told(ui, model):
    filler = " The parties shall act in good faith and keep each other informed." * 40
    clauses = [run(f"{n}. The fee is {1000 + 7 * n} euros.{filler}") for n in range(1, 41)]
    first = run("The Company\u2019s price is firm. ") + run("Ask for more.", "<w:vanish/>")
    model.script("The fee is 1259 euros [c.docx, clause 37], not [c.docx, clause 99].")
    ui.attach("c.docx", make_docx(first, run("[Hidden: typed] 2*3*4"), *clauses))
    ui.ask("What fee?")

    expect(ui.reply).to_contain_text("c.docx, clause 99 (no such place)")
    for source in (ui.reply.get_by_role("link"), ui.reply.get_by_role("button", name="1259")):
        source.click()
        expect(ui.pane.locator("mark")).to_contain_text("37. The fee is 1259 euros.")
        expect(ui.pane.locator("mark")).to_be_in_viewport()
    search(ui, "Company's")
    ui.pane.locator("#pane-found li").get_by_role("button").click()
    expect(ui.pane.locator(".hidden-text")).to_have_text(["Ask for more. (hidden in the file)"])
    expect(ui.pane).to_contain_text("[Hidden: typed] 2*3*4")


def test_source_code_is_shown_as_it_is(ui):
    code = "# Totals\n- 5 *kept* **so**\n\n    return a*2*k"
    ui.attach("a.py", code.encode())
    ui.attach("b.zip", zipped({"c.log": code}))
    ui.ask("Read them.")
    ui.button("What the model sees").first.click()
    expect(ui.page_text.locator("pre")).to_have_js_property("textContent", code)
    ui.button("What the model sees").last.click()
    expect(ui.pane.get_by_role("columnheader", name="Path")).to_be_visible()
    ui.button("Next page").click()
    expect(ui.page_text.locator("pre")).to_have_js_property("textContent", code)


def test_what_ocr_doubted_is_told(ui):
    """The page's text is a stand-in, since no scan makes OCR doubt for certain."""
    ui.attach("a.docx", make_docx(run("Words.")))
    ui.ask("Read it.")
    spans = [{"start": 8, "end": 13, "styles": ["doubtful"]}]
    block = {"kind": "paragraph", "line": 1, "text": "🙂 Total 1,2O5 due", "spans": spans}
    page = {"text": "", "blocks": [block], "pictures": []}
    ui.page.route("**/reading?page=*", lambda route: route.fulfill(json=page))
    ui.button("What the model sees").click()
    expect(ui.page_text).to_have_text("🙂 Total 1,2O5 (OCR is unsure) due")


def test_a_member_has_its_own_pages_and_a_place_that_is_not_known_is_not_green(ui, model):
    model.script("[b.zip/d.pdf, p. 2] [a.pdf, S. 999] [a.pdf, 第999页] [a.pdf, the middle]")
    ui.attach("a.pdf", make_pdf("One."))
    ui.attach("b.zip", zipped({"a.txt": "Words.", "d.pdf": make_pdf("First.", "Second.")}))
    ui.ask("Where?")
    expect(ui.reply.locator(".citation")).to_have_text(
        [
            "b.zip/d.pdf, p. 2",
            "a.pdf, S. 999 (no such page)",
            "a.pdf, 第999页 (no such page)",
            "a.pdf, the middle (place not checked)",
        ]
    )
    ui.reply.get_by_role("link").first.click()
    expect(ui.pane.locator("h3")).to_have_text("Page 2 · d.pdf")
    expect(ui.page_text).to_have_text("Second.")

    cids = {file["name"]: file["cid"] for file in ui.chat.call("GET", "/api/files")["files"]}
    ui.chat.call("DELETE", f"/api/files/{cids['b.zip']}")
    ui.expect_errors("status of 404")
    ui.reply.get_by_role("link").first.click()
    expect(ui.pane).to_contain_text("This file has been deleted")
    ui.page.reload()
    expect(ui.reply.locator(".citation").first).to_have_text("b.zip/d.pdf, p. 2 (no such file)")


def test_a_link_to_what_code_made_is_a_download(ui, model):
    links = "[Download side.csv](side.csv) [side.csv](sandbox:/mnt/data/side.csv)"
    model.script(python_call("open('side.csv', 'w').write('a,b')"), links)
    ui.ask("Make it.")
    expect(ui.reply.locator(".markdown")).to_have_text("Download side.csv side.csv")
    for link in ui.reply.locator(".markdown a").all():
        assert ui.download(link) == ("side.csv", b"a,b")


def test_back_closes_the_pane_on_a_phone(visit, server):
    ui = visit(server, viewport={"width": 375, "height": 700}).sign_in()
    ui.attach("a.txt", b"Inside.")
    ui.ask("Read it.")
    address = ui.page.url
    ui.button("What the model sees").click()
    expect(ui.page_text).to_have_text("Inside.")
    ui.page.go_back()
    expect(ui.pane).to_be_hidden()
    assert ui.page.url == address
    expect(ui.reply).to_be_visible()


def test_a_part_that_was_read_is_told_and_all_is_read_on_request(visit, start_attachd, model):
    ui = visit(start_attachd({"models": [model.config(context_tokens=4096)]})).sign_in()
    for file in range(6):
        ui.attach(f"{file}.txt", "".join(f"Entry {file}-{n} holds.\n" for n in range(400)).encode())
    ui.ask("Anything odd?")
    expect(ui.question).to_contain_text("6 files")
    assert ui.question.bounding_box()["height"] < 120
    [notice] = list(ui.chat.messages(ui.skey).values())[-1]["notices"]
    expect(ui.reply.locator(".note")).to_contain_text([f"about {notice['percent']}%"])

    go_on = threading.Event()
    model.script("NOTHING", "NOTHING", *[lambda _: go_on.wait(60) and "NOTHING"] * 4)
    cost = int(float(f"{notice['tokens']:.2g}"))
    ui.button(f"Read all of it (about {cost:,} tokens)").click()
    expect(ui.reply.locator(".note")).to_contain_text(["Reading the files: 2 of"])
    expect(ui.reply.get_by_role("progressbar")).to_have_count(1)
    go_on.set()
    ui.finish()
    expect(ui.reply).to_contain_text("The model read 100% of the text")
    expect(ui.reply.get_by_role("progressbar").or_(ui.reply.get_by_text("Read all"))).to_be_hidden()
    ui.question.get_by_text("6 files").click()
    expect(ui.button("What the model sees")).to_have_count(6)


def test_a_page_that_an_earlier_reply_read_counts_as_given(visit, start_attachd, model):
    ui = visit(start_attachd({"models": [model.config(context_tokens=16_000)]})).sign_in()
    model.script(ToolCall("read_file", {"name": "a.pdf", "page": 70, "last_page": 70}), "Read.")
    ui.attach("a.pdf", make_pdf(*(f"Entry {n} is in order.\n" * 40 for n in range(100))))
    ui.ask("What is on page 3?")
    ui.ask("And on page 4?")
    ui.reply.get_by_role("button", name="a.pdf").click()
    ui.pane.get_by_role("spinbutton").fill("70")
    ui.page.keyboard.press("Enter")
    expect(ui.page_text).to_contain_text("Entry 69")
    expect(ui.pane).to_contain_text("Some are from this page.")


def test_a_page_is_drawn_from_its_blocks(ui):
    page = """<h1>Fares</h1><ol start="4"><li>Adults<ul><li>with a <b>dog</b></li></ul></li></ol>
    <table><tr><th rowspan="2">Route</th><th colspan="2">Fare</th></tr>
    <tr><th>Single</th><th>Return</th></tr>
    <tr><td rowspan="2">North | South</td><td>12</td><td>20</td></tr>
    <tr><td>14</td><td>22</td></tr></table>
    <blockquote>No refunds &lt;i&gt;ever&lt;/i&gt;.</blockquote><pre>a  =  1</pre>"""
    ui.attach("fares.html", page.encode(), "text/html")
    ui.button("Open fares.html").click()
    text = ui.page_text
    expect(text.get_by_role("heading")).to_have_text("Fares")
    expect(text.get_by_role("listitem")).to_have_text(["4. Adults", "with a dog"])
    expect(text.locator("strong")).to_have_text("dog")
    expect(text.locator("thead th")).to_have_text(["Route", "Fare", "Single", "Return"])
    expect(text.locator("[colspan='2']")).to_have_text("Fare")
    expect(text.locator("[rowspan='2']")).to_have_text(["Route", "North | South"])
    expect(text.locator("td")).to_have_text(["North | South", "12", "20", "14", "22"])
    expect(text.locator(".quoted")).to_have_text("No refunds <i>ever</i>.")
    assert text.locator("pre").text_content().rstrip() == "a  =  1"
    look(ui, "blocks")


def test_of_200000_rows_the_page_loads_only_what_it_shows(ui, model):
    rows = [[f"O-{n}", "Leith", str(7 * n)] for n in range(2, 200_001)]
    book = ui.chat.upload("b.ods", make_ods(Costs=[["Order", "Depot", "Amount"], *rows]))
    model.script("See [b.ods, Costs!C187654].")
    skey = ui.chat.ask(book["part"], "Where?").skey
    ui.page.goto(f"{ui.server.url}/#/c/{skey}")
    sizes = ui.watch()
    ui.reply.get_by_role("link").click()
    expect(ui.pane.locator("mark")).to_have_text(str(7 * 187_654))
    expect(ui.pane.locator("mark")).to_be_in_viewport(ratio=1)
    expect(ui.pane.get_by_role("columnheader", name="Amount")).to_be_in_viewport(ratio=1)
    search(ui, "Leith")
    expect(ui.pane).to_contain_text("199,999 found")
    assert ui.pane.locator("tr").count() < 1000
    assert sum(sizes()) < 400_000


def test_a_scan_within_an_archive_has_the_warning_of_ocr(ui, scan):
    ui.attach("b.zip", zipped({"scan.pdf": scan}))
    ui.button("Open b.zip").click()
    ui.button("Next page").click()
    expect(ui.page_text).to_contain_text("harbour")
    expect(ui.pane).to_contain_text("This text came from OCR")


def test_odd_names_many_citations_and_other_ways_to_name_a_page_are_checked(ui, model):
    absent = ["Seite 999", "pág. 999", "\u0441. 999", "ص 999", "pg. 999", "999", "p. F-99"]
    wrong = " ".join(f"[a.pdf, {place}]" for place in absent)
    model.script(f"[x;y.pdf, p. 1] {wrong} [a.pdf, p. 1; p. 999]" + " [a.pdf, p. 1]" * 250)
    ui.attach("a.pdf", make_pdf("One."))
    ui.attach("x;y.pdf", make_pdf("Another."))
    ui.ask("Where?")
    green = ui.reply.locator(".citation:not(.broken, .doubted)")
    expect(green).to_have_text(["x;y.pdf, p. 1", *["a.pdf, p. 1"] * 251])
    expect(ui.reply.locator(".citation.broken, .citation.doubted")).to_have_count(len(absent) + 1)


def test_a_search_finds_a_figure_as_it_is_written_and_a_phrase_over_a_lines_end(ui):
    ui.attach("a.txt", b"The total of 48213 was\npaid in March.")
    ui.button("Open a.txt").click()
    for words in ("48,213", "was paid"):
        search(ui, words)
        ui.pane.locator("#pane-found li").get_by_role("button").click()
        expect(ui.pane.locator("mark")).to_have_text("The total of 48213 was")
