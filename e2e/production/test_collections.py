"""Collections on PostgreSQL and S3, from two nodes."""

import subprocess
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from harness import ChatClient, ToolCall, wait_until
from production import collecting
from production.collecting import MANY, assert_found, fact, found, word
from production.services import prefix_of

FILLED = "SELECT COUNT(*) FROM collections WHERE filled = version"


@pytest.fixture
def sql(services, storage):
    return partial(services.postgres.sql, storage["database"])


@pytest.fixture
def path(nodes, user, tmp_path):
    """Of a collection of `user`."""
    return collecting.add_folder(nodes[0], tmp_path / "logs")


@pytest.fixture
def key_of(user, storage):
    """`key_of(cid)` names one of the user's objects."""
    return f"{prefix_of(storage)}blobs/{user.call('GET', '/api/me')['did']}/{{}}".format


def on_each(nodes, token):
    return [ChatClient(node.url, token) for node in nodes]


def test_both_nodes_fill_one_collection_at_once_and_search_it_alike(nodes, user, sql):
    path, (here, there) = collecting.create(user), on_each(nodes, user.token)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: collecting.upload([here, there][n % 2], path, n), range(MANY)))

    assert collecting.wait_until_read(user, path)["ready"] == MANY
    wait_until(lambda: sql(FILLED) == "1", "the merge")
    assert int(sql("SELECT SUM(items) FROM segments")) == int(
        sql("SELECT COUNT(segment) FROM items")
    )
    assert_found(user, path, range(MANY))
    search = f"{path}/search?q=payroll"
    assert here.call("GET", search) == there.call("GET", search)
    assert "all sound" in nodes[1].cli("verify")


def test_one_more_file_is_found_from_the_other_node_and_rewrites_no_segment(nodes, user, path, sql):
    here, there = on_each(nodes, user.token)
    segments = sql("SELECT id FROM segments ORDER BY id")
    assert segments and not found(there, path, MANY)

    collecting.upload(here, path, MANY)

    wait_until(lambda: sql(FILLED) == "1", "the file to be read")
    assert_found(there, path, [0, MANY])
    assert sql("SELECT id FROM segments ORDER BY id") == segments


def test_a_deleted_file_leaves_both_nodes_at_once_and_then_the_bucket(
    nodes, user, path, services, storage, sql
):
    here, there = on_each(nodes, user.token)
    (item,) = here.call("GET", f"{path}/files?q=log7.")["files"]
    for client in (here, there):
        assert_found(client, path, [7])
    holder = sql(
        f"SELECT s.cid FROM segments s JOIN items i ON i.segment = s.id AND i.cid = '{item['cid']}'"
    )

    assert holder

    here.call("DELETE", f"/v1/files/{item['fileId']}")

    for client in (there, here):
        assert not found(client, path, 7)
        assert client.call("GET", path)["counts"]["total"] == MANY - 1
    wait_until(lambda: sql(FILLED) == "1", "the merge")
    nodes[1].cli("sweep", "--older-than", "0s")
    keys = services.s3.keys(prefix_of(storage))
    assert not any(key.endswith((item["cid"], holder)) for key in keys)
    objects = b"".join(services.s3.read(prefix_of(storage) + key) for key in keys)
    assert fact(8).encode() in objects and word(7).lower().encode() not in objects.lower()
    assert_found(user, path, [6, 8])


def test_a_share_that_one_node_takes_away_is_gone_on_the_other(nodes, user, path, model):
    alice, bob = ChatClient(nodes[0].url, user.token), nodes[1].client("bob")
    alice.call("PUT", f"{path}/sharing", {"members": ["bob"]})
    (item,) = bob.call("GET", f"{path}/files?q=log3.")["files"]
    reads = [path, f"{path}/files", f"{path}/search?q={word(3)}"]
    reads.append(f"/v1/vector_stores/{path.rpartition('/')[2]}/files/{item['fileId']}/content")
    assert [bob.request("GET", read).status for read in reads] == [200] * len(reads)
    model.script(ToolCall("read_file", {"name": collecting.name(5)}))
    skey = bob.ask(bob.call("GET", path)["part"], f"What of {word(3)}?").skey
    assert fact(3) in model.prompt() and fact(5) in model.prompt()

    alice.call("PUT", f"{path}/sharing", {"members": []})

    assert [bob.request("GET", read).status for read in reads] == [404] * len(reads)
    assert bob.call("GET", "/api/collections")["collections"] == []
    model.script(ToolCall("read_file", {"name": collecting.name(6)}))
    assert bob.ask(f"And {word(4)}?", skey=skey).status == "complete"
    assert not any(fact(number) in model.prompt() for number in range(MANY))
    assert fact(5) not in str(bob.messages(skey))


