"""The manual's backups, taken while a user uploads, and restored somewhere else."""

import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from harness import Attachd, ChatClient
from production import clients, holdings, manual
from production.clients import text_file


@contextmanager
def uploading(client):
    done = threading.Event()

    def work():
        while not done.wait(0.05):
            clients.create_file(client, text_file(5000))

    with ThreadPoolExecutor(1) as pool:
        working = pool.submit(work)
        try:
            yield
        finally:
            done.set()
        working.result()


def begin_upload(client):
    upload = clients.begin_upload(client, 11)
    return upload, clients.add_part(client, upload, b"hello ")


def assert_upload_ends(client, upload, first):
    parts = [first, clients.add_part(client, upload, b"world")]
    assert clients.content(client, clients.complete_upload(client, upload, parts)) == b"hello world"


def test_local_installation(server, model, tmp_path):
    held, carol = holdings.fill(server), server.client("carol")
    # No upload has come in pieces yet.
    manual.follow("Back up a data directory", server, {"BACKUP": tmp_path / "early"})
    unfinished = begin_upload(carol)
    backup = {"BACKUP": tmp_path / "backup"}
    with uploading(carol):
        assert "all sound" in manual.follow("Back up a data directory", server, backup)
    server.stop()
    shutil.rmtree(server.data_dir)

    restored = Attachd(tmp_path, {"models": [model.config()]})
    assert "all sound" in manual.follow("Restore a data directory", restored, backup)
    restored.start()
    try:
        holdings.assert_whole(restored, held)
        assert_upload_ends(ChatClient(restored.url, carol.token), *unfinished)
    finally:
        restored.stop()


def test_postgres_and_s3(start_node, services, storage, tmp_path):
    def variables():
        return {
            "BACKUP": tmp_path / "backup",
            "ATTACHD_STORAGE_DATABASE": storage["database"],
            "ATTACHD_STORAGE_BLOBS": storage["blobs"],
            "OBJECTS": storage["blobs"].replace("s3://", "store:"),
            "RCLONE_CONFIG_STORE_TYPE": "s3",
            "RCLONE_CONFIG_STORE_PROVIDER": "SeaweedFS",
            "RCLONE_CONFIG_STORE_ENDPOINT": s3["AWS_ENDPOINT"],
            "RCLONE_CONFIG_STORE_ACCESS_KEY_ID": s3["AWS_ACCESS_KEY_ID"],
            "RCLONE_CONFIG_STORE_SECRET_ACCESS_KEY": s3["AWS_SECRET_ACCESS_KEY"],
        }

    s3, node = services.s3.variables, start_node()
    held, carol = holdings.fill(node), node.client("carol")
    unfinished = begin_upload(carol)
    with uploading(carol):
        manual.follow("Back up PostgreSQL and S3", node, variables())
    node.cli("user", "remove", "alice")
    node.stop()

    storage |= services.new_storage()
    assert "all sound" in manual.follow("Restore PostgreSQL and S3", node, variables())
    restored = start_node()
    holdings.assert_whole(restored, held)
    assert_upload_ends(ChatClient(restored.url, carol.token), *unfinished)
