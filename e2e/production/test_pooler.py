"""Two nodes behind PgBouncer. They start at once, so both try to migrate through it."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import ChatClient, Text, wait_until
from production import clients, holdings
from production.clients import Balanced, text_file
from production.pooler import running_pooler


@pytest.fixture
def pooler(services):
    with running_pooler(services.postgres) as running:
        yield running


@pytest.fixture
def storage(storage, pooler):
    return storage | {"database": pooler.before(storage["database"])}


def test_concurrent_uploads_and_turns(nodes, model):
    tokens = [nodes[index % 2].add_user(f"user{index}") for index in range(4)]
    model.default = Text("One two three.", delay=0.05)

    def work(index):
        user = Balanced(nodes if index % 2 else nodes[::-1], tokens[index % 4])
        for _ in range(2):
            data = text_file(2000)
            part = user.upload("a.txt", data)["part"]
            turn = user.ask(part, "Count.")
            assert (turn.status, turn.text) == ("complete", "One two three.")
            assert clients.attached(user, turn.skey, part) == data

    with ThreadPoolExecutor(12) as pool:
        list(pool.map(work, range(12)))
    assert "all sound" in nodes[0].cli("verify")
    for node in nodes:
        assert '"level":"ERROR"' not in node.log() and "prepared statement" not in node.log()


def test_reply_is_followed_and_cancelled_from_the_other_node(nodes, user, model):
    here, there = (ChatClient(node.url, user.token) for node in nodes)
    model.script(Text("word " * 2000, delay=0.05))
    skey = here.new_conversation()
    rkey = here.send(skey, ["Go on."], {})["replyRkey"]
    events = there.stream(skey, rkey)
    next(event for event in events if event["type"] == "delta")
    assert there.cancel(skey, rkey)
    assert list(events)[-1]["status"] == "cancelled"


def test_commands_work_through_it(nodes):
    held = holdings.fill(nodes[0])
    nodes[1].cli("sweep", "--older-than", "0s")
    holdings.assert_whole(nodes[1], held)
    nodes[0].cli("user", "remove", "alice")
    assert "all sound" in nodes[1].cli("verify")


def test_copy_goes_through_it(server, services, storage, start_node):
    held = holdings.fill(server)
    server.stop()
    server.env |= services.s3.variables
    server.cli("copy", "--database", storage["database"], "--blobs", storage["blobs"])
    holdings.assert_whole(start_node(), held)


def test_nodes_outlast_its_restart(nodes, user, pooler):
    skey = user.ask("Hello.").skey
    pooler.kill()
    assert user.request("GET", f"/api/conversations/{skey}").status == 503
    pooler.start()
    wait_until(lambda: all(user.request("GET", "/readyz").status == 200 for _ in nodes), "both")
    assert user.ask("Again.", skey=skey).status == "complete"
