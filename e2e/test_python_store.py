"""The wheel's `AttachmentStore` against the server, with the real praisonaiagents."""

import hashlib
import inspect
import io
import logging
import os
import random
import signal
import socket
import subprocess
import sys
import time
import traceback
import tracemalloc
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

import attachd
import pytest
from attachd import AttachmentStore
from praisonaiagents.gateway import AttachmentRef, AttachmentStoreProtocol, MessageParams

from harness import ToolCall, make_pdf
from test_gateway import MIB, connect, ends_turn, in_event_loop, succeeded, ws_url

# From PraisonAI's page "Gateway Attachments", unchanged.
SPEC_EXAMPLE = """
from praisonaiagents.gateway import AttachmentRef, MessageParams

# store implements AttachmentStoreProtocol (provided by the wrapper/bot package)
ref_id = store.reserve(filename="report.pdf", mime="application/pdf", size=len(blob))
for offset in range(0, len(blob), 262144):                 # chunk_bytes from policy
    store.put_chunk(ref_id, offset, blob[offset:offset + 262144])
ref = store.close(ref_id)                                  # -> AttachmentRef with ref_id

message = MessageParams(
    content="Extract the tables from the attached report.",
    attachments=[AttachmentRef(
        filename="report.pdf",
        mime="application/pdf",
        size=len(blob),
        ref_id=ref.ref_id,                                 # by reference, no inline data
    )],
)
"""


@pytest.fixture
def token(server):
    return server.add_user("alice")


@pytest.fixture
def store(server, token):
    with AttachmentStore(server.url, token) as store:
        yield store


@pytest.fixture
def store_with(start_attachd, model):
    """`store_with(**config)` is a store on a server with that configuration."""

    def start(**config):
        server = start_attachd({"models": [model.config()], **config})
        return AttachmentStore(server.url, server.add_user("alice"))

    return start


def upload(store, data, name="a.bin", mime="application/octet-stream"):
    ref_id = store.reserve(name, mime, len(data))
    store.put_chunk(ref_id, 0, data)
    return store.close(ref_id)


def read(store, ref_id):
    with store.open(ref_id) as file:
        return file.read()


def noise(size, seed=1):
    return random.Random(seed).randbytes(size)


def test_it_is_upstreams_protocol(store):
    assert isinstance(store, AttachmentStoreProtocol)
    for name in ("reserve", "put_chunk", "close", "open"):
        ours, theirs = getattr(AttachmentStore, name), getattr(AttachmentStoreProtocol, name)
        assert [*inspect.signature(ours).parameters] == [*inspect.signature(theirs).parameters]
    ref = upload(store, b"Hello.", "é.txt", "text/plain")
    assert ref == AttachmentRef("é.txt", "text/plain", 6, ref_id=ref.ref_id)
    assert MessageParams.from_frame({"content": "Hi.", "attachments": [ref.to_dict()]})


@in_event_loop
async def test_specs_example_makes_a_message_that_the_model_reads(server, model, store, token):
    body, mark, tail = make_pdf("High water is at 06:42.").rpartition(b"startxref")
    blob = body + b"% padding\n" * 70_000 + mark + tail
    names = {"store": store, "blob": blob}
    exec(SPEC_EXAMPLE, names)
    async with connect(server, token) as peer:
        await peer.client.send(asdict(names["message"]))
        succeeded(await peer.read(ends_turn))
    assert "High water is at 06:42." in model.prompt()
    assert read(store, names["ref_id"]) == blob


@in_event_loop
async def test_file_that_the_agent_made_opens(server, model, store, token):
    code = "open('upper.txt', 'wb').write(open('attachments/a.txt', 'rb').read().upper())"
    model.script(ToolCall("run_python", {"code": code}), "Done.")
    async with connect(server, token) as peer:
        final = succeeded(await peer.turn("Shout.", upload(store, b"quiet", "a.txt", "text/plain")))
    assert read(store, final["attachments"][0]["ref_id"]) == b"QUIET"


