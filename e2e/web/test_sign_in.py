"""Getting in and out."""

import re
from urllib.parse import parse_qs, urlsplit

from playwright.sync_api import expect


def test_the_printed_link_lands_on_a_ready_composer(visit, start_attachd):
    server = start_attachd()
    ui = visit(server)
    ui.page.goto(re.search(r"Sign in: (\S+)", server.log())[1])

    expect(ui.text).to_be_focused()
    assert ui.page.url == server.url + "/"
    [cookie] = ui.page.context.cookies()
    assert (cookie["httpOnly"], cookie["sameSite"]) == (True, "Lax")
    # With no model configured, the page says how to connect one.
    expect(ui.page.get_by_role("heading", name="Connect a model")).to_be_visible()
    expect(ui.page.get_by_text("OLLAMA_HOST")).to_be_visible()
    ui.attach("note.txt", b"The key is under the mat.")
    ui.ask("Where is it?")
    expect(ui.reply).to_contain_text("The key is under the mat.")


def test_the_token_form_and_signing_out(visit, server):
    ui = visit(server)
    ui.expect_errors("status of 401")
    token, alert = ui.page.get_by_label("Token"), ui.page.get_by_role("alert")
    ui.page.goto(f"{server.url}/?token=wrong")
    expect(alert).to_contain_text("That sign-in link is not valid")
    expect(ui.page.get_by_label("handle or DID")).to_be_hidden()
    token.fill("wrong")
    token.press("Enter")
    expect(alert).to_have_text("The token is not valid.")

    token.fill(server.add_user("alice"))
    token.press("Enter")
    expect(ui.text).to_be_focused()
    expect(ui.page.get_by_role("navigation")).to_contain_text("alice")
    expect(ui.page.get_by_role("heading", name="Connect a model")).to_be_hidden()

    cookies = ui.page.context.cookies()
    ui.button("Sign out").click()
    expect(token).to_be_visible()
    ui.page.context.add_cookies(cookies)
    assert ui.page.request.get(f"{server.url}/api/me").status == 401


def test_an_ended_session_returns_to_the_form(ui):
    ui.expect_errors("status of 401")
    ui.page.wait_for_load_state("networkidle")
    ui.page.context.clear_cookies()
    ui.text.fill("Hello?")
    ui.text.press("Enter")
    expect(ui.page.get_by_label("Token")).to_be_visible()


def test_the_atproto_form_follows_a_redirect_to_another_origin(visit, server, neighbour):
    """The server's two answers are stand-ins."""
    ui, asked = visit(server), []

    def login(route):
        asked.append(parse_qs(urlsplit(route.request.url).query))
        route.fulfill(status=302, headers={"Location": f"{neighbour.url}/authorize"})

    ui.page.route("**/api/session", lambda r: r.fulfill(json={"user": None, "atproto": True}))
    ui.page.route("**/auth/atproto/login?*", login)
    ui.page.goto(server.url)
    ui.page.get_by_label("handle or DID").fill(" @alice.test ")
    ui.page.keyboard.press("Enter")

    ui.page.wait_for_url(f"{neighbour.url}/authorize")
    assert asked == [{"handle": ["alice.test"]}]
