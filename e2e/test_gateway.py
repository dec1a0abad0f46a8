"""PraisonAI's GatewayClient, unmodified, against /ws. The sandbox is real; the model is not."""

import asyncio
import functools
import hashlib
import random
import subprocess
import sys
from base64 import b64decode, b64encode
from contextlib import asynccontextmanager
from dataclasses import asdict
from pathlib import Path

import pytest
from praisonai_bot.gateway.client import BackoffConfig, GatewayClient
from praisonaiagents.gateway import AttachmentConfig, AttachmentRef, MessageParams

from harness import HttpError, Text, ToolCall, make_pdf, make_png

MIB = 1024 * 1024
EXAMPLE = Path(__file__).resolve().parents[1] / "examples/gateway.py"


def in_event_loop(test):
    @functools.wraps(test)
    def run(**fixtures):
        asyncio.run(asyncio.wait_for(test(**fixtures), 90))

    return run


async def until(condition):
    async with asyncio.timeout(20):
        while not condition():
            await asyncio.sleep(0.01)


class Peer:
    """A GatewayClient, and what its callbacks have reported."""

    def __init__(self, server, token, agent):
        backoff = BackoffConfig(initial=0.05, max=0.2)
        self.client = GatewayClient(ws_url(server), agent, token=token, backoff=backoff)
        self.states, self.gaps, self.pauses = [], [], []
        self.cursors, self.repeats = set(), 0
        self.client.on_state_change = self.states.append
        self.client.on_gap = lambda *gap: self.gaps.append(gap)
        self.client.on_reconnect_paused = lambda code, step: self.pauses.append((code.value, step))

    async def read(self, is_last=lambda _: True):
        """The new frames up to the first that `is_last` accepts, or up to a refusal."""
        frames = []
        async with asyncio.timeout(40):
            async for event in self.client.events():
                if event.data.get("cursor") in self.cursors:
                    self.repeats += 1
                    continue
                if "cursor" in event.data:
                    self.cursors.add(event.data["cursor"])
                frames.append(event.data)
                if is_last(event.data) or event.data["type"] in ("hello_error", "error"):
                    return frames
        raise AssertionError(f"the client stopped after {frames}")

    async def call(self, kind, **fields):
        await self.client.send({"type": kind, **fields})
        return (await self.read())[0]

    async def turn(self, content, *attachments, request_id=None):
        frame = {"type": "message", "content": content}
        if attachments:
            frame["attachments"] = [attachment.to_dict() for attachment in attachments]
        await self.client.send(frame, request_id=request_id)
        return await self.read(ends_turn)

    async def put(self, ref_id, data, offsets):
        """Sends every chunk before it reads the first answer."""
        for offset in offsets:
            chunk = b64encode(data[offset : offset + self.client.policy["chunk_bytes"]]).decode()
            frame = {"type": "attachment_chunk", "ref_id": ref_id, "offset": offset, "data": chunk}
            await self.client.send(frame)
        acks = [(await self.read())[0] for _ in offsets]
        assert {ack["type"] for ack in acks} == {"attachment_ack"}, acks
        assert sorted(ack["offset"] for ack in acks) == sorted(offsets)

    async def fetch(self, ref_id):
        data = b""
        while True:
            piece = await self.call("attachment_fetch", ref_id=ref_id, offset=len(data))
            assert piece["type"] == "attachment_data", piece
            data += b64decode(piece["data"], validate=True)
            if piece["eof"]:
                return data

    async def reconnect(self, cause):
        before = self.states.count("connected")
        await cause
        await until(lambda: self.states.count("connected") > before)

    def drop(self):
        """Loses the connection. Unlike `resync`, this keeps the client's cursor."""
        return self.client._ws.close()


@asynccontextmanager
async def connect(server, token=None, agent="assistant"):
    peer = Peer(server, token or server.add_user("alice"), agent)
    await peer.client.connect()
    try:
        await until(lambda: peer.client.is_connected or peer.pauses)
        yield peer
    finally:
        await peer.client.disconnect()
    assert peer.gaps == []