def test_it_works_without_praisonai(server, token):
    code = """
import os, sys
sys.modules["praisonaiagents"] = None
import attachd
store = attachd.AttachmentStore(sys.argv[1], os.environ["TOKEN"])
ref = store.close(store.reserve("empty.txt", "text/plain", 0))
assert type(ref) is attachd.AttachmentRef
assert list(ref.to_dict()) == ["filename", "mime", "size", "ref_id"]
assert store.open(ref.ref_id).read() == b""
"""
    env = {**server.env, "TOKEN": token, "PYTHONPATH": os.path.dirname(attachd.__path__[0])}
    subprocess.run([sys.executable, "-Bc", code, ws_url(server)], env=env, check=True, timeout=60)


def test_chunks_come_in_any_order_and_the_latest_counts(store):
    ref_id = store.reserve("a.txt", "text/plain", 9)
    for offset, data in [(6, b"ghi"), (0, b"abc"), (0, b"abc"), (3, b"???"), (2, b"CDEF")]:
        store.put_chunk(ref_id, offset, data)
    store.put_chunk(ref_id, 9, b"")
    assert store.close(ref_id) == store.close(ref_id)
    assert read(store, ref_id) == b"abCDEFghi"


def test_large_file_goes_both_ways_in_little_memory(store_with):
    store = store_with(gateway={"attachments": {"max_attachment_bytes": 64 * MIB}})
    data = noise(48 * MIB + 1)
    tracemalloc.start()
    try:
        with store.open(upload(store, data).ref_id) as file:
            digest = hashlib.file_digest(file, "sha256").digest()
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert digest == hashlib.sha256(data).digest()
    assert peak < 12 * MIB


def test_open_file_seeks(store):
    data = noise(MIB)
    with store.open(upload(store, data).ref_id) as file:
        for position in (2 * MIB, 700_000, MIB, 5, MIB - 3, 262_140):
            file.seek(position)
            assert file.read(10) == data[position : position + 10]
        assert file.seek(-4, io.SEEK_END) == MIB - 4
        assert file.read() == data[-4:]
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as writer:
        writer.writestr("noise", data)
    with store.open(upload(store, archive.getvalue(), "a.zip").ref_id) as file:
        assert zipfile.ZipFile(file).read("noise") == data


def test_threads_share_a_store(store):
    def round_trip(seed):
        data = noise(300_000, seed)
        return read(store, upload(store, data).ref_id) == data

    data, step = noise(MIB), 64 << 10
    with ThreadPoolExecutor(12) as pool:
        assert all(pool.map(round_trip, range(24)))
        ref_id = store.reserve("a.bin", "application/octet-stream", MIB)
        offsets = range(0, MIB, step)
        list(pool.map(lambda at: store.put_chunk(ref_id, at, data[at : at + step]), offsets))
    assert read(store, store.close(ref_id).ref_id) == data


def test_every_call_goes_on_after_a_restart(server, store):
    upload(store, b"Leaves an idle connection.")
    data = noise(MIB)
    server.restart()
    ref_id = store.reserve("a.bin", "application/octet-stream", MIB)
    server.restart()
    store.put_chunk(ref_id, 0, data)
    server.restart()
    with store.open(store.close(ref_id).ref_id) as file:
        start = file.read(10)
        server.restart()
        assert start + file.read() == data


def test_connection_dropped_for_its_silence_is_replaced(store_with):
    store = store_with(gateway={"heartbeat_ms": 100})
    ref_id = upload(store, b"Kept.").ref_id
    time.sleep(0.6)
    assert read(store, ref_id) == b"Kept."


def test_another_users_ref_is_not_found(server, store):
    closed, unclosed = upload(store, b"Mine.").ref_id, store.reserve("a.txt", "text/plain", 1)
    with AttachmentStore(server.url, server.add_user("bob")) as other:
        for ref_id in (closed, unclosed, "att_8f2c1a"):
            for call in (other.open, other.close, lambda ref_id: other.put_chunk(ref_id, 0, b"x")):
                with pytest.raises(attachd.NotFound):
                    call(ref_id)
    assert read(store, closed) == b"Mine."


def test_user_removed_while_connected_fails_to_authenticate(server, store):
    upload(store, b"Leaves an idle connection.")
    server.cli("user", "remove", "alice")
    with pytest.raises(attachd.AuthenticationFailed):
        upload(store, b"x")


