"""Checking an answer: citations, the document pane, what the model got, and how replies look."""

import io

from PIL import Image
from playwright.sync_api import expect

from harness import make_pdf, make_png
from harness.sandbox import python_call
from web.documents import make_ods, zipped

SVG = '<svg xmlns="http://www.w3.org/2000/svg" width="20" height="10"><circle r="9"/></svg>'


def test_a_citation_opens_its_page_with_the_passage_marked(ui, model):
    model.script("🙂 Costs fell by 7.5 percent [Q3 [final].pdf, p. 2].")
    ui.attach("Q3 [final].pdf", make_pdf("One.", "Staff grew.\n\nCosts fell by 7.5 percent."))
    ui.ask("Costs?")
    ui.reply.get_by_role("link", name="Q3 [final].pdf, p. 2").click()

    expect(ui.pane.locator("mark")).to_have_text("Costs fell by 7.5 percent.")
    expect(ui.pane.get_by_alt_text("Page 2")).not_to_have_js_property("naturalWidth", 0)
    expect(ui.text).to_be_editable()
    ui.button("Previous page").click()
    expect(ui.pane.locator("h3, .page-text")).to_have_text(["Page 1", "One."])
    ui.page.get_by_label("Search this file").fill("staff")
    ui.page.keyboard.press("Enter")
    ui.pane.get_by_role("button", name="Page 2: Staff grew.").click()
    expect(ui.pane.locator("mark")).to_have_text("Staff grew.")
    ui.page.go_back()
    expect(ui.pane).to_be_hidden()


def test_each_citation_leads_to_its_own_file_or_says_why_not(ui, model):
    model.script(
        "See [report.pdf, p. 1; report_1.pdf, p. 1], [report.pdf, p. 99], [other.pdf, p. 3]"
        " (sales 2023)."
    )
    for words in ("Apples.", "Pears."):
        ui.attach("report.pdf", make_pdf(words))
    ui.ask("Which?")

    links = ui.reply.get_by_role("link")
    expect(links).to_have_text(["report.pdf, p. 1", "report_1.pdf, p. 1"])
    expect(ui.reply).to_contain_text("report.pdf, p. 99 (no such page)")
    expect(ui.reply).to_contain_text("other.pdf, p. 3 (no such file)")
    for index, words in enumerate(["Apples.", "Pears."]):
        links.nth(index).click()
        expect(ui.page_text).to_have_text(words)


def test_a_reply_says_what_the_model_got(visit, start_attachd, model):
    ui = visit(start_attachd({"models": [model.config(context_tokens=4096)]})).sign_in()
    ui.attach("long.pdf", make_pdf(*(f"Entry {n} is in order.\n" * 30 for n in range(100))))
    ui.attach("note.txt", b"Short.")
    ui.ask("What is on page 3?")
    expect(ui.reply).to_contain_text("What the model got: 1 file whole, 1 file in part")
    expect(ui.reply).to_contain_text("long.pdf: passages from page")

    given = list(ui.chat.messages(ui.skey).values())[-1]["given"][0]["pages"]
    unseen = next(n for n in range(1, 101) if all(not r["first"] <= n <= r["last"] for r in given))
    ui.reply.get_by_role("button", name="long.pdf").click()
    ui.pane.get_by_role("spinbutton").fill(str(unseen))
    ui.page.keyboard.press("Enter")
    expect(ui.pane).to_contain_text("The model did not get this page")
    model.script("It is so [long.pdf, pp. 1-100].")
    ui.button("Try again").click()
    expect(ui.reply.get_by_role("link")).to_contain_text("not given to the model")


def test_the_pane_opens_an_archives_members_and_names_ocr(ui, scan):
    ui.attach("both.zip", zipped({"a.txt": "First member.", "docs/b.txt": "Second member."}))
    expect(ui.attach("scan.pdf", scan)).to_contain_text("Ready, by OCR")
    ui.ask("Read them.")

    ui.button("What the model sees").first.click()
    ui.pane.get_by_text("Files within it").click()
    ui.button("docs/b.txt").click()
    expect(ui.page_text).to_contain_text("Second member.")
    expect(ui.pane).not_to_contain_text("OCR")
    ui.button("What the model sees").last.click()
    expect(ui.pane).to_contain_text("The ferry leaves the harbour at seven.")
    expect(ui.pane).to_contain_text("This text came from OCR")


