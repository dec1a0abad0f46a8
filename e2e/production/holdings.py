"""A user with data of many kinds, and the check that an installation has it all."""

import json
from dataclasses import dataclass

from harness import Attachd, ChatClient, Json, make_pdf, wait_until

from . import clients, collecting

KEY = "first-send"
QUESTION = "When is the payroll run?"


@dataclass(frozen=True)
class Held:
    """What `fill` stored for alice. Her conversation and collection are shared with bob."""

    alice: str
    bob: str
    did: str
    skey: str
    part: Json
    pdf: bytes
    response: str
    collection: str
    sent: Json
    answers: dict[str, Json]
    usage: list[Json]


def usage(server: Attachd) -> list[Json]:
    return [json.loads(line) for line in server.cli("usage", "--json").splitlines()]


def calls(server: Attachd) -> int:
    return sum(line["calls"] for line in usage(server))


def fill(server: Attachd) -> Held:
    server.add_user("alice")
    token = server.cli("user", "token", "alice", "--name", "payroll-job", "--expires", "90d")
    alice, bob = ChatClient(server.url, token.strip()), server.client("bob")

    pdf = make_pdf("The payroll is run on Fridays.")
    part = alice.upload("payroll.pdf", pdf)["part"]
    skey = alice.ask(part, "Read this.").skey
    sent = clients.send_once(alice, skey, KEY, QUESTION).json()
    list(alice.stream(skey, sent["replyRkey"]))
    alice.call("PUT", f"/api/conversations/{skey}/sharing", {"mode": "people", "members": ["bob"]})
    public = alice.new_conversation()
    alice.call("PUT", f"/api/conversations/{public}/sharing", {"mode": "public"})

    file = clients.create_file(alice, b"The payroll clerk is Ngozi.")
    question = [{"role": "user", "content": [{"type": "input_file", "file_id": file}]}]
    response = alice.call("POST", "/v1/responses", {"model": "scripted", "input": question})["id"]
    wait_until(lambda: calls(server) == 3, "the calls to be recorded")

    collection = collecting.add_folder(server, server.config_path.with_name("logs"))
    alice.call("PUT", f"{collection}/files/{file}", {"attributes": {"year": 2024}})
    alice.call("PUT", f"{collection}/sharing", {"members": ["bob"]})
    collecting.wait_until_read(alice, collection)

    paths = [f"/api/conversations/{key}{end}" for key in (skey, public) for end in ("", "/sharing")]
    paths += ["/api/conversations?order=used", "/api/files", "/api/usage", "/v1/files"]
    paths += [f"/v1/responses/{response}", f"/v1/responses/{response}/input_items"]
    paths += [collection + end for end in ("", "/files", "/sharing", "/search?q=clerk")]
    answers = {path: alice.call("GET", path) for path in paths}
    did = alice.call("GET", "/api/me")["did"]
    tokens = alice.token, bob.token
    return Held(*tokens, did, skey, part, pdf, response, collection, sent, answers, usage(server))


def assert_whole(server: Attachd, held: Held) -> None:
    """It also goes on with the conversation and the response, so it can be called only once."""
    alice, bob = ChatClient(server.url, held.alice), ChatClient(server.url, held.bob)
    for path, answer in held.answers.items():
        found = alice.call("GET", path)
        assert found == answer, f"{path} is {found}, and was {answer}"
    assert usage(server) == held.usage
    assert "payroll-job" in server.cli("user", "tokens", "alice")
    assert clients.attached(alice, held.skey, held.part) == held.pdf
    assert len(bob.call("GET", f"/api/shared/{held.did}/{held.skey}")["messages"]) == 4
    assert clients.send_once(alice, held.skey, KEY, QUESTION).json() == held.sent
    collecting.assert_found(bob, held.collection, [0, collecting.MANY - 1])

    assert alice.ask("Are you sure?", skey=held.skey).status == "complete"
    following = {"model": "scripted", "input": "Who?", "previous_response_id": held.response}
    assert alice.call("POST", "/v1/responses", following)["status"] == "completed"
    assert "all sound" in server.cli("verify")