def ws_url(server):
    return f"ws://127.0.0.1:{server.port}/ws"


def ends_turn(frame):
    return frame.get("status") in ("final", "duplicate")


def inline(name, mime, data):
    return AttachmentRef(name, mime, len(data), data=b64encode(data).decode())


def streamed(frames):
    return "".join(frame["data"]["content"] for frame in frames if frame["type"] == "token_stream")


def succeeded(frames):
    assert frames[-1].get("outcome") == {"status": "ok"}, frames[-1]
    return frames[-1]


@in_event_loop
async def test_handshake_advertises_upstreams_default_policy(server):
    async with connect(server) as peer:
        defaults, policy = AttachmentConfig(), peer.client.policy
        for key in ("max_attachment_bytes", "max_attachments", "chunk_bytes"):
            assert policy[key] == getattr(defaults, key)
        assert "allowed_attachment_types" not in policy
        assert (policy["max_payload"], peer.client.heartbeat_ms) == (MIB, 30_000)
        assert peer.client.supports_event("token_stream")


@in_event_loop
async def test_text_turn_streams_tokens(server, model):
    model.script(Text("One two three.", delay=0.1))
    async with connect(server) as peer:
        frames = await peer.turn("Count to three.")
    assert frames[0]["status"] == "accepted"
    assert streamed(frames) == succeeded(frames)["content"] == "One two three."
    assert [frame["type"] for frame in frames].count("token_stream") > 1
    assert frames[-2]["type"] == "stream_end"
    assert [frame["cursor"] for frame in frames] == list(range(1, len(frames) + 1))
    assert "Count to three." in model.prompt()


@in_event_loop
async def test_inline_files_reach_the_model(server, model):
    files = [
        inline("note.txt", "text/plain", b"The key is under the heron."),
        inline("tides.pdf", "application/pdf", make_pdf("High water is at 06:42.")),
        inline("red.png", "image/png", make_png()),
    ]
    async with connect(server) as peer:
        # `asdict` writes the unused fields as nulls.
        await peer.client.send(asdict(MessageParams(content="Read these.", attachments=files)))
        succeeded(await peer.read(ends_turn))
    assert "The key is under the heron." in model.prompt()
    assert "High water is at 06:42." in model.prompt()
    assert "data:image/png;base64," in str(model.requests[-1])


@in_event_loop
async def test_10_mib_in_chunks_reach_the_model_across_a_restart(server, model):
    rows = (b"row %07d of the ledger, settled\n" % number for number in range(310_000))
    data = b"".join(rows)[: 10 * MIB]
    digest = hashlib.sha256(data).hexdigest()
    code = (
        "import hashlib; print(hashlib.sha256(open('attachments/l.txt','rb').read()).hexdigest())"
    )
    model.script(ToolCall("run_python", {"code": code}), "Checked.")
    async with connect(server) as peer:
        slot = await peer.call(
            "attachment_reserve", filename="l.txt", mime="text/plain", size=10 * MIB
        )
        ref_id, step = slot["ref_id"], slot["chunk_bytes"]
        await peer.put(ref_id, data, range(0, 4 * MIB, step))
        await peer.reconnect(asyncio.to_thread(server.restart))

        status = await peer.call("attachment_status", ref_id=ref_id)
        assert status["missing"] == [[4 * MIB, 10 * MIB]]
        await peer.put(ref_id, data, range(3 * MIB, 10 * MIB, step)[::-1])
        closed = await peer.call("attachment_close", ref_id=ref_id, sha256=digest)
        succeeded(await peer.turn("Check it.", AttachmentRef.from_dict(closed["attachment"])))
    assert "row 0000000 of the ledger" in model.prompt(0)
    assert digest in model.prompt(1)


