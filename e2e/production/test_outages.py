"""A full disk, and PostgreSQL or S3 going away. The server is never restarted."""

import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from harness import ApiError, Attachd, Text, request, wait_until
from production import clients
from production.clients import text_file
from production.services import prefix_of

MIB = 1 << 20


class OnSmallDisk(Attachd):
    """Its data directory is a tmpfs of 16 MiB, which only the process `holder` has mounted."""

    def __init__(self, root, holder, config, env):
        self.holder = holder
        super().__init__(root, config, env)
        self.disk = Path(f"/proc/{holder}/root{self.data_dir}")

    def command(self, *args):
        enter = ["nsenter", f"--target={self.holder}", "--user", "--mount"]
        return [*enter, "--preserve-credentials", *super().command(*args)]

    @contextmanager
    def full(self):
        with suppress(OSError), (self.disk / "filler").open("wb", buffering=0) as filler:
            while True:
                filler.write(bytes(4096))
        yield
        (self.disk / "filler").unlink()

    def temporary_files(self):
        return [path for path in (self.disk / "tmp").rglob("*") if path.is_file()]


@pytest.fixture
def start_on_small_disk(tmp_path, model):
    (tmp_path / "data").mkdir()
    script = 'mount -t tmpfs -o size=16m tmpfs "$0" && echo mounted && exec cat'
    argv = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, tmp_path / "data"]
    started = []
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline() == b"mounted\n"

        def start(storage=None, env=None):
            config = {"models": [model.config()], "storage": storage or {}}
            started.append(OnSmallDisk(tmp_path, holder.pid, config, env))
            started[-1].start()
            return started[-1]

        yield start
        for server in started:
            server.stop()
            print(server.log())


def refusals(*calls):
    """The responses to `calls`, which are made at once and must all fail."""
    with ThreadPoolExecutor(len(calls)) as pool:
        errors = [future.exception() for future in [pool.submit(call) for call in calls]]
    assert all(isinstance(error, ApiError) for error in errors), errors
    return [error.response for error in errors]


def readiness(server):
    return request("GET", f"{server.url}/readyz").status


def fill_by(step):
    with pytest.raises(ApiError) as refusal:
        for _ in range(1000):
            step()
    assert refusal.value.response.status == 507


def test_a_full_disk_can_be_freed_by_every_route(start_on_small_disk):
    server = start_on_small_disk()
    chat, bob = server.client(), server.client("bob")
    bob.ask(bob.upload("b.txt", text_file(500))["part"], "Keep it.")
    part = chat.upload("old.txt", text_file(500))["part"]
    skey, long = chat.ask(part, "Keep it.").skey, chat.new_conversation()
    files = [clients.create_file(chat, text_file(100_000)) for _ in range(3)]
    fill_by(lambda: chat.send(long, ["word " * 60_000]))

    for path in [
        f"/v1/files/{files[0]}",
        f"/api/files/{part['file']['ref']['$link']}",
        f"/api/conversations/{skey}",
        f"/api/conversations/{long}",
    ]:
        with server.full():
            assert readiness(server) == 200
            assert chat.request("DELETE", path).status < 300, path
    fill_by(lambda: clients.create_file(chat, text_file(200_000)))
    with server.full():
        server.restart()
        assert chat.request("DELETE", f"/v1/files/{files[1]}").status == 200
    server.stop()
    with server.full():
        server.cli("user", "remove", "alice")
    server.start()
    assert bob.ask(bob.upload("c.txt", text_file(MIB))["part"], "Now?").status == "complete"
    assert "all sound" in server.cli("verify")