def test_faulty_upload_can_be_mended(store):
    ref_id = store.reserve("a.txt", "text/plain", 4)
    store.put_chunk(ref_id, 0, b"ab")
    with pytest.raises(attachd.UploadIncomplete, match="bytes 2 to 4"):
        store.close(ref_id)
    with pytest.raises(attachd.UploadIncomplete, match="not closed"):
        store.open(ref_id)
    with pytest.raises(attachd.Refused, match="past the file's size"):
        store.put_chunk(ref_id, 2, b"cde")
    with pytest.raises(attachd.Refused, match="offset must be"):
        store.put_chunk(ref_id, -1, b"c")
    store.put_chunk(ref_id, 2, b"cd")
    assert read(store, store.close(ref_id).ref_id) == b"abcd"
    with pytest.raises(attachd.Refused, match="already complete"):
        store.put_chunk(ref_id, 0, b"x")


@pytest.mark.parametrize(
    ("config", "error", "words"),
    [
        ({"gateway": {"attachments": {"max_attachment_bytes": 9}}}, attachd.TooLarge, "of 9 bytes"),
        (
            {"gateway": {"attachments": {"allowed_types": ["image/"]}}},
            attachd.TypeNotAllowed,
            "pdf",
        ),
        ({"gateway": {"attachments": {"max_attachments": 0}}}, attachd.Refused, "disabled"),
        ({"storage": {"quota_bytes": 9}}, attachd.QuotaExceeded, "quota"),
    ],
)
def test_refusal_names_its_cause(store_with, config, error, words):
    with pytest.raises(error, match=words) as raised:
        upload(store_with(**config), make_pdf("No image."), "a.png", "image/png")
    assert raised.type is error


def test_rate_limit_says_how_long_to_wait(store_with):
    store = store_with(limits={"requests_per_minute": 2})
    with pytest.raises(attachd.RateLimited) as raised:
        upload(store, b"Connecting, reserving and closing are three requests.")
    assert raised.value.retry_after >= 1


def test_failing_storage_is_unavailable(server, store):
    ref_id = store.reserve("a.bin", "application/octet-stream", MIB)
    store.put_chunk(ref_id, 0, noise(MIB))
    pieces = [path for path in server.data_dir.glob("**/uploads/*/*") if path.is_file()]
    assert pieces
    for piece in pieces:
        piece.write_bytes(b"")
    with pytest.raises(attachd.Unavailable):
        store.close(ref_id)


def test_late_answer_times_out_and_is_not_taken_for_the_next(server, token, store):
    first, second = upload(store, b"First.").ref_id, upload(store, b"Second.").ref_id
    with AttachmentStore(server.url, token, timeout=2) as hasty:
        read(hasty, first)
        os.kill(server.pid, signal.SIGSTOP)
        try:
            with pytest.raises(attachd.TimedOut, match="within 2 s"):
                hasty.open(first)
        finally:
            os.kill(server.pid, signal.SIGCONT)
        assert read(hasty, second) == b"Second."


def test_address_without_a_gateway_fails_to_connect(server, token):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(attachd.ConnectionFailed, match="refused"):
            upload(AttachmentStore(f"http://127.0.0.1:{deaf.getsockname()[1]}", token), b"x")
    with pytest.raises(attachd.ConnectionFailed, match="HTTP 404"):
        upload(AttachmentStore(f"{server.url}/nowhere", token), b"x")


def test_token_is_in_no_error_repr_or_log(server, caplog):
    caplog.set_level(logging.DEBUG)
    secret = "not-a-token"
    store = AttachmentStore(server.url, secret)
    with pytest.raises(attachd.AuthenticationFailed) as raised:
        upload(store, b"x")
    shown = [repr(store), caplog.text, *traceback.format_exception(raised.value)]
    for url, token in [(f"{ws_url(server)}?token={secret}", "x"), (server.url, f"{secret}\n")]:
        with pytest.raises(ValueError, match="token") as raised:
            AttachmentStore(url, token)
        shown.append(str(raised.value))
    assert secret not in "".join(shown)