def test_a_sheet_has_its_name_and_a_card_tells_what_was_not_read(ui):
    ui.attach("book.ods", make_ods(Sales=[["North"]]))
    card = ui.attach("both.zip", zipped({"a.txt": "Words.", "torn.pdf": make_pdf("Half.")[:200]}))
    expect(card.get_by_role("note")).to_contain_text("torn.pdf")
    ui.ask("Read them.")
    ui.button("What the model sees").first.click()
    expect(ui.pane.locator("h3")).to_have_text("Sheet Sales")


def test_figures_stay_as_written_and_formulas_are_typeset(ui, model):
    figures = ["10~20% or 30~40%", "~5% (~$2M)", "2*3*4 = 24", "$5-$10, or $7 and $8", "2**3**4"]
    rest = [
        "*So* $x^2$ and \\(y_1\\)",
        "$$\n\\frac{a}{b}\n$$",
        "مرحبا بالعالم",
        "[Docs][d] <pause>",
    ]
    model.script("\n\n".join([*figures, *rest, "[d]: https://example.com/"]))
    ui.send("Go.")
    expect(ui.reply).to_contain_text("[Docs][d]")
    model.resume.set()
    ui.finish()

    assert ui.reply.locator("p").all_text_contents()[: len(figures)] == figures
    expect(ui.reply.locator("em")).to_have_text(["So"])
    expect(ui.reply.locator("math")).to_have_count(3)
    expect(ui.reply.get_by_text("مرحبا")).to_have_css("direction", "rtl")
    expect(ui.reply.get_by_role("link")).to_have_text("Docs")


def test_an_svg_chart_is_shown_and_a_stopped_call_says_so(ui, model):
    model.script(python_call(f"open('chart.svg', 'w').write({SVG!r})"))
    model.script(python_call("import time; time.sleep(60)"))
    ui.send("Draw.")
    expect(ui.reply.get_by_alt_text("chart.svg")).to_have_js_property("naturalWidth", 1120)
    expect(ui.reply.get_by_text("Running Python")).to_be_visible()
    ui.button("Stop").click()
    ui.finish()
    expect(ui.reply).not_to_contain_text("Running Python")


def test_a_file_that_cannot_be_used_offers_what_helps(visit, start_attachd, model, scan_image):
    ui = visit(start_attachd({"models": [model.config(vision=False)]})).sign_in()
    ui.expect_errors("status of 415")
    ui.attach("tool.bin", b"\x7fELF\x02\x01\x01" + bytes(200))
    ui.attach("sign.png", scan_image, "image/png")
    ui.button("Attach as a file for code").click()
    expect(ui.card("tool.bin")).to_contain_text("Ready, for code only")
    ui.button("Use its text").click()
    expect(ui.card("sign.png")).to_contain_text("Ready, by OCR")
    ui.ask("When?")
    assert "harbour" in model.prompt()


def test_a_cut_off_image_is_told_at_once(ui):
    ui.expect_errors("status of 422")
    jpeg = io.BytesIO()
    Image.effect_noise((300, 300), 60).save(jpeg, "JPEG")
    for name, data in [("a.jpg", jpeg.getvalue()), ("b.png", make_png(300, 300))]:
        expect(ui.attach(f"cut-{name}", data[: len(data) // 2])).to_contain_text("cut off")
        whole = ui.attach(f"whole-{name}", data)
        expect(whole).to_contain_text("Ready")
        expect(whole).not_to_contain_text("cut off")


def test_the_same_bytes_download_under_each_name(ui):
    for name in ("a.txt", "b.txt"):
        ui.attach(name, b"Same.")
    ui.ask("Compare.")
    for name in ("a.txt", "b.txt"):
        assert ui.download(ui.page.get_by_label(f"Download {name}")) == (name, b"Same.")