def test_full_disk_gives_507_and_serves_what_it_has(start_on_small_disk):
    server = start_on_small_disk()
    chat, old, small, large = server.client(), text_file(500), text_file(500), text_file(MIB)
    part = chat.upload("old.txt", old)["part"]
    skey = chat.ask(part, "Keep it.").skey
    upload = clients.begin_upload(chat, MIB)
    records, blobs = chat.messages(skey), set(server.disk.glob("blobs/*/*"))

    (too_large,) = refusals(lambda: chat.upload("a.txt", text_file(20 * MIB)))
    assert (too_large.status, too_large.json()["error"]) == (507, "InsufficientStorage")
    wait_until(lambda: not server.temporary_files(), "the refused upload to be deleted")

    with server.full():
        for response in refusals(
            lambda: chat.upload("a.txt", small),
            lambda: chat.upload("a.txt", large),
            lambda: clients.create_file(chat, large),
            lambda: clients.add_part(chat, upload, large),
            lambda: chat.send(skey, ["word " * 90_000], {}),
        ):
            assert response.status == 507 and b"disk is full" in response.body, response
        assert clients.attached(chat, skey, part) == old
        assert chat.messages(skey) == records

    assert set(server.disk.glob("blobs/*/*")) == blobs
    assert not server.temporary_files()
    assert readiness(server) == 200
    assert chat.ask(chat.upload("a.txt", small)["part"], "Now?", skey=skey).status == "complete"
    file = clients.complete_upload(chat, upload, [clients.add_part(chat, upload, large)])
    assert clients.content(chat, file) == large
    assert "all sound" in server.cli("verify")


def test_full_disk_before_s3_gives_507(start_on_small_disk, services, storage):
    server = start_on_small_disk(storage, services.s3.variables)
    chat, data = server.client(), text_file(MIB)
    with server.full():
        (response,) = refusals(lambda: chat.upload("a.txt", data))
        assert response.status == 507 and b"disk is full" in response.body, response
        assert services.s3.keys(prefix_of(storage)) == []
    assert clients.content(chat, chat.upload("a.txt", data)["fileId"]) == data
    assert "all sound" in server.cli("verify")


@contextmanager
def away(service, end):
    end()
    try:
        yield
    finally:
        service.start()


def check_unavailable(node, responses):
    for response in responses:
        assert response.status == 503 and b"out of reach" in response.body, response
        assert int(response.headers["Retry-After"]) > 0
    assert (readiness(node), request("GET", f"{node.url}/healthz").status) == (503, 200)


def test_postgres_crashes_and_comes_back(start_node, services, storage, model):
    node = start_node()
    chat, old, new = node.client(), text_file(500), text_file(500)
    part = chat.upload("old.txt", old)["part"]
    objects = services.s3.keys(prefix_of(storage))
    model.script(Text("word " * 30, delay=0.1))
    skey = chat.new_conversation()
    rkey = chat.send(skey, [part], {})["replyRkey"]
    events = chat.stream(skey, rkey)
    next(event for event in events if event["type"] == "delta")

    with away(services.postgres, services.postgres.stop):
        responses = refusals(
            lambda: chat.upload("new.txt", new),
            lambda: chat.send(skey, ["Lost."]),
            lambda: clients.create_file(chat, new),
            lambda: chat.call("POST", "/repo/v1/agent/session", {}),
        )
        check_unavailable(node, responses)

    assert list(events)[-1]["status"] == "complete", "a finished reply waits out the outage"
    wait_until(lambda: readiness(node) == 200, "readiness")
    assert services.s3.keys(prefix_of(storage)) == objects
    records = chat.messages(skey)
    assert len(records) == 2 and records[rkey]["content"]["parts"][0]["text"] == "word " * 30
    assert clients.attached(chat, skey, part) == old
    assert chat.ask(chat.upload("new.txt", new)["part"], "Now?", skey=skey).status == "complete"
    assert "all sound" in node.cli("verify")


def test_s3_crashes_and_comes_back(start_node, services):
    node = start_node()
    chat, old, small, large = node.client(), text_file(500), text_file(500), text_file(6 << 20)
    file, upload = clients.create_file(chat, old), clients.begin_upload(chat, 500)

    with away(services.s3, services.s3.kill):
        responses = refusals(
            lambda: chat.upload("small.txt", small),
            lambda: clients.create_file(chat, large),
            lambda: clients.add_part(chat, upload, small),
            lambda: chat.call("GET", f"/v1/files/{file}/content"),
        )
        check_unavailable(node, responses)
        assert chat.ask("A turn with no file needs no S3.").status == "complete"

    wait_until(lambda: readiness(node) == 200, "readiness")
    assert [listed["id"] for listed in chat.call("GET", "/v1/files")["data"]] == [file]
    assert clients.content(chat, file) == old
    assert clients.content(chat, clients.create_file(chat, large)) == large
    assert chat.ask(chat.upload("small.txt", small)["part"], "Now?").status == "complete"
    clients.complete_upload(chat, upload, [clients.add_part(chat, upload, small)])
    assert "all sound" in node.cli("verify")
