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
from production import clients, collecting

ROUNDS = int(os.environ.get("E2E_KILL_ROUNDS", 20))
SEED = os.environ.get("E2E_KILL_SEED", "1")
UNSETTLED = "SELECT state || ' ' || cid FROM blobs WHERE state <> 'ready'"
DELETING = "SELECT 1 FROM blobs WHERE state = 'doomed' AND touched_at > {since}"
AIM_SECONDS = 2
WAITING = "SELECT COUNT(*) FROM items WHERE status = 'waiting'"
UNFILLED = "SELECT id FROM collections WHERE filled < version"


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
                    return
        assert sweep.returncode == 0

    def repeat(self, job, random):
        try:
            while not self.killed.is_set():
                job(random)
        except (OSError, HTTPException):
            if not self.killed.is_set():
                raise

    def run_until_killed(self, seed, aim=None):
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
                if aim:
                    aim()
            finally:
                self.killed.set()
                self.server.kill()
        for job in running:
            job.result()


class SqliteCatalog:
    def __init__(self, path):
        self.path = path

    def rows(self, query):
        with closing(sqlite3.connect(self.path)) as catalog:
            return [row for (row,) in catalog.execute(query)]

    def wait_for(self, query):
        deadline = time.monotonic() + AIM_SECONDS
        with closing(sqlite3.connect(self.path)) as catalog:
            while time.monotonic() < deadline and not catalog.execute(query).fetchall():
                time.sleep(0.001)


class PostgresCatalog:
    def __init__(self, postgres, url):
        self.sql = partial(postgres.sql, url)

    def rows(self, query):
        return self.sql(query).splitlines()

    def wait_for(self, query):
        self.sql(
            f"DO $$ BEGIN WHILE clock_timestamp() < now() + '{AIM_SECONDS} s'"
            f" AND NOT EXISTS ({query}) LOOP PERFORM pg_sleep(0.002); END LOOP; END $$"
        )


@pytest.fixture(params=["default", "postgres_s3"])
def target(request, start_attachd, model):
    """A server, and a view of its catalog."""
    config, fixture = {"sandbox": {"enabled": False}}, request.getfixturevalue
    if request.param == "postgres_s3":
        catalog = PostgresCatalog(fixture("services").postgres, fixture("storage")["database"])
        return fixture("start_node")(**config), catalog
    server = start_attachd({"models": [model.config()], **config})
    return server, SqliteCatalog(server.data_dir / "catalog.db")


def test_nothing_acknowledged_is_lost(target, capsys):
    server, catalog = target

    def next_deletion():
        """A sweep deletes for too short a time to be hit by chance."""
        catalog.wait_for(DELETING.format(since=time.time_ns() // 1000))

    work, cut_off = Workload(server), set()
    for number in range(1, ROUNDS + 1):
        print(f"round {number} of seed {SEED}")
        checked = len(work.checks)
        work.run_until_killed(f"{SEED} {number}", next_deletion if number % 4 == 0 else None)
        server.start()
        cut_off.update(catalog.rows(UNSETTLED))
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
            f"\n{ROUNDS} kills cut off"
            f" {states['pending']} blob writes and {states['doomed']} deletions. Acknowledged and"
            f" found: {counts['files']} files, {counts['messages']} messages. {verdict}"
        )


def test_a_collection_that_is_killed_while_it_fills_finishes_by_itself(target):
    server, catalog = target
    chat, rounds, batch = server.client(), 4, 24
    path, files, cut_off = collecting.create(chat), {}, 0
    batches = f"/v1/vector_stores/{path.rpartition('/')[2]}/file_batches"

    def pdf(number):
        return make_pdf(collecting.fact(number), *["The tide came in."] * 19)

    for first in range(0, rounds * batch, batch):
        new = {clients.create_file(chat, pdf(n)): n for n in range(first, first + batch)}
        chat.call("POST", batches, {"file_ids": list(new)})
        files |= new
        # The first kill finds files unread, and the later ones may find them being merged.
        time.sleep(Random(f"{SEED} {first}").uniform(0, 2) if first else 0)
        server.kill()
        cut_off += int(catalog.rows(WAITING)[0])
        server.start()

    # Only the catalog is asked, so no request can be what sets it going.
    wait_until(lambda: not catalog.rows(UNFILLED), "the collection to fill", timeout=180)
    assert cut_off and catalog.rows("SELECT id FROM segments")
    server.cli("sweep", "--older-than", "0s")
    assert chat.call("GET", path)["counts"]["ready"] == len(files) == rounds * batch
    collecting.assert_found(chat, path, files.values())
    for file, number in files.items():
        assert clients.content(chat, file) == pdf(number)
    assert "all sound" in server.cli("verify")