@in_event_loop
async def test_generated_file_is_fetched_byte_for_byte(server, model):
    # Above the 1 MiB that the client accepts in one frame.
    expected = random.Random(7).randbytes(1_500_001)
    code = "import random; open('noise.bin', 'wb').write(random.Random(7).randbytes(1_500_001))"
    model.script(ToolCall("run_python", {"code": code}), "Here it is.")
    async with connect(server) as peer:
        final = succeeded(await peer.turn("Make noise."))
        [made] = map(AttachmentRef.from_dict, final["attachments"])
        assert (made.filename, made.size, made.data) == ("noise.bin", len(expected), None)
        assert await peer.fetch(made.ref_id) == expected


@in_event_loop
async def test_stagings_fetches_and_refusals_are_audited(server):
    async with connect(server) as peer:
        slot = await peer.call("attachment_reserve", filename="pay.txt", mime="text/plain", size=2)
        await peer.put(slot["ref_id"], b"42", [0])
        closed = await peer.call("attachment_close", ref_id=slot["ref_id"])
        succeeded(await peer.turn("Read it.", AttachmentRef.from_dict(closed["attachment"])))
        await peer.fetch(slot["ref_id"])
        await peer.call("attachment_reserve", filename="pay.txt", mime="text/plain", size=11 * MIB)
    audit = server.audit("alice")
    assert [(each["door"], each["action"], each["outcome"]) for each in audit] == [
        ("gateway", "stage", "ok"),
        ("gateway", "download", "ok"),
        ("gateway", "upload", "PayloadTooLarge"),
    ]
    assert "pay.txt" not in str(audit)


@in_event_loop
async def test_refused_attachment_leaves_the_client_connected(start_attachd, model):
    gateway = {"attachments": {"allowed_types": ["image/"]}}
    async with connect(start_attachd({"models": [model.config()], "gateway": gateway})) as peer:
        assert peer.client.policy["allowed_attachment_types"] == ["image/"]
        [refusal] = await peer.turn("Look.", inline("a.png", "image/png", make_pdf("No image.")))
        assert (refusal["code"], refusal["next_step"]) == ("configuration_error", "do_not_retry")
        assert "not allowed" in refusal["message"]
        succeeded(await peer.turn("Look.", inline("a.png", "image/png", make_png())))
        assert peer.states.count("connected") == 1
    assert len(model.requests) == 1


@in_event_loop
async def test_repeated_request_id_runs_once(server, model):
    async with connect(server) as peer:
        succeeded(await peer.turn("Once.", request_id="r1"))
        [again] = await peer.turn("Once.", request_id="r1")
        assert (again["status"], again["request_id"]) == ("duplicate", "r1")
        await peer.reconnect(peer.client.resync())
        assert (await peer.turn("Once.", request_id="r1"))[-1]["status"] == "duplicate"
    assert len(model.requests) == 1


@pytest.mark.parametrize("restart", [False, True])
@in_event_loop
async def test_reconnect_keeps_the_session_and_its_files(server, model, restart):
    async with connect(server) as peer:
        note = inline("note.txt", "text/plain", b"The code is 4417.")
        first = succeeded(await peer.turn("Keep this.", note))
        await peer.reconnect(asyncio.to_thread(server.restart) if restart else peer.drop())
        second = succeeded(await peer.turn("What was the code?"))
    assert second["session_id"] == first["session_id"]
    assert "The code is 4417." in model.prompt(1)


@in_event_loop
async def test_turn_survives_a_lost_connection(server, model):
    reply = " ".join(f"word{number}" for number in range(40))
    model.script("First.", Text(reply, delay=0.03))
    async with connect(server) as peer:
        succeeded(await peer.turn("Begin."))
        # This handshake gives the client a cursor above 0, which the next one sends as `since`.
        await peer.reconnect(peer.drop())
        await peer.client.send("Go on.")
        frames = await peer.read(lambda frame: frame["type"] == "token_stream")
        await peer.reconnect(peer.drop())
        frames += await peer.read(ends_turn)
    assert streamed(frames) == succeeded(frames)["content"] == reply
    assert len(model.requests) == 2


