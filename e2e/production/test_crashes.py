"""SIGKILL at seeded random moments. What was acknowledged must be there afterwards.

The seed fixes the work and the delays, but not how far the server gets in them.
"""

import os
import sqlite3
import subprocess
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from hashlib import sha256
from http.client import HTTPException
from random import Random

import pytest

from harness import make_pdf, text_part, wait_until
from production import clients

ROUNDS = int(os.environ.get("E2E_KILL_ROUNDS", 20))
SEED = os.environ.get("E2E_KILL_SEED", "1")
UNSETTLED = "SELECT state || ' ' || cid FROM blobs WHERE state <> 'ready'"


def some_file(random):
    """Held in memory, spooled to disk, or now and then sent to S3 in parts."""
    size = random.choices([200, 20_000, 300_000, 6 << 20], [30, 30, 15, 1])[0]
    line = random.randbytes(32).hex().encode() + b"\n"
    return line * (size // len(line))


class Workload:
    """Each job repeats in a thread of its own, and notes a check for whatever is acknowledged."""

    def __init__(self, server):
        self.server, self.chat = server, server.client()
        self.checks = []  # (kind, function)
        self.open_uploads = []
        self.killed = threading.Event()
        self.sweeps_killed = 0

    def expect_bytes(self, kind, data, read):
        digest = sha256(data).digest()

        def check():
            assert sha256(read()).digest() == digest

        self.checks.append((kind, check))

    def expect_file(self, file, data):
        self.expect_bytes("files", data, partial(clients.content, self.chat, file))

    def expect_message(self, skey, rkey, parts, status=None):
        def check():
            record = self.chat.messages(skey)[rkey]
            assert (record["content"]["parts"], record.get("status")) == (parts, status)

        self.checks.append(("messages", check))

    def upload(self, random):
        data = some_file(random)
        self.expect_file(self.chat.upload("a.txt", data)["fileId"], data)

    def upload_in_pieces(self, random):
        pieces = [some_file(random) for _ in range(3)]
        upload = clients.begin_upload(self.chat, sum(map(len, pieces)))
        self.open_uploads.append((upload, pieces, []))
        self.finish_uploads()

    def finish_uploads(self):
        """Sends only the pieces that have not been acknowledged."""
        while self.open_uploads:
            upload, pieces, parts = self.open_uploads[-1]
            for piece in pieces[len(parts) :]:
                parts.append(clients.add_part(self.chat, upload, piece))
            self.expect_file(clients.complete_upload(self.chat, upload, parts), b"".join(pieces))
            self.open_uploads.pop()

    def converse(self, random):
        data = make_pdf(random.randbytes(16).hex())
        parts = [self.chat.upload("a.pdf", data)["part"], text_part("Read it.")]
        skey = self.chat.new_conversation()
        sent = self.chat.send(skey, parts, {})
        self.expect_message(skey, sent["rkey"], parts)
        self.expect_bytes("files", data, partial(clients.attached, self.chat, skey, parts[0]))
        for event in self.chat.stream(skey, sent["replyRkey"]):
            if event["type"] == "status":
                assert event["status"] == "complete", event
                reply = [text_part("Scripted reply.")]
                self.expect_message(skey, sent["replyRkey"], reply, "complete")

    def discard(self, random):
        """Gives the sweep work, and races it by uploading one of the same files again."""
        files = [random.randbytes(32).hex().encode() for _ in range(3)]
        skey = self.chat.new_conversation()
        self.chat.send(skey, [self.chat.upload("a.txt", data)["part"] for data in files])
        self.chat.call("DELETE", f"/api/conversations/{skey}")
        self.killed.wait(random.uniform(0, 0.1))
        self.expect_file(self.chat.upload("a.txt", files[0])["fileId"], files[0])

    def sweep(self, _):
        command, env = self.server.command("sweep"), self.server.env
        with subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL) as sweep:
            while sweep.poll() is None:
                if self.killed.wait(0.01):
                    sweep.kill()
                    self.sweeps_killed += 1
                    return
        assert sweep.returncode == 0

    def repeat(self, job, random):
        try:
            while not self.killed.is_set():
                job(random)
        except (OSError, HTTPException):
            if not self.killed.is_set():
                raise

    def run_until_killed(self, seed):
        self.killed.clear()
        before = len(self.checks)
        jobs = [self.upload, self.upload_in_pieces, self.converse, self.discard, self.sweep]
        with ThreadPoolExecutor(len(jobs)) as pool:
            running = [
                pool.submit(self.repeat, job, Random(f"{seed} {job.__name__}")) for job in jobs
            ]
            try:
                wait_until(lambda: len(self.checks) > before, "an acknowledgement")
                time.sleep(Random(seed).uniform(0, 1))
            finally:
                self.killed.set()
                self.server.kill()
        for job in running:
            job.result()


@pytest.fixture(params=["default", "postgres_s3"])
def target(request, start_attachd, model):
    """A server, and a function that lists its blobs that are half written or half deleted."""
    config = {"sandbox": {"enabled": False}}
    if request.param == "postgres_s3":
        postgres = request.getfixturevalue("services").postgres
        url = request.getfixturevalue("storage")["database"]
        server = request.getfixturevalue("start_node")(**config)
        return server, lambda: postgres.sql(url, UNSETTLED).splitlines()
    server = start_attachd({"models": [model.config()], **config})

    def unsettled():
        with closing(sqlite3.connect(server.data_dir / "catalog.db")) as catalog:
            return [row for (row,) in catalog.execute(UNSETTLED)]

    return server, unsettled


def test_nothing_acknowledged_is_lost(target, capsys):
    server, unsettled = target
    work, cut_off = Workload(server), set()
    for number in range(1, ROUNDS + 1):
        print(f"round {number} of seed {SEED}")
        checked = len(work.checks)
        work.run_until_killed(f"{SEED} {number}")
        server.start()
        cut_off.update(unsettled())
        work.finish_uploads()
        for _, check in work.checks[checked:]:
            check()
        if number % 10 == 0:
            assert "all sound" in server.cli("verify")

    server.cli("sweep")
    for _, check in work.checks:
        check()
    verdict = server.cli("verify")
    assert "all sound" in verdict
    counts = Counter(kind for kind, _ in work.checks)
    assert counts["files"] and counts["messages"]
    states = Counter(row.split()[0] for row in cut_off)
    with capsys.disabled():
        print(
            f"\n{ROUNDS} kills, {work.sweeps_killed} with a sweep running, cut off"
            f" {states['pending']} blob writes and {states['doomed']} deletions. Acknowledged and"
            f" found: {counts['files']} files, {counts['messages']} messages. {verdict}"
        )
