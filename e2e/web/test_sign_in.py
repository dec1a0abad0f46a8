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

    token.fill(f"{server.url}/?token={server.add_user('alice')}")
    token.press("Enter")
    expect(ui.text).to_be_focused()
    expect(ui.page.get_by_role("navigation")).to_contain_text("alice")
    expect(ui.page.get_by_role("heading", name="Connect a model")).to_be_hidden()

    cookies = ui.page.context.cookies()
    ui.button("Sign out").click()
    expect(token).to_be_visible()
    ui.page.context.add_cookies(cookies)
    refusal = ui.page.request.get(f"{server.url}/api/me")
    assert (refusal.status, refusal.json()["message"]) == (401, "The token is not valid.")


def test_an_ended_session_returns_to_the_form(ui):
    ui.expect_errors("status of 401")
    ui.page.wait_for_load_state("networkidle")
    ui.page.context.clear_cookies()
    ui.text.fill("Hello?")
    ui.text.press("Enter")
    expect(ui.page.get_by_label("Token")).to_be_focused()
    expect(ui.page.get_by_role("alert")).to_have_text("Your session has ended. Sign in again.")
    ui.page.get_by_label("Token").fill(ui.chat.token)
    ui.page.keyboard.press("Enter")
    expect(ui.text).to_be_focused()


def test_an_ended_pds_session_returns_to_the_form(ui):
    """The cookie is still good, and only the PDS refuses. Its refusal is a stand-in."""
    ui.expect_errors("status of 401")
    ui.page.route("**/api/conversations?*", lambda route: route.fulfill(status=401))
    ui.page.reload()
    expect(ui.page.get_by_role("alert")).to_have_text("Your session has ended. Sign in again.")
    expect(ui.text).to_be_hidden()


def test_a_bad_link_says_who_is_still_signed_in(ui):
    ui.page.goto(f"{ui.server.url}/?token=wrong")
    expect(ui.page.get_by_role("alert")).to_contain_text("still signed in as alice")
    assert ui.page.url == ui.server.url + "/"


def test_a_refused_handle_gets_a_page_that_leads_back(visit, atproto_server):
    ui = visit(atproto_server)
    ui.expect_errors("status of 400")
    ui.page.goto(ui.server.url)
    ui.page.get_by_label("handle or DID").fill("no handle")
    ui.button("Continue").click()

    expect(ui.page.get_by_role("heading")).to_have_text("Sign-in failed")
    expect(ui.page.get_by_role("alert")).to_contain_text("Give a handle")
    ui.page.get_by_role("link", name="Back to attachd").click()
    expect(ui.page.get_by_label("handle or DID")).to_be_visible()


def test_the_atproto_form_follows_a_redirect_to_another_origin(visit, atproto_server, neighbour):
    """The server's redirect is a stand-in."""
    ui, asked = visit(atproto_server), []

    def login(route):
        asked.append(parse_qs(urlsplit(route.request.url).query))
        route.fulfill(status=302, headers={"Location": f"{neighbour.url}/authorize"})

    ui.page.route("**/auth/atproto/login?*", login)
    ui.page.goto(ui.server.url)
    ui.page.get_by_label("handle or DID").fill(" @alice.test ")
    ui.page.keyboard.press("Enter")

    ui.page.wait_for_url(f"{neighbour.url}/authorize")
    assert asked == [{"handle": ["alice.test"]}]
