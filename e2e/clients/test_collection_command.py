"""`attachd collection`, beside a running server whose clients see what it did."""

import subprocess

import pytest

from .errand import FACT, PDF


@pytest.fixture
def stores(connect_openai, server):
    return connect_openai(server).vector_stores


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "harbours"
    (folder / "north").mkdir(parents=True)
    (folder / "report.pdf").write_bytes(PDF)
    (folder / "oban.txt").write_text("Oban has a yellow crane.")
    (folder / "north/wick.txt").write_text("Wick has a lighthouse.")
    (folder / ".keys").write_text("The code is 4711.")
    return folder


def add(server, folder):
    """The collection's id, and the lines of the report."""
    command = server.command("collection", "add", "Harbours", folder, "--user", "alice")
    done = subprocess.run(command, env=server.env, capture_output=True, text=True, check=True)
    return done.stdout.strip(), done.stderr.splitlines()


def texts(stores, store, query):
    return [result.content[0].text for result in stores.search(store, query=query)]


def test_a_second_run_takes_only_what_has_changed(server, stores, folder):
    store, report = add(server, folder)
    assert report[-1] == "3 added, 0 removed, 0 unchanged."
    assert FACT in texts(stores, store, "January")[0] and not texts(stores, store, "4711")
    before = stores.files.list(store).data

    assert add(server, folder) == (store, ["0 added, 0 removed, 3 unchanged."])
    assert stores.files.list(store).data == before

    (folder / "oban.txt").write_text("Oban has a green crane.")
    (folder / "north/wick.txt").unlink()
    (folder / "leith.txt").write_text("Leith has a dry dock.")
    assert add(server, folder) == (store, ["2 added, 2 removed, 1 unchanged."])
    assert texts(stores, store, "crane") == ["Oban has a green crane."]
    assert texts(stores, store, "dock") and not texts(stores, store, "lighthouse")
    assert sum(file in before for file in stores.files.list(store)) == 1


def test_a_file_from_elsewhere_stays(server, stores, folder):
    store, _ = add(server, folder)
    stores.files.upload_and_poll(vector_store_id=store, file=("ayr.txt", b"Ayr has a pier."))

    assert add(server, folder)[1] == ["0 added, 0 removed, 3 unchanged."]
    assert texts(stores, store, "pier") == ["Ayr has a pier."]


def test_a_file_that_cannot_be_read_is_named(server, stores, folder):
    (folder / "cut.pdf").write_bytes(b"%PDF-1.4\nnothing follows")

    store, report = add(server, folder)

    assert any(line.startswith("cut.pdf: could not be read.") for line in report)
    assert server.cli("collection", "list", "--user", "alice") == f"{store}\tHarbours\t3 of 4\n"


def test_remove_takes_the_collection_and_its_files(connect_openai, server, folder):
    client = connect_openai(server)
    add(server, folder)

    server.cli("collection", "remove", "Harbours", "--user", "alice")

    assert not client.vector_stores.list().data and not client.files.list().data
