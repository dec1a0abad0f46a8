"""Refreshes, as the PDS counts them. It revokes a session whose refresh token comes twice."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from atproto.browser import Browser

SIGN_IN = ("authorization_code", "ok")
REFRESH = ("refresh_token", "ok")


def upload(chat, number=0):
    body, headers = b"Note %d" % number, {"X-Filename": "note.txt", "Content-Type": "text/plain"}
    return chat.request("POST", "/api/attachments", body, headers)


def upload_together(chat, count):
    with ThreadPoolExecutor(count) as pool:
        return [answer.status for answer in pool.map(upload, [chat] * count, range(count))]


@pytest.fixture
def expiring_chat(pds, browser, account):
    """A spaces user whose every token is due for a refresh as soon as it is issued."""
    pds.edit_tokens(account, spaces=True, expires_in=1)
    return browser.sign_in(account)


def test_a_good_token_survives_a_restart_and_is_not_refreshed(verdicts, server, spaces_chat):
    assert upload(spaces_chat).status == 201
    server.restart()
    assert upload(spaces_chat, 1).status == 201
    assert verdicts() == [SIGN_IN]


def test_each_new_refresh_token_survives_a_crash(verdicts, server, expiring_chat):
    for number in range(3):
        assert upload(expiring_chat, number).status == 201
        server.kill()
        server.start()
    assert verdicts() == [SIGN_IN, REFRESH, REFRESH, REFRESH]


def test_uploads_that_come_together_share_one_refresh(verdicts, pds, account, expiring_chat):
    pds.edit_tokens(account, spaces=True)
    assert upload_together(expiring_chat, 24) == [201] * 24
    assert verdicts() == [SIGN_IN, REFRESH]


def test_refresh_upon_refresh_never_revokes_the_session(verdicts, expiring_chat):
    # Each upload's refresh can end the others' access token, and a call is repeated five times.
    for _ in range(8):
        assert upload_together(expiring_chat, 5) == [201] * 5
    assert set(verdicts()[1:]) == {REFRESH}
    assert len(verdicts()[1:]) >= 8


def test_a_revoked_session_asks_for_a_new_sign_in(verdicts, pds, browser, account, spaces_chat):
    browser.revoke(pds.url, account, pds.token_log()[-1]["access_token"])
    for _ in range(2):
        refusal = upload(spaces_chat)
        assert refusal.status == 401
        assert "Sign in again" in refusal.json()["message"]
    assert verdicts() == [SIGN_IN, ("refresh_token", "invalid_grant")]
    assert upload(Browser(browser.url).sign_in(account)).status == 201


def test_tokens_are_sealed_at_rest(pds, server, account, expiring_chat):
    assert upload(expiring_chat).status == 201
    files = [path for path in server.data_dir.rglob("*") if path.is_file()]
    kept = b"".join(path.read_bytes() for path in [*files, server.log_path])
    assert account.did.encode() in kept
    for issued in pds.token_log()[-2:]:
        assert issued["access_token"].encode() not in kept
        assert issued["refresh_token"].encode() not in kept
    assert (server.data_dir / "atproto.key").stat().st_mode & 0o077 == 0


def test_another_secret_ends_the_session(pds, server, account, spaces_chat):
    server.configure(pds.config(secret="s" * 32))
    server.restart()
    refusal = upload(spaces_chat)
    assert refusal.status == 401
    assert "Sign in again" in refusal.json()["message"]
    assert upload(Browser(server.url).sign_in(account)).status == 201
