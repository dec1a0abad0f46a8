"""What nodes agree on through PostgreSQL: turns, limits and the sweep."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection

import pytest

from harness import ApiError, ChatClient, Text, wait_until
from production import clients
from production.clients import text_file

ENDLESS = Text("word " * 2000, delay=0.05)


def on_each(nodes):
    token = nodes[0].add_user("alice")
    return [ChatClient(node.url, token) for node in nodes]


def begin(client):
    """The conversation and the key of a new reply."""
    skey = client.new_conversation()
    return skey, client.send(skey, ["Go on."], {})["replyRkey"]


def first_words(events):
    return next(event["text"] for event in events if event["type"] == "delta")


def assert_cut_off(ending):
    assert ending["status"] == "error"
    assert "The server stopped" in ending["error"]


def test_reply_is_streamed_polled_and_cancelled_from_the_other_node(nodes, model):
    here, there = on_each(nodes)
    model.script(ENDLESS)
    skey, rkey = begin(here)
    events = there.stream(skey, rkey)
    text = first_words(events)
    assert there.messages(skey)[rkey]["status"] == "pending"

    assert there.cancel(skey, rkey)
    rest = list(events)
    assert rest[-1]["status"] == "cancelled"
    text += "".join(event["text"] for event in rest if event["type"] == "delta")
    record = there.messages(skey)[rkey]
    assert (record["status"], record["content"]["parts"][0]["text"]) == ("cancelled", text)


def test_turn_of_a_killed_node_ends_as_an_error_and_a_live_one_goes_on(nodes, model):
    doomed, survivor = on_each(nodes)
    model.script(ENDLESS, ENDLESS)
    live, dead = begin(survivor), begin(doomed)
    events = survivor.stream(*dead, timeout=60)
    first_words(events)

    nodes[0].kill()
    assert_cut_off(list(events)[-1])
    assert_cut_off(survivor.messages(dead[0])[dead[1]])
    assert survivor.ask("Again.", skey=dead[0]).status == "complete"
    assert survivor.cancel(*live)


def test_quota_holds_under_concurrent_uploads_to_both_nodes(start_node):
    size, room = 300_000, 5
    nodes = [start_node(quota_bytes=size * room + size // 2) for _ in range(2)]
    users = on_each(nodes)

    def upload(index):
        # Bytes with no text in them, since extracted text counts too.
        body = clients.form("file", b"\0" + os.urandom(size - 1), purpose="user_data")
        return users[index % 2].request("POST", "/v1/files", *body)

    with ThreadPoolExecutor(24) as pool:
        answers = list(pool.map(upload, range(24)))
    assert sorted(answer.status for answer in answers) == [200] * room + [413] * (24 - room)
    codes = {answer.json()["error"]["code"] for answer in answers if answer.status == 413}
    assert codes == {"storage_quota_exceeded"}
    assert f"Checked {room} blobs" in nodes[0].cli("verify")

    stored = next(answer.json()["id"] for answer in answers if answer.status == 200)
    users[0].call("DELETE", f"/v1/files/{stored}")
    assert upload(1).status == 200
    over = upload(0)
    assert (over.status, over.json()["error"]["code"]) == (413, "storage_quota_exceeded")


def test_limit_on_turns_counts_those_of_both_nodes(start_node, model):
    here, there = on_each([start_node(limits={"concurrent_turns": 1}) for _ in range(2)])
    model.script(ENDLESS)
    turn = begin(here)
    with pytest.raises(ApiError, match=r"^429: .*under way"):
        begin(there)
    assert there.cancel(*turn)


def test_one_node_makes_the_first_user_and_one_sweeps(nodes):
    def count(text):
        return sum(node.log().count(text) for node in nodes)

    wait_until(lambda: count('"swept"'), "a sweep")
    nodes[1].restart()
    assert (count("Sign in:"), count('"swept"')) == (1, 1)


def test_sigterm_lets_a_reply_and_an_upload_finish(nodes, model):
    leaving, staying = on_each(nodes)
    data = text_file(600_000)
    upload = HTTPConnection("127.0.0.1", nodes[0].port, timeout=30)
    headers = {"Authorization": f"Bearer {leaving.token}", "Content-Length": str(len(data))}
    upload.request("POST", "/api/attachments", data[:1000], headers)
    model.script(Text("word " * 20, delay=0.1))
    turn = begin(leaving)
    events = leaving.stream(*turn)
    first_words(events)

    os.kill(nodes[0].pid, signal.SIGTERM)
    wait_until(lambda: "draining" in nodes[0].log(), "the drain")
    upload.send(data[1000:])
    assert upload.getresponse().status == 201
    upload.close()
    assert list(events)[-1]["status"] == "complete"
    wait_until(lambda: not nodes[0].running, "the node to exit", timeout=15)
    assert staying.messages(turn[0])[turn[1]]["content"]["parts"][0]["text"] == "word " * 20


def test_reply_that_outlasts_the_drain_is_an_error_on_record(start_node, model):
    nodes = [start_node(limits={"drain_seconds": 1}) for _ in range(2)]
    leaving, staying = on_each(nodes)
    model.script(ENDLESS)
    skey, rkey = begin(leaving)
    first_words(leaving.stream(skey, rkey))
    nodes[0].stop(timeout=10)
    assert_cut_off(staying.messages(skey)[rkey])
