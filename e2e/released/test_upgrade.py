"""The manual's steps for an upgrade. The archive stands for the nodes that have been stopped."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from harness import ChatClient
from production import manual


def migrations(data_dir):
    with closing(sqlite3.connect(data_dir / "catalog.db")) as catalog:
        return catalog.execute("SELECT COUNT(*) FROM _sqlx_migrations").fetchone()[0]


def assert_goes_on(server, old):
    server.start()
    try:
        alice = ChatClient(server.url, old["tokens"]["alice"])
        assert alice.ask("Are you sure?", skey=old["chat"]["previewed"]).status == "complete"
    finally:
        server.stop()


def test_verify_may_be_the_first_to_open_it(old, stopped):
    assert stopped.cli("verify") == old["verified"]
    assert_goes_on(stopped, old)


@pytest.mark.parametrize("installation", ["sqlite"])
def test_backup_from_before_the_upgrade_is_restored(old, stopped, tmp_path):
    backup = shutil.copytree(stopped.data_dir, tmp_path / "backup")
    assert_goes_on(stopped, old)
    assert migrations(backup) < migrations(stopped.data_dir)

    shutil.rmtree(stopped.data_dir)
    assert manual.follow("Restore a data directory", stopped, {"BACKUP": backup}) == old["verified"]
    assert_goes_on(stopped, old)


@pytest.mark.parametrize("installation", ["sqlite"])
def test_catalog_of_a_later_version_is_refused(stopped):
    stopped.cli("verify")
    with closing(sqlite3.connect(stopped.data_dir / "catalog.db")) as catalog, catalog:
        catalog.execute("UPDATE _sqlx_migrations SET version = 999 WHERE version = 1")
    with pytest.raises(RuntimeError, match="newer"):
        stopped.cli("verify")
