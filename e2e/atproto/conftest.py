"""One PDS for the whole suite. Each test has an attachd and accounts of its own."""

import pytest

from atproto.browser import Browser
from atproto.pds import Pds


@pytest.fixture(scope="session")
def pds(tmp_path_factory):
    service = Pds(tmp_path_factory.mktemp("pds"))
    service.start()
    yield service
    service.stop()


@pytest.fixture
def server(start_attachd, pds):
    return start_attachd(pds.config())


@pytest.fixture
def browser(server):
    return Browser(server.url)


@pytest.fixture
def account(pds):
    return pds.add_account()


@pytest.fixture
def spaces_chat(pds, browser, account):
    """`account`, signed in as a spaces user: the space scope is added to its token responses."""
    pds.edit_tokens(account, spaces=True)
    return browser.sign_in(account)


@pytest.fixture
def verdicts(pds):
    """`verdicts()` lists how the PDS has judged this test's token requests."""
    earlier = len(pds.token_log())
    return lambda: [(it["grant"], it.get("error", "ok")) for it in pds.token_log()[earlier:]]