@in_event_loop
async def test_first_reconnect_gets_the_missed_reply(server, model):
    reply = " ".join(f"word{number}" for number in range(40))
    model.script(Text(reply, delay=0.05))
    async with connect(server) as peer:
        await peer.client.send("Begin.")
        frames = await peer.read(lambda frame: frame["type"] == "token_stream")
        await peer.reconnect(peer.drop())
        frames += await peer.read(ends_turn)
    assert streamed(frames) == succeeded(frames)["content"] == reply
    assert peer.repeats > 0
    assert len(model.requests) == 1


@pytest.mark.parametrize(("scope", "second"), [("turn", "ok"), ("session", "aborted")])
@in_event_loop
async def test_only_an_abort_of_the_session_drops_the_queue(server, model, scope, second):
    model.script(Text("word " * 2000, delay=0.1), "Next.")
    async with connect(server) as peer:
        await peer.client.send("Ramble.")
        await peer.read(lambda frame: frame["type"] == "token_stream")
        await peer.client.send("Then this.")
        await peer.read(lambda frame: frame.get("content") == "Message queued.")
        await peer.client.send({"type": "abort", "scope": scope})
        finals = [(await peer.read(ends_turn))[-1] for _ in range(2)]
    assert [final["outcome"]["status"] for final in finals] == ["aborted", second]


@in_event_loop
async def test_abort_ends_the_turn_and_the_next_one_runs(server, model):
    model.script(Text("word " * 2000, delay=0.1), "Next.")
    async with connect(server) as peer:
        assert (await peer.call("abort"))["type"] == "no_active_turn"
        await peer.client.send("Ramble.")
        await peer.read(lambda frame: frame["type"] == "token_stream")
        await peer.client.send({"type": "abort"})
        frames = await peer.read(ends_turn)
        assert frames[-1]["outcome"] == {"status": "aborted"}
        frames += await peer.turn("Something else.")
    assert [frame["turn_aborted"] for frame in frames if frame["type"] == "aborted"] == [True]
    assert succeeded(frames)["content"] == "Next."


@in_event_loop
async def test_model_failure_is_the_turns_outcome(server, model):
    model.script(HttpError(400))
    async with connect(server) as peer:
        outcome = (await peer.turn("Hello."))[-1]["outcome"]
    assert outcome["status"] == "error"
    assert (outcome["error"]["code"], outcome["error"]["retryable"]) == ("invalid_request", False)
    assert "(HTTP 400). It said: scripted failure" in outcome["error"]["message"]


@pytest.mark.parametrize(
    ("wrong", "reason"),
    [
        ({"token": "not-a-token"}, ("auth_required", "reauthenticate")),
        ({"agent": "nobody"}, ("agent_not_found", "do_not_retry")),
    ],
)
@in_event_loop
async def test_refused_handshake_stops_the_client(server, wrong, reason):
    async with connect(server, **wrong) as peer:
        assert peer.pauses == [reason]
        assert peer.states == ["connecting", "disconnected"]


def test_example(server, model, tmp_path):
    data = b"north,12\nsouth,30\n" * 40_000
    (tmp_path / "sales.csv").write_bytes(data)
    code = "open('upper.csv', 'wb').write(open('attachments/sales.csv', 'rb').read().upper())"
    model.script(ToolCall("run_python", {"code": code}), "In capitals.")
    printed = subprocess.check_output(
        [sys.executable, EXAMPLE, ws_url(server), "sales.csv", "Capitalise this."],
        cwd=tmp_path,
        env={**server.env, "TOKEN": server.add_user("alice"), "DO_NOT_TRACK": "1"},
        text=True,
        timeout=60,
    )
    assert printed == "In capitals.\nSaved upper.csv\n"
    assert (tmp_path / "upper.csv").read_bytes() == data.upper()
