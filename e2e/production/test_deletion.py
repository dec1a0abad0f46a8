"""A word is planted in a file that every door and tool uses. Deleting it leaves it nowhere."""

import json
from base64 import b64encode
from contextlib import suppress

import pytest

from harness import ChatClient, ToolCall, make_pdf, wait_until
from harness.sandbox import python_call, sandbox_config
from production import clients
from production.services import prefix_of
from released import doors

WORD = "xylophonist"
PDF = make_pdf(f"The {WORD} sails at nine.", *["The tide comes in, and the tide goes out."] * 150)
OTHER = "The ferry is late."
PREVIEW = {"provider": "preview", "id": "preview"}
# Each is given the file's id, in hex, and its CID.
ROUTES = {
    "chat": lambda _, cid: f"/api/files/{cid}",
    "openai": lambda id, _: f"/v1/files/file-{id}",
    "anthropic": lambda id, _: f"/anthropic/v1/files/file_{id}",
    "synapse": lambda id, _: f"/file/v1/fileHandle/{int(id, 16)}",
}


class Installation:
    """Its nodes, and all that they have stored."""

    def __init__(self, nodes, services=None, storage=None):
        self.nodes, self.services, self.storage = nodes, services, storage

    def places_with(self, word):
        found = []
        for node in self.nodes:
            for path in filter(lambda path: path.is_file(), node.data_dir.rglob("*")):
                with suppress(FileNotFoundError):
                    found += [str(path)] * (word.encode() in path.read_bytes())
            found += ["log"] * (word in node.log())
        if self.services:
            found += ["catalog"] * (word in self.services.postgres.dump(self.storage["database"]))
            s3 = self.services.s3
            prefix = prefix_of(self.storage)
            found += [key for key in s3.keys(prefix) if word.encode() in s3.read(prefix + key)]
        return found


@pytest.fixture(params=["sqlite", "postgres"])
def installation(request, start_attachd, model):
    config = sandbox_config(model) | {"models": [model.config(context_tokens=8000, vision=True)]}
    if request.param == "sqlite":
        return Installation([start_attachd(config)])
    services, storage = request.getfixturevalue("services"), request.getfixturevalue("storage")
    nodes = [start_attachd(config | {"storage": storage}, services.s3.variables) for _ in range(2)]
    return Installation(nodes, services, storage)


def read_it():
    return ToolCall("read_file", {"name": "plan.pdf"})


def print_it():
    return python_call(
        "print([row for row in open('attachments/plan.pdf', 'rb') if b'nine' in row])"
    )


def use_in_chats(alice, model, file):
    part = alice.call("GET", f"/api/attachments/{file}")["part"]
    other = alice.upload("other.txt", OTHER.encode())["part"]
    model.script(
        read_it(),
        ToolCall("search_files", {"query": "who sails at nine"}),
        ToolCall("compare_files", {"old": "plan.pdf", "new": "other.txt"}),
        ToolCall("view_page", {"name": "plan.pdf"}),
        print_it(),
        "Done.",
    )
    skey = alice.ask(part, other, "Use every tool.").skey
    outputs = [
        part["output"]
        for message in alice.messages(skey).values()
        for part in message["content"]["parts"]
        if "output" in part
    ]
    assert [WORD in output for output in outputs] == [True, True, True, False, True]
    assert WORD in alice.ask("Show it.", skey=skey, model=PREVIEW).text
    alice.call("PUT", f"/api/conversations/{skey}/sharing", {"mode": "public"})
    return skey, part["file"]["ref"]["$link"]


def use_in_responses(alice, model, file):
    tools = [{"type": "code_interpreter", "container": {"type": "auto"}}]
    tools.append({"type": "function", "name": "weather"})
    question = [{"role": "user", "content": [{"type": "input_file", "file_id": file}]}]
    model.script(read_it(), print_it(), ToolCall("weather", {}))
    first = alice.call("POST", "/v1/responses", {"input": question, "tools": tools})
    answer = {
        "type": "function_call_output",
        "call_id": first["output"][-1]["call_id"],
        "output": "Fog",
    }
    following = {"input": [answer], "tools": tools, "previous_response_id": first["id"]}
    second = alice.call("POST", "/v1/responses", following)
    following = {"input": "Show it.", "model": "preview", "previous_response_id": second["id"]}
    third = alice.call("POST", "/v1/responses", following)
    assert WORD in json.dumps(first) and WORD in json.dumps(third)
    return [first["id"], second["id"], third["id"]]


