"""Files, names and replies stay data."""

import pytest
from playwright.sync_api import expect

from harness.sandbox import python_call

SCRIPT = "<script>document.title = 'ran'</script>"
SVG = f'<svg xmlns="http://www.w3.org/2000/svg"><text>Hello</text>{SCRIPT}</svg>'
HTML = f"<!doctype html><html><body><p>Hello</p>{SCRIPT}</body></html>"


def test_names_and_extracted_text_stay_text(ui):
    name, words = "<b>x</b>.txt", "Some <b>bold</b> words, and <img src=x>."
    card = ui.attach(name, words.encode())
    expect(card).to_contain_text("Ready")
    ui.ask("<b>Read</b> it.")
    ui.page.reload()

    expect(ui.question.get_by_role("link", name=name, exact=True)).to_have_text(name)
    expect(ui.conversations).to_have_text(["<b>Read</b> it."])
    ui.button("What the model sees").click()
    expect(ui.page_text).to_have_text(words)
    expect(ui.page.locator("b")).to_have_count(0)


def test_a_reply_runs_nothing_and_loads_nothing(ui, model, neighbour):
    markup = f'<img src="{neighbour.url}/tag.png" onerror="alert(1)">'
    model.script(
        f"{SCRIPT}\n\nSee {markup} ![logo]({neighbour.url}/logo.png)"
        " [one](javascript:alert(1)) [two](data:text/html,hi) [three](/api/me)"
    )
    ui.ask("Go.")

    expect(ui.reply).to_contain_text(SCRIPT)
    expect(ui.reply).to_contain_text(markup)
    expect(ui.reply.locator("img, script")).to_have_count(0)
    expect(ui.reply.get_by_role("link")).to_have_text(["Image: logo"])
    assert neighbour.paths == []


def test_the_policy_stops_inline_script_and_other_origins(ui, neighbour):
    ui.expect_errors("Content Security Policy", f"requested {neighbour.url}")
    attempt = """async url => {
        const script = document.createElement("script");
        script.textContent = "window.ran = true";
        document.body.append(script);
        await Object.assign(new Image(), {src: url}).decode().catch(() => {});
        await fetch(url, {mode: "no-cors"}).catch(() => {});
        return window.ran ?? false;
    }"""
    assert ui.page.evaluate(attempt, neighbour.url) is False
    assert neighbour.paths == []


@pytest.mark.parametrize(("name", "source"), [("page.html", HTML), ("drawing.svg", SVG)])
def test_html_and_svg_only_ever_download(ui, model, name, source):
    model.script(python_call(f"open('made-{name}', 'w').write({source + ' '!r})"), "Made.")
    ui.attach(name, source.encode())
    ui.ask("Copy it.")

    for message, shown in [(ui.question, name), (ui.reply, f"made-{name}")]:
        link = message.get_by_role("link", name=shown, exact=True)
        assert ui.download(link)[1].strip() == source.encode()
        for query in ("", "&type=text/html", "&type=image/svg%2Bxml"):
            with ui.page.expect_download():
                ui.page.evaluate("url => location.assign(url)", link.get_attribute("href") + query)
    expect(ui.page).to_have_title("Copy it. · attachd")


def test_another_origin_cannot_write_with_the_cookie(ui, neighbour):
    # Another port is the same site, so SameSite does not keep the cookie back.
    tab = ui.page.context.new_page()
    tab.goto(neighbour.url)
    post = """url => {
        const form = Object.assign(document.createElement("form"), {method: "post", action: url});
        document.body.appendChild(form).submit();
    }"""
    url = f"{ui.server.url}/api/conversations"
    with tab.expect_response(url) as answer:
        tab.evaluate(post, url)

    assert answer.value.status == 403
    assert "another origin" in answer.value.json()["message"]
    assert ui.chat.call("GET", "/api/conversations")["conversations"] == []
