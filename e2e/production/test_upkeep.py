"""`copy`, `verify`, the sweep and `user remove`, on PostgreSQL and S3."""

import sqlite3
import subprocess
from contextlib import closing

import pytest

from harness import ChatClient, make_pdf, make_png, wait_until
from production import clients, holdings
from production.clients import text_file
from production.services import prefix_of


def test_copy_of_a_local_installation_is_served(server, chat, model, services, storage, start_node):
    pdf, large = make_pdf("The harbour opens in May."), text_file(6 << 20)
    part = chat.upload("a.pdf", pdf)["part"]
    turn = chat.ask(part, chat.upload("a.png", make_png())["part"], "When? \0 ünïcode")
    records = chat.messages(turn.skey)
    file = clients.create_file(chat, large)
    upload = clients.begin_upload(chat, 11)
    first = clients.add_part(chat, upload, b"hello ")
    project = {"concreteType": "org.sagebionetworks.repo.model.Project", "name": "Sales"}
    project = chat.call("POST", "/repo/v1/entity", project)

    server.env |= services.s3.variables
    copy = ["copy", "--database", storage["database"], "--blobs", storage["blobs"]]
    with pytest.raises(RuntimeError, match="Stop the server"):
        server.cli(*copy)
    server.stop()
    audit = server.cli("audit")
    assert "all sound" in server.cli(*copy)
    assert "all sound" in server.cli(*copy), "a second run is harmless"

    node = start_node()
    assert audit and node.cli("audit") == audit
    moved = ChatClient(node.url, chat.token)
    assert moved.messages(turn.skey) == records
    assert clients.attached(moved, turn.skey, part) == pdf
    assert clients.content(moved, file) == large
    assert moved.call("GET", f"/repo/v1/entity/{project['id']}") == project
    parts = [first, clients.add_part(moved, upload, b"world")]
    assert clients.content(moved, clients.complete_upload(moved, upload, parts)) == b"hello world"
    assert moved.ask("Are you sure?", skey=turn.skey).status == "complete"
    assert "The harbour opens in May." in model.prompt()


def test_copy_takes_open_uploads_and_what_is_in_the_bucket_already(
    server, chat, services, storage, start_node
):
    upload = clients.begin_upload(chat, 11)
    first = clients.add_part(chat, upload, b"hello ")
    server.stop()
    server.env |= services.s3.variables | {"ATTACHD_STORAGE_BLOBS": storage["blobs"]}
    server.cli("copy")

    server.start()
    chat = ChatClient(server.url, chat.token)
    file = clients.complete_upload(chat, upload, [first, clients.add_part(chat, upload, b"world")])
    server.stop()
    assert "all sound" in server.cli("copy", "--database", storage["database"])
    assert clients.content(ChatClient(start_node().url, chat.token), file) == b"hello world"


def test_copy_refuses_a_database_with_other_users(server, services, storage, start_node):
    start_node()
    server.stop()
    server.env |= services.s3.variables
    with pytest.raises(RuntimeError, match="already has other users"):
        server.cli("copy", "--database", storage["database"], "--blobs", storage["blobs"])


def test_verify_names_a_missing_object_and_a_changed_one(start_node, services, storage):
    node = start_node()
    chat = node.client()
    lost, changed = (
        chat.upload("a.txt", text_file(99))["part"]["file"]["ref"]["$link"] for _ in "ab"
    )
    folder = f"{prefix_of(storage)}blobs/{chat.call('GET', '/api/me')['did']}"
    services.s3.request("DELETE", f"{folder}/{lost}")
    services.s3.request("PUT", f"{folder}/{changed}", text_file(99))

    done = subprocess.run(node.command("verify"), env=node.env, capture_output=True, text=True)
    assert done.returncode == 1
    assert f"{lost} is missing" in done.stdout and f"{changed} is damaged" in done.stdout


def test_removed_user_leaves_no_object_and_no_row_but_the_audit(nodes, user, services, storage):
    bob = nodes[1].client("bob")
    shared = text_file(500)
    kept = clients.create_file(bob, shared)
    bobs = set(services.s3.keys(prefix_of(storage)))

    did = user.call("GET", "/api/me")["did"]
    files = {"payroll.pdf": make_pdf("Payroll"), "payroll.png": make_png(3000, 9), "b.txt": shared}
    parts = [user.upload(name, data)["part"] for name, data in files.items()]
    assert user.ask(*parts, "Sum the payroll.").status == "complete"
    clients.create_file(user, text_file(6 << 20))
    clients.add_part(user, clients.begin_upload(user, 99), b"payroll")
    assert set(services.s3.keys(prefix_of(storage))) > bobs

    nodes[0].cli("user", "remove", "alice")
    assert set(services.s3.keys(prefix_of(storage))) == bobs
    for refusal in [user.request("GET", "/api/me") for _ in nodes]:
        assert (refusal.status, refusal.json()["message"]) == (401, "The token is not valid.")
    assert clients.content(bob, kept) == shared
    dump = services.postgres.dump(storage["database"]).lower()
    assert "payroll" not in dump and "alice" not in dump
    tables = [table.split()[0] for table in dump.split("\ncopy public.") if did in table]
    assert tables == ["audit"]