def test_the_other_node_finishes_what_a_killed_one_was_reading(start_node, sql):
    slow = {"types": ["text/plain"], "command": ["sleep", "20"]}
    doomed = start_node(ingest={"programs": [slow]})
    alice = doomed.client()
    path = collecting.create(alice)
    for number in range(3):
        collecting.upload(alice, path, number)
    wait_until(lambda: sql("SELECT COUNT(*) FROM leases WHERE name LIKE 'vs_%'") == "1", "a lease")
    survivor = ChatClient(start_node().url, alice.token)
    assert survivor.call("GET", path)["counts"]["waiting"] == 3

    doomed.kill()

    assert collecting.wait_until_read(survivor, path)["ready"] == 3
    assert_found(survivor, path, range(3))


def test_a_sweep_keeps_a_collection_and_takes_all_of_a_deleted_one(
    nodes, user, path, services, storage, sql
):
    segments = sql("SELECT cid FROM segments").split()

    nodes[1].cli("sweep", "--older-than", "0s")
    keys = services.s3.keys(prefix_of(storage))
    assert segments and {key.rpartition("/")[2] for key in keys} >= set(segments)
    assert_found(user, path, range(MANY))

    user.call("DELETE", path)
    nodes[1].cli("sweep", "--older-than", "0s")
    assert services.s3.keys(prefix_of(storage)) == []
    assert sql("SELECT COUNT(*) FROM items UNION SELECT COUNT(*) FROM segments") == "0"


def test_verify_names_a_lost_file_and_a_lost_segment(nodes, path, services, sql, key_of):
    lost = [sql(f"SELECT cid FROM {table} LIMIT 1") for table in ("items", "segments")]
    for cid in lost:
        services.s3.request("DELETE", key_of(cid))

    command, env = nodes[1].command("verify"), nodes[1].env
    done = subprocess.run(command, env=env, capture_output=True, text=True)

    assert done.returncode == 1
    assert all(f"{cid} is missing" in done.stdout for cid in lost), done.stdout


def test_a_lost_segment_is_made_again(nodes, user, path, services, sql, key_of):
    for cid in sql("SELECT cid FROM segments").split():
        services.s3.request("DELETE", key_of(cid))

    assert_found(user, path, range(4))

    wait_until(lambda: sql(FILLED) == "1", "the merge")
    assert sql("SELECT SUM(items) FROM segments") == str(MANY)
    assert_found(user, path, range(4))
    nodes[0].cli("sweep", "--older-than", "0s")
    assert "all sound" in nodes[0].cli("verify")


def test_a_removed_reader_leaves_the_collection_whole(nodes, user, path):
    bob = nodes[0].client("bob")
    user.call("PUT", f"{path}/sharing", {"members": ["bob"]})
    assert bob.ask(bob.call("GET", path)["part"], f"What of {word(3)}?").status == "complete"

    nodes[1].cli("user", "remove", "bob")

    assert user.call("GET", f"{path}/sharing")["members"] == []
    nodes[1].cli("sweep", "--older-than", "0s")
    assert_found(user, path, [3, 4])


def test_a_removed_owner_leaves_nothing_in_a_readers_chat(
    nodes, user, path, model, services, storage
):
    bob = nodes[0].client("bob")
    user.call("PUT", f"{path}/sharing", {"members": ["bob"]})
    model.script(ToolCall("read_file", {"name": collecting.name(5)}))
    skey = bob.ask(bob.call("GET", path)["part"], "What is there?").skey
    assert fact(5) in model.prompt()

    nodes[1].cli("user", "remove", "alice")

    assert bob.request("GET", path).status == 404
    assert bob.ask("Go on.", skey=skey).status == "complete"
    assert fact(5) not in model.prompt()
    assert fact(5) not in services.postgres.dump(storage["database"])
    assert services.s3.keys(prefix_of(storage)) == []
