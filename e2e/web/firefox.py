"""Firefox, over WebDriver. Playwright drives only a Firefox that it has patched."""

import json
import os
from pathlib import Path
from typing import Any, Self

from harness import Json, Service, clean_env, free_port, request, wait_until

ELEMENT = "element-6066-11e4-a52e-4f735466cecf"
ENTER = "\ue007"
WAIT_MS = 30_000
QUIET = {
    "network.proxy.failover_direct": False,
    "network.proxy.allow_bypass": False,
    "network.dns.disablePrefetch": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "datareporting.healthreport.uploadEnabled": False,
    "toolkit.telemetry.enabled": False,
}


class Firefox:
    """One window inside a `with` block. Elements are named by CSS selectors, and waited for."""

    def __init__(self, home: Path, proxy: str) -> None:
        """Each request that is not for loopback goes to `proxy`, a host and port."""
        port = free_port()
        self._url = f"http://127.0.0.1:{port}"
        self._proxy = proxy
        self._driver = Service(
            [os.environ["E2E_GECKODRIVER"], f"--port={port}", "--websocket-port=0"],
            clean_env(home, {"MOZ_CRASHREPORTER_DISABLE": "1"}),
            home / "geckodriver.log",
            f"{self._url}/status",
        )

    def __enter__(self) -> Self:
        options = {"binary": os.environ["E2E_FIREFOX"], "args": ["-headless"], "prefs": QUIET}
        wanted = {
            "moz:firefoxOptions": options,
            "proxy": {"proxyType": "manual", "httpProxy": self._proxy, "sslProxy": self._proxy},
            "timeouts": {"implicit": WAIT_MS},
        }
        self._driver.start()
        try:
            session = self._post("/session", {"capabilities": {"alwaysMatch": wanted}})
        except BaseException:
            self._driver.kill()
            raise
        self._url += f"/session/{session['sessionId']}"
        return self

    def __exit__(self, *_: object) -> None:
        try:
            request("DELETE", self._url)
        finally:
            self._driver.stop()

    def open(self, url: str) -> None:
        self._post("/url", {"url": url})

    def reload(self) -> None:
        self._post("/refresh", {})

    def click(self, selector: str) -> None:
        self._post(f"{self._find(selector)}/click", {})

    def type(self, selector: str, keys: str) -> None:
        """For a file input, `keys` is a path."""
        self._post(f"{self._find(selector)}/value", {"text": keys})

    def expect(self, selector: str, words: str = "") -> None:
        """Waits until such an element is on the screen, with these words."""
        script = """return [...document.querySelectorAll(arguments[0])].some(it => {
            const {top, bottom, height} = it.getBoundingClientRect();
            const isOnScreen = height > 0 && bottom > 0 && top < innerHeight;
            return isOnScreen && it.textContent.includes(arguments[1]);
        })"""
        call = {"script": script, "args": [selector, words]}
        wait_until(lambda: self._post("/execute/sync", call), f"{selector} with {words!r}")

    def _find(self, selector: str) -> str:
        found = self._post("/element", {"using": "css selector", "value": selector})
        return f"/element/{found[ELEMENT]}"

    def _post(self, path: str, body: Json) -> Any:
        headers = {"Content-Type": "application/json"}
        response = request("POST", self._url + path, json.dumps(body).encode(), headers, 120)
        assert response.status == 200, response.body
        return response.json()["value"]