def test_copy_and_a_sweep_keep_collections_responses_shares_usage_tokens_and_keys(
    server, services, storage, start_node, model
):
    held = holdings.fill(server)
    server.stop()
    server.env |= services.s3.variables
    server.cli("copy", "--database", storage["database"], "--blobs", storage["blobs"])
    node = start_node()
    node.cli("sweep", "--older-than", "0s")
    holdings.assert_whole(node, held)
    assert "Ngozi" in model.prompt()


def test_old_responses_tokens_and_keys_go(start_node, services, storage):
    node = start_node()
    held = holdings.fill(node)
    node.stop()

    def sql(statement):
        return services.postgres.sql(storage["database"], statement)

    sql("UPDATE sends SET created_at = 1; UPDATE tokens SET expires_at = 1 WHERE name IS NOT NULL")
    node.cli("sweep")
    start_node(clients={"response_seconds": 1})
    wait_until(lambda: sql("SELECT COUNT(*) FROM conversations") == "2", "the response", timeout=90)
    assert sql("SELECT COUNT(*) FROM sends") == "0"
    assert "payroll-job" not in node.cli("user", "tokens", "alice")
    assert holdings.usage(node) == held.usage
    assert "all sound" in node.cli("verify")


def test_verify_names_what_a_stored_response_has_lost(start_node, services, storage):
    node = start_node()
    file = {"type": "input_file", "filename": "a.txt", "file_data": "data:text/plain;base64,aGk="}
    question = {"model": "scripted", "input": [{"role": "user", "content": [file]}]}
    node.client().call("POST", "/v1/responses", question)
    for key in services.s3.keys(prefix_of(storage)):
        services.s3.request("DELETE", prefix_of(storage) + key)

    done = subprocess.run(node.command("verify"), env=node.env, capture_output=True, text=True)
    assert done.returncode == 1 and "is missing" in done.stdout


def test_reading_that_was_cut_off_is_copied_and_finished(
    start_attachd, services, storage, start_node
):
    slow = {"types": ["application/pdf"], "command": ["sleep", "20"]}
    server = start_attachd({"ingest": {"programs": [slow]}})
    chat = server.client()
    file = clients.create_file(chat, make_pdf("The harbour opens in May."))
    wait_until(lambda: open_readings(server.data_dir), "the reading to be on record")
    server.kill()
    server.env |= services.s3.variables
    server.cli("copy", "--database", storage["database"], "--blobs", storage["blobs"])

    def count():
        return services.postgres.sql(storage["database"], "SELECT COUNT(*) FROM open_readings")

    assert count() == "1"
    moved = ChatClient(start_node().url, chat.token)
    wait_until(lambda: count() == "0", "the reading to end", timeout=90)
    (listed,) = moved.call("GET", "/v1/files")["data"]
    assert (listed["id"], listed["status"]) == (file, "processed")


def open_readings(data_dir):
    with closing(sqlite3.connect(data_dir / "catalog.db")) as catalog:
        return catalog.execute("SELECT * FROM open_readings").fetchall()


def test_removed_user_leaves_no_collection_response_share_usage_token_or_key(
    nodes, services, storage
):
    held = holdings.fill(nodes[0])
    bob = ChatClient(nodes[1].url, held.bob)
    sharing = f"/api/conversations/{bob.new_conversation()}/sharing"
    bob.call("PUT", sharing, {"mode": "people", "members": ["alice"]})

    nodes[1].cli("user", "remove", "alice")
    assert bob.request("GET", f"/api/shared/{held.did}/{held.skey}").status == 404
    assert bob.request("GET", held.collection).status == 404
    assert bob.call("GET", sharing)["members"] == []
    assert holdings.usage(nodes[0]) == []
    assert services.s3.keys(prefix_of(storage)) == []
    dump = services.postgres.dump(storage["database"]).lower()
    assert "payroll" not in dump and "alice" not in dump
    tables = [table.split()[0] for table in dump.split("\ncopy public.") if held.did in table]
    assert set(tables) <= {"audit"}
