"""A real Chromium on the web UI. Any console error or request to another origin fails its test."""

import io
import os
import re
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest
from PIL import Image, ImageDraw, ImageFont
from playwright.sync_api import expect, sync_playwright

from harness import ScriptedModel
from harness.sandbox import sandbox_config
from web.proxy import FaultyProxy

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]

expect.set_options(timeout=30_000)


class PausingModel(ScriptedModel):
    """At the word `<pause>` in a reply, waits until `resume` is set."""

    def __init__(self):
        super().__init__()
        self.resume = threading.Event()

    def _words(self, reply):
        for delta in super()._words(reply):
            if delta["content"].strip() == "<pause>":
                self.resume.wait()
            else:
                yield delta


class Ui:
    """One tab, and what a user does in it."""

    def __init__(self, page, server):
        self.page = page
        self.server = server
        self.faults = []
        self.expected_errors = []
        self.text = page.get_by_role("textbox", name="Message")
        self.question = page.get_by_role("article", name="Your message").last
        self.reply = page.get_by_role("article", name="Reply").last
        self.tray = page.get_by_role("list", name="Attachments").get_by_role("listitem")
        self.conversations = page.get_by_role("navigation").get_by_role("listitem")
        self.pane = page.get_by_role("dialog", name="What the model sees")
        self.page_text = self.pane.locator(".page-text")
        self.offline = page.get_by_text("The connection to the server is lost")
        page.on("console", self._logged)
        page.on("pageerror", lambda error: self.faults.append(str(error)))
        page.on("request", self._requested)

    def _logged(self, message):
        if message.type in ("error", "warning"):
            self.faults.append(message.text)

    def _requested(self, request):
        is_ours = request.url.removeprefix("blob:").startswith(self.server.url + "/")
        if not is_ours and not request.is_navigation_request():
            self.faults.append(f"requested {request.url}")

    def expect_errors(self, *patterns):
        """Chromium itself logs each request that fails."""
        self.expected_errors += patterns

    def check(self):
        expected = self.expected_errors
        assert [f for f in self.faults if not any(re.search(e, f) for e in expected)] == []

    def sign_in(self, name="alice"):
        self.chat = self.server.client(name)
        self.page.goto(f"{self.server.url}/?token={self.chat.token}")
        expect(self.text).to_be_visible()
        return self

    @property
    def skey(self):
        return self.page.url.split("/")[-1]

    def another_tab(self):
        """A second tab of the same browser, at the same address."""
        tab = Ui(self.page.context.new_page(), self.server)
        tab.faults = self.faults
        tab.page.goto(self.page.url)
        expect(tab.text).to_be_visible()
        return tab

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def card(self, name):
        return self.tray.filter(has_text=name)

    def attach(self, name, data, mime="application/octet-stream"):
        file = {"name": name, "mimeType": mime, "buffer": data}
        self.page.locator("#files").set_input_files(file)
        return self.card(name)

    def drop(self, *paths):
        """Drops files or folders from the disk."""
        devtools = self.page.context.new_cdp_session(self.page)
        data = {"items": [], "files": [str(path) for path in paths], "dragOperationsMask": 1}
        for step in ("dragEnter", "dragOver", "drop"):
            devtools.send(
                "Input.dispatchDragEvent", {"type": step, "x": 700, "y": 300, "data": data}
            )

    def go(self, link):
        self.page.get_by_role("link", name=link, exact=True).click()

    def rows(self, name):
        return self.page.get_by_role("list", name=name, exact=True).get_by_role("listitem")

    def watch(self):
        """Returns a function that gives the size of each later answer of the API."""
        done = []
        self.page.on("requestfinished", lambda it: "/api/" in it.url and done.append(it))
        return lambda: [len(request.response().body()) for request in done]

    def send(self, text):
        replies = self.page.get_by_role("article", name="Reply")
        before = replies.count()
        self.text.fill(text)
        self.text.press("Enter")
        expect(replies).to_have_count(before + 1)

    def finish(self):
        expect(self.reply).to_have_attribute("aria-busy", "false")

    def ask(self, text):
        self.send(text)
        self.finish()

    def download(self, link):
        """The name and bytes of the file that a click saves."""
        with self.page.expect_download() as started:
            link.click()
        return started.value.suggested_filename, Path(started.value.path()).read_bytes()

    def slow_uploads(self):
        """Slows uploads to a crawl. Returns a function that ends that."""
        devtools = self.page.context.new_cdp_session(self.page)
        devtools.send("Network.enable")

        def limit(rate):
            usual = {"offline": False, "latency": 0, "downloadThroughput": -1}
            devtools.send("Network.emulateNetworkConditions", {**usual, "uploadThroughput": rate})

        limit(100_000)
        return lambda: limit(-1)


