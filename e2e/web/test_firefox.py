"""The main path in Firefox."""

import pytest

from harness import make_pdf
from web.firefox import ENTER, Firefox


@pytest.fixture
def firefox(server, neighbour, tmp_path):
    with Firefox(tmp_path, proxy=f"127.0.0.1:{neighbour.server_port}") as window:
        window.open(f"{server.url}/?token={server.add_user('alice')}")
        window.expect("#text:focus")
        yield window


def ask_and_trace(firefox, model):
    model.script("It is 48,213 euros [lease.pdf, p. 2], or $r^n$.")
    firefox.type("#text", f"What is the rent?{ENTER}")
    firefox.expect(".reply .checked", "1 found in the files")
    firefox.expect(".reply math")
    firefox.click(".claim.found")
    firefox.expect("#extracted .spot")
    firefox.expect("#extracted h3", "Page 2")
    firefox.click("#extracted [aria-label=Close]")


def test_a_figure_is_traced_to_its_page_in_a_file_and_in_a_collection(firefox, model, tmp_path):
    lease = tmp_path / "lease.pdf"
    lease.write_bytes(make_pdf("Cover.", "The yearly rent is 48,213 euros."))
    firefox.type("#files", str(lease))
    firefox.expect("#tray .card", "Ready")
    ask_and_trace(firefox, model)

    firefox.click(".reply footer > button:last-child")
    firefox.expect(".reply .versions", "2 / 2")
    firefox.click("[aria-label='Previous version']")
    firefox.expect(".reply .versions", "1 / 2")
    firefox.reload()
    firefox.expect(".reply .versions", "1 / 2")

    firefox.click("a[href='#/collections']")
    firefox.expect("#new-collection")
    firefox.type("#files", str(lease))
    firefox.expect("#items .card", "Ready, 2 pages")
    firefox.click("#collection-ask")
    firefox.expect("#tray .card", "1 file")
    ask_and_trace(firefox, model)
