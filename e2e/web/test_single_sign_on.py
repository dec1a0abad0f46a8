"""Signing in at a company's provider, which is the npm package `oidc-provider`."""

import base64
import hashlib
import json
import os
from urllib.parse import parse_qs, urlencode, urlsplit

import pytest
from playwright.sync_api import expect

from harness.chat import ChatClient
from harness.process import Service, clean_env, free_port
from web.looks import look

SECRET = "a secret: 100% made up"
VERIFIER = "v" * 43


@pytest.fixture
def issuer():
    return f"http://127.0.0.1:{free_port()}"


@pytest.fixture
def server(start_attachd, model, issuer, tmp_path):
    """Its page is the provider's client `attachd`, and it takes the JWTs of the client `app`."""
    oidc = {"issuer": issuer, "client_id": "attachd", "client_secret_env": "OIDC_SECRET"}
    config = {
        "models": [model.config()],
        "oidc": {**oidc, "allow": ["*@example.com"]},
        "jwt": {"issuer": issuer, "audience": "app"},
    }
    attachd = start_attachd(config, {"OIDC_SECRET": SECRET})
    callback = f"{attachd.url}/auth/oidc/callback"
    clients = [
        {"client_id": "attachd", "client_secret": SECRET, "redirect_uris": [callback]},
        {"client_id": "app", "token_endpoint_auth_method": "none", "redirect_uris": [issuer]},
    ]
    program = [os.environ["E2E_OIDC_NODE"], os.environ["E2E_OIDC_PROVIDER"]]
    provider = Service(
        [*program, str(urlsplit(issuer).port), json.dumps(clients)],
        clean_env(tmp_path),
        tmp_path / "provider.log",
        f"{issuer}/.well-known/openid-configuration",
    )
    provider.start()
    yield attachd
    provider.stop()
    print(provider.log())


def enter(ui, address):
    ui.page.get_by_label("Address").fill(address)
    ui.button("Enter").click()


def begin(ui):
    ui.page.goto(ui.server.url)
    ui.go("Continue with single sign-on")


def sent_on(ui, url):
    """Where an address redirects this browser to."""
    return ui.page.request.get(url, max_redirects=0).headers["location"]


def jwt_for_app(ui, issuer):
    """What another app gets for the person who is signed in at the provider."""
    challenge = base64.urlsafe_b64encode(hashlib.sha256(VERIFIER.encode()).digest()).rstrip(b"=")
    client = {"client_id": "app", "redirect_uri": issuer}
    pkce = {"code_challenge": challenge, "code_challenge_method": "S256"}
    asked = urlencode({**client, **pkce, "response_type": "code", "scope": "openid"})
    [code] = parse_qs(urlsplit(sent_on(ui, f"{issuer}/auth?{asked}")).query)["code"]
    form = {**client, "grant_type": "authorization_code", "code": code, "code_verifier": VERIFIER}
    return ui.page.request.post(f"{issuer}/token", form=form).json()["id_token"]


def expect_refusal(ui, words):
    expect(ui.page.get_by_role("alert")).to_contain_text(words)
    assert ui.page.request.get(f"{ui.server.url}/api/me").status == 401


def test_a_person_signs_in_by_name_and_is_the_user_of_the_issuers_jwt(visit, server, issuer):
    ui = visit(server)
    ui.page.goto(server.url)
    expect(ui.page.get_by_role("link", name="Continue with single sign-on")).to_be_focused()
    look(ui, "single-sign-on")
    ui.page.keyboard.press("Enter")
    enter(ui, "ada@example.com")
    expect(ui.page.get_by_role("navigation")).to_contain_text("Ada Øster")
    assert ui.page.url == server.url + "/"
    ui.ask("From the page")

    app = ChatClient(server.url, jwt_for_app(ui, issuer))
    [conversation] = app.call("GET", "/api/conversations")["conversations"]
    assert conversation["title"] == "From the page"
    ui.button("Sign out").click()
    expect(ui.page.get_by_label("Token")).to_be_visible()


@pytest.mark.parametrize("field", ["state", "nonce"])
def test_an_answer_to_another_request_signs_nobody_in(visit, server, field):
    ui = visit(server)
    ui.expect_errors("status of 400")
    asked = urlsplit(sent_on(ui, f"{server.url}/auth/oidc/login"))
    fields = {**parse_qs(asked.query), field: ["of-another-request"]}
    ui.page.goto(asked._replace(query=urlencode(fields, doseq=True)).geturl())
    enter(ui, "ada@example.com")
    expect_refusal(ui, "was not begun in this browser")

    ui.go("Back to attachd")
    ui.go("Continue with single sign-on")
    expect(ui.text).to_be_visible()


def test_only_those_on_the_list_who_agree_get_in(visit, server):
    for address in ("eve@example.org", "unverified@example.com"):
        ui = visit(server)
        ui.expect_errors("status of 403")
        begin(ui)
        enter(ui, address)
        expect_refusal(ui, "not among those that may sign in")
    ui = visit(server)
    ui.expect_errors("status of 403")
    begin(ui)
    ui.button("Refuse").click()
    expect_refusal(ui, "Access was not granted")