@pytest.fixture(scope="session")
def browser():
    chromium = os.environ.get("E2E_CHROMIUM") or shutil.which("chromium")
    assert chromium, "chromium is not on PATH: install it, or set E2E_CHROMIUM"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=FLAGS)


@pytest.fixture
def model():
    with PausingModel() as scripted:
        yield scripted
        scripted.resume.set()


@pytest.fixture
def server(start_attachd, model):
    return start_attachd(sandbox_config(model))


@pytest.fixture
def atproto_server(start_attachd, neighbour):
    """Offers atproto sign-in, with directories that are on loopback and know nobody."""
    directories = {"handle_resolver_url": neighbour.url, "plc_url": neighbour.url}
    return start_attachd({"atproto": {"enabled": True, "allow": ["*"], **directories}})


@pytest.fixture
def visit(browser, start_attachd):  # named, so that the tabs close before the servers stop
    """`visit(server, **options)` opens a blank tab in a new browser profile."""
    tabs = []

    def open_tab(server, **options):
        tabs.append(Ui(browser.new_context(**options).new_page(), server))
        return tabs[-1]

    yield open_tab
    for tab in tabs:
        # Chromium may never finish closing a profile whose page is in the middle of loading.
        for page in tab.page.context.pages:
            page.goto("about:blank")
        tab.page.context.close()
    for tab in tabs:
        tab.check()


@pytest.fixture
def ui(visit, server):
    return visit(server).sign_in()


@pytest.fixture
def proxy(server):
    with FaultyProxy(server) as faulty:
        yield faulty


@pytest.fixture
def far_ui(proxy, visit):
    """A tab that reaches the server through `proxy`."""
    tab = visit(proxy).sign_in()
    tab.expect_errors("net::ERR_")
    return tab


@pytest.fixture
def slow_reader(tmp_path):
    """An `ingest` setting under which CSV files are read, to line 100, once `release` is called."""
    flag = tmp_path / "released"
    script = 'until [ -e "$0" ]; do sleep 0.05; done; sed -n 1,100p'
    program = {"types": ["text/csv"], "command": ["sh", "-c", script, str(flag)]}
    yield SimpleNamespace(ingest={"programs": [program]}, release=flag.touch)
    flag.touch()


def picture_of_a_sentence(kind):
    page = Image.new("L", (1200, 300), "white")
    words = "The ferry leaves the harbour at seven."
    ImageDraw.Draw(page).text((100, 100), words, font=ImageFont.load_default(40))
    file = io.BytesIO()
    page.save(file, kind, resolution=200)
    return file.getvalue()


@pytest.fixture(scope="session")
def scan():
    return picture_of_a_sentence("PDF")


@pytest.fixture(scope="session")
def scan_image():
    return picture_of_a_sentence("PNG")


@pytest.fixture
def neighbour():
    """Another origin on loopback. It serves an empty page, and lists the `paths` asked for."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            site.paths.append(self.path)
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as site:
        site.paths = []
        site.url = f"http://127.0.0.1:{site.server_port}"
        threading.Thread(target=site.serve_forever, args=(0.05,), daemon=True).start()
        yield site
        site.shutdown()
