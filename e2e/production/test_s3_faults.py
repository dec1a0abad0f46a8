"""S3 fails single requests."""

import os

import pytest

from production import clients
from production.s3_proxy import QUOTED, Fault, S3Proxy

LARGE, SMALL = 12 << 20, 2000
SECOND_PART, ANY_BLOB = "partNumber=2", "/blobs/"
TIMED_OUT = Fault(400, "RequestTimeout")


@pytest.fixture
def proxy(services):
    with S3Proxy(services.s3.variables["AWS_ENDPOINT"]) as running:
        yield running


@pytest.fixture
def server(start_node, proxy):
    return start_node(env={"AWS_ENDPOINT": proxy.url})


def binary_file(size):
    """It has no text, so it is stored as one object."""
    return b"\0" + os.urandom(size - 1)


def upload(chat, size):
    form = clients.form("file", binary_file(size), purpose="user_data")
    return chat.request("POST", "/v1/files", *form)


@pytest.mark.parametrize(
    ("size", "marker", "fault"),
    [
        pytest.param(LARGE, SECOND_PART, Fault(500, "InternalError", delay=6), id="slow part"),
        pytest.param(LARGE, SECOND_PART, Fault(None, delay=6), id="slow part that is cut"),
        pytest.param(LARGE, SECOND_PART, TIMED_OUT, id="part that times out"),
        pytest.param(SMALL, ANY_BLOB, TIMED_OUT, id="object that times out"),
    ],
)
def test_only_what_failed_is_sent_again(server, chat, proxy, size, marker, fault):
    data = binary_file(size)
    proxy.fail(marker, fault)
    file = clients.create_file(chat, data)
    (repeated,) = {target for target in proxy.puts if proxy.puts.count(target) > 1}
    assert marker in repeated
    assert clients.content(chat, file) == data
    assert "all sound" in server.cli("verify")


def test_part_that_always_times_out_is_given_up(server, chat, proxy, services):
    proxy.fail(SECOND_PART, *[TIMED_OUT] * 99)
    assert upload(chat, LARGE).status == 503
    assert sum(SECOND_PART in target for target in proxy.puts) == 3
    assert chat.call("GET", "/v1/files")["data"] == []
    did = chat.call("GET", "/api/me")["did"].rpartition(":")[2]
    assert did.encode() not in services.s3.request("GET", query={"uploads": ""}).body


def test_refusal_is_logged_by_its_code_and_not_repeated(server, chat, proxy):
    proxy.fail(ANY_BLOB, Fault(403, "SignatureDoesNotMatch"))
    refusal = upload(chat, SMALL)
    assert refusal.status == 503
    assert len(proxy.puts) == len(set(proxy.puts))
    assert "SignatureDoesNotMatch" in server.log()
    assert QUOTED not in server.log() + refusal.body.decode()
