"""The requests that a browser makes during a sign-in, without a browser.

The PDS's consent page talks to an API that is internal to it, which is why its version is pinned.
"""

import json
from base64 import urlsafe_b64decode
from collections import defaultdict
from collections.abc import Mapping
from http.cookies import SimpleCookie
from urllib.parse import urlencode, urlsplit

from harness import ChatClient, Json, Response, request

from .pds import Account

NAVIGATION = {"Sec-Fetch-Site": "none", "Sec-Fetch-Mode": "navigate", "Sec-Fetch-Dest": "document"}


class Browser:
    """A visitor of the attachd at `url`. It keeps cookies, and follows no redirect by itself."""

    def __init__(self, url: str) -> None:
        self.url = url
        self._jars: dict[str, dict[str, str]] = defaultdict(dict)

    @property
    def session(self) -> str | None:
        return self._jar(self.url).get("attachd_session")

    def visit(self, url: str) -> Response:
        return self._send("GET", url, None, {"Accept": "text/html", **NAVIGATION})

    def login(self, name: str) -> Response:
        return self.visit(f"{self.url}/auth/atproto/login?{urlencode({'handle': name})}")

    def authorize(self, account: Account, name: str | None = None, consent: bool = True) -> str:
        """Goes from attachd through the PDS's pages, and returns the callback's URL."""
        redirect = self.login(name or account.handle)
        assert redirect.status == 303, redirect
        page = redirect.headers["Location"]
        shown = self.visit(page)
        assert shown.status == 200, shown
        credentials = {"username": account.handle, "password": account.password}
        self._submit(page, "sign-in", {"locale": "en", "remember": True, **credentials})
        action, body = ("consent", {"did": account.did}) if consent else ("reject", {})
        onward = self._submit(page, action, body)["url"]
        back = self._send("GET", onward, None, {**NAVIGATION, **_from_page(page, "navigate")})
        assert back.status == 303, back
        return back.headers["Location"]

    def sign_in(self, account: Account, name: str | None = None) -> ChatClient:
        """Runs the whole flow, and returns a client with the session's token."""
        landing = self.visit(self.authorize(account, name))
        assert (landing.status, landing.headers["Location"]) == (303, "/"), landing
        assert self.session
        return ChatClient(self.url, self.session)

    def revoke(self, pds_url: str, account: Account, access_token: str) -> None:
        """Ends an app's session from the PDS's account page, where this browser is signed in."""
        page = f"{pds_url}/account"
        assert self.visit(page).status == 200
        claims = json.loads(urlsafe_b64decode(access_token.split(".")[1] + "=="))
        self._submit(page, "revoke-oauth-session", {"did": account.did, "tokenId": claims["jti"]})

    def _submit(self, page: str, action: str, body: Json) -> Json:
        origin = f"http://{urlsplit(page).netloc}"
        headers = {"Content-Type": "application/json", "Origin": origin}
        headers |= {"X-CSRF-Token": self._jar(page)["csrf-token"]}
        headers |= _from_page(page, "same-origin")
        url = f"{origin}/@atproto/oauth-provider/~api/{action}"
        answer = self._send("POST", url, json.dumps(body).encode(), headers)
        assert answer.status == 200, answer
        return dict(answer.json())

    def _jar(self, url: str) -> dict[str, str]:
        return self._jars[urlsplit(url).netloc]

    def _send(
        self, method: str, url: str, body: bytes | None, headers: Mapping[str, str]
    ) -> Response:
        jar = self._jar(url)
        cookies = "; ".join(f"{name}={value}" for name, value in jar.items() if value)
        answer = request(method, url, body, {**headers, "Cookie": cookies})
        for line in answer.headers.get_all("Set-Cookie", []):
            jar |= {name: morsel.value for name, morsel in SimpleCookie(line).items()}
        return answer


def _from_page(page: str, mode: str) -> dict[str, str]:
    return {"Referer": page, "Sec-Fetch-Site": "same-origin", "Sec-Fetch-Mode": mode}
