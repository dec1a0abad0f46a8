"""The OAuth flow. Token responses are the PDS's own, except after `edit_tokens`."""

import re
from urllib.parse import parse_qs, urlsplit

import pytest

from atproto.browser import Browser
from harness import request
from harness.chat import NAMESPACE

SCOPE = (
    "atproto blob:*/*"
    f" space:{NAMESPACE}.conversation?manage=create&manage=update&manage=delete"
    f" space:{NAMESPACE}.conversation?authority=*&action=read"
    f" space:{NAMESPACE}.settings?manage=create"
)


def assert_error_page(response, status, words):
    assert (response.status, response.headers.get_content_type()) == (status, "text/html"), response
    assert words in response.body.decode()
    assert "attachd_session" not in str(response.headers)


@pytest.mark.parametrize("named_by", ["handle", "did"])
def test_without_the_space_scope_a_user_is_local_under_their_did(
    pds, server, browser, account, verdicts, named_by
):
    name = getattr(account, named_by)
    chat = browser.sign_in(account, name)

    assert verdicts() == [("authorization_code", "ok")]
    assert pds.token_log()[-1]["scope"] == "atproto blob:*/*"
    me = browser.visit(f"{server.url}/api/me").json()
    assert me == {"did": account.did, "name": name, "displayName": name, "storage": "local"}
    part = chat.upload("note.txt", b"The ferry leaves at nine.")["part"]
    assert "The ferry leaves at nine." in chat.ask("When?", part).text
    stored = server.data_dir / "blobs" / account.did / part["file"]["ref"]["$link"]
    assert stored.read_bytes() == b"The ferry leaves at nine."


def test_a_handle_and_its_did_are_one_user(server, browser, account):
    skey = browser.sign_in(account, f"@{account.handle.upper()}").new_conversation()
    again = Browser(server.url).sign_in(account, account.did)
    assert again.messages(skey) == {}
    assert server.cli("user", "list").count(account.did) == 1


def test_the_metadata_is_that_of_the_client_that_the_pds_is_told_of(pds, server, browser, account):
    target = browser.login(account.handle).headers["Location"]
    metadata = request("GET", f"{server.url}/oauth-client-metadata.json").json()

    assert target.startswith(f"{pds.url}/oauth/authorize?")
    assert parse_qs(urlsplit(target).query)["client_id"] == [metadata["client_id"]]
    assert metadata["redirect_uris"] == [f"{server.url}/auth/atproto/callback"]
    assert metadata["scope"] == SCOPE


def test_a_refused_consent_makes_no_user(server, browser, account, verdicts):
    callback = browser.authorize(account, consent=False)
    assert_error_page(browser.visit(callback), 403, "not granted")
    assert verdicts() == []
    assert account.did not in server.cli("user", "list")


def test_a_bad_code_is_an_error_page_and_the_next_try_works(server, browser, account, verdicts):
    callback = re.sub(r"code=cod-\w+", f"code=cod-{'0' * 64}", browser.authorize(account))
    assert_error_page(browser.visit(callback), 502, "invalid_grant")
    assert verdicts() == [("authorization_code", "invalid_grant")]
    assert account.did not in server.cli("user", "list")
    browser.sign_in(account)


def test_a_callback_counts_once_and_only_in_its_own_browser(server, browser, account, verdicts):
    callback = browser.authorize(account)
    assert_error_page(Browser(server.url).visit(callback), 400, "another browser")
    assert browser.visit(callback).status == 303
    assert_error_page(browser.visit(callback), 400, "expired")
    assert verdicts() == [("authorization_code", "ok")]


def test_a_sign_in_under_way_survives_a_restart(server, browser, account):
    callback = browser.authorize(account)
    server.restart()
    browser.visit(callback)
    assert browser.visit(f"{server.url}/api/me").json()["did"] == account.did


def test_unknown_accounts_are_error_pages(browser):
    assert_error_page(browser.login("nobody.test"), 400, "No account has the handle nobody.test")
    assert_error_page(browser.login(f"did:plc:{'a' * 24}"), 400, "No account has that DID")


def test_the_operator_limits_who_signs_in(pds, start_attachd):
    by_did, by_handle, other = (pds.add_account() for _ in range(3))
    server = start_attachd(pds.config(allow=[by_did.did, by_handle.handle, "*.example.test"]))
    for name in (by_did.did, by_did.handle, by_handle.did, by_handle.handle):
        assert Browser(server.url).login(name).status == 303
    for name in (other.did, other.handle):
        assert_error_page(Browser(server.url).login(name), 403, "not among those")

    server.configure(pds.config(allow=["*.test"]))
    server.restart()
    Browser(server.url).sign_in(other, other.did)


def test_a_pds_on_loopback_needs_allow_loopback(pds, start_attachd, account):
    server = start_attachd(pds.config(allow_loopback=False))
    assert_error_page(Browser(server.url).login(account.handle), 403, "public host")


def test_a_spaces_user_who_loses_the_scope_cannot_sign_in(pds, server, account, spaces_chat):
    assert spaces_chat.call("GET", "/api/me")["storage"] == "pds"
    pds.edit_tokens(account, spaces=False)
    browser = Browser(server.url)
    assert_error_page(browser.visit(browser.authorize(account)), 403, "did not grant")