def use_without_a_history(alice, file):
    inline = {"filename": "plan.pdf", "file_data": b64encode(PDF).decode()}
    for given in [{"file_id": file}, inline]:
        message = {"role": "user", "content": [{"type": "file", "file": given}]}
        alice.call("POST", "/v1/chat/completions", {"messages": [message]})
    document = {"type": "document", "source": {"type": "file", "file_id": file}}
    message = {"role": "user", "content": [document]}
    alice.call("POST", "/anthropic/v1/messages", {"max_tokens": 100, "messages": [message]})
    call = {"name": "read_file", "arguments": {"name": "plan.pdf"}}
    asked = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
    accept = {"Accept": "application/json, text/event-stream"}
    assert WORD.encode() in alice.request("POST", "/mcp", asked, accept).body


def use_at_the_gateway(alice, file):
    attachment = {"filename": "plan.pdf", "mime": "application/pdf", "ref_id": file}
    with doors.gateway(alice) as socket:
        socket.call("join", agent_id="preview")
        assert WORD in socket.turn(content="Show it.", attachments=[attachment])[-1]["content"]


def use_in_anothers_session(alice, bob, model, handle):
    kind = "org.sagebionetworks.repo.model."
    project = alice.call("POST", "/repo/v1/entity", {"concreteType": f"{kind}Project", "name": "P"})
    entity = {"concreteType": f"{kind}FileEntity", "name": "plan.pdf", "parentId": project["id"]}
    entity = alice.call("POST", "/repo/v1/entity", entity | {"dataFileHandleId": handle})
    acl = alice.call("GET", f"/repo/v1/entity/{project['id']}/acl")
    reader = int(bob.call("GET", "/repo/v1/userProfile")["ownerId"])
    acl["resourceAccess"].append({"principalId": reader, "accessType": ["READ", "DOWNLOAD"]})
    alice.call("PUT", f"/repo/v1/entity/{project['id']}/acl", acl)
    wanted = {"agentAccessLevel": "READ_YOUR_PRIVATE_DATA"}
    session = bob.call("POST", "/repo/v1/agent/session", wanted)["sessionId"]
    association = {"fileHandleId": handle, "associateObjectId": entity["id"]}
    model.script(print_it(), "Done.")
    doors.run_job(bob, session, "Print it.", [association | {"associateObjectType": "FileEntity"}])
    assert WORD in json.dumps(model.requests[-1])
    return session


@pytest.mark.parametrize("route", [*ROUTES, "removal of the user"])
def test_a_deleted_file_is_nowhere(installation, model, route):
    first, last = installation.nodes[0], installation.nodes[-1]
    alice, bob = first.client("alice"), first.client("bob")
    body, headers = clients.form("file", PDF, name="plan.pdf", purpose="user_data")
    file = alice.call("POST", "/v1/files", body, headers)["id"]
    skey, cid = use_in_chats(alice, model, file)
    responses = use_in_responses(alice, model, file)
    use_without_a_history(alice, file)
    use_at_the_gateway(alice, file)
    session = use_in_anothers_session(alice, bob, model, str(int(file[5:], 16)))
    shared = f"/api/shared/{alice.call('GET', '/api/me')['did']}/{skey}"
    assert any("sandbox-" in place for place in installation.places_with(WORD))

    if route in ROUTES:
        elsewhere = ChatClient(last.url, alice.token)
        assert elsewhere.request("DELETE", ROUTES[route](file[5:], cid)).status < 300
    else:
        last.cli("user", "remove", "alice")
    if route not in ROUTES or last is not first:
        wait_until(lambda: not installation.places_with(WORD), "another process to notice")
    assert installation.places_with(WORD) == []

    model.requests.clear()
    doors.run_job(bob, session, "Go on.")
    if route in ROUTES:
        assert alice.ask("Go on.", skey=skey).status == "complete"
        assert "[The file plan.pdf has been deleted.]" in model.prompt()
        assert OTHER in model.prompt()
        following = {"input": "Go on.", "previous_response_id": responses[-1]}
        assert alice.call("POST", "/v1/responses", following)["store"] is True
        seen = [alice.call("GET", f"/v1/responses/{response}") for response in responses]
        assert WORD not in json.dumps([seen, bob.call("GET", shared)])
    assert WORD not in json.dumps(model.requests)
    last.cli("sweep")
    assert installation.places_with(WORD) == []
    assert "all sound" in last.cli("verify")
