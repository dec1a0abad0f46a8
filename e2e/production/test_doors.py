"""Each door's flow, with every step sent to the other of two nodes."""

import hashlib
import json
import time
from base64 import b64decode, b64encode
from contextlib import contextmanager

from websockets.sync.client import connect

from harness import Text, make_pdf, make_png, request
from harness.sandbox import Notebook
from production import clients
from production.clients import text_file

SYNAPSE = "org.sagebionetworks.repo.model"
ENDLESS = Text("word " * 2000, delay=0.05)


def test_chat(user, model):
    pdf = make_pdf("The harbour opens in May.")
    part = user.call("GET", f"/api/attachments/{user.upload('a.pdf', pdf)['fileId']}")["part"]
    picture = user.upload("a.png", make_png())["part"]
    model.script(Text("It opens in May.", delay=0.1))

    first = user.ask(part, picture, "When?")
    assert (first.status, first.text) == ("complete", "It opens in May.")
    assert "data:image/" in json.dumps(model.requests[-1])

    second = user.ask("Are you sure?", skey=first.skey)  # three steps on, so on the other node
    assert second.status == "complete"
    assert "The harbour opens in May." in model.prompt()
    assert "It opens in May." in model.prompt()
    assert [clients.attached(user, first.skey, part) for _ in range(2)] == [pdf, pdf]
    user.call("DELETE", f"/api/conversations/{first.skey}")
    gone = user.request("GET", f"/api/conversations/{first.skey}")
    assert (gone.status, gone.json()["message"]) == (404, "No such conversation.")


def test_browser_session_begins_and_ends_on_either_node(user):
    as_json = {"Content-Type": "application/json"}
    body = json.dumps({"token": user.token}).encode()
    begun = request("POST", f"{next(user.urls)}/api/session", body, as_json)
    cookie = {"Cookie": begun.headers["Set-Cookie"].split(";")[0]}
    steps = [("GET", "me"), ("DELETE", "session"), ("GET", "me")]
    answers = [request(verb, f"{next(user.urls)}/api/{path}", None, cookie) for verb, path in steps]
    assert [answer.status for answer in answers] == [200, 204, 401]
    assert answers[-1].json()["message"] == "The token is not valid."


def test_model_is_told_whenever_a_change_of_node_loses_its_variables(nodes, model):
    notebook = Notebook(nodes[0], model)
    notebook.run("x = 'first'; open('made.txt', 'w').write('kept')")

    notebook.chat.url = nodes[1].url
    moved = notebook.run("x = 'second'; print(open('made.txt').read())")
    assert "kept" in moved.output and "variables" in moved.output

    notebook.chat.url = nodes[0].url
    back = notebook.run("print(globals().get('x'))")
    assert "first" not in back.output and "variables" in back.output


class Socket:
    def __init__(self, connection):
        self.connection = connection

    def send(self, kind, **fields):
        self.connection.send(json.dumps({"type": kind, **fields}))

    def read(self):
        frame = json.loads(self.connection.recv(30))
        return frame["event"]["data"] if frame["type"] == "replay" else frame

    def call(self, kind, **fields):
        self.send(kind, **fields)
        return self.read()

    def until_final(self):
        frames = [self.read()]
        while frames[-1].get("status") != "final":
            frames.append(self.read())
        return frames


@contextmanager
def gateway(user, **hello):
    """A socket to the next node, in the user's one session."""
    with connect(f"{next(user.urls).replace('http', 'ws')}/ws?token={user.token}") as connection:
        socket = Socket(connection)
        assert socket.call("hello", session_id="session", **hello)["type"] == "hello_ok"
        yield socket


def test_gateway(user, model):
    def step(kind, **fields):
        with gateway(user) as socket:
            return socket.call(kind, **fields)

    data = text_file(3000)
    ref = step("attachment_reserve", filename="a.txt", mime="text/plain", size=3000)["ref_id"]
    for offset in (2000, 0):
        chunk = b64encode(data[offset : offset + 1000]).decode()
        assert step("attachment_chunk", ref_id=ref, offset=offset, data=chunk)["offset"] == offset
    assert step("attachment_status", ref_id=ref)["missing"] == [[1000, 2000]]
    step("attachment_chunk", ref_id=ref, offset=1000, data=b64encode(data[1000:2000]).decode())
    closed = step("attachment_close", ref_id=ref, sha256=hashlib.sha256(data).hexdigest())
    assert b64decode(step("attachment_fetch", ref_id=ref)["data"]) == data

    model.script(Text("One two three four five.", delay=0.2))
    message = {"content": "Read it.", "attachments": [closed["attachment"]], "request_id": "r1"}
    accepted = step("message", **message)
    assert accepted["status"] == "accepted"
    with gateway(user, since=accepted["cursor"]) as socket:
        frames = socket.until_final()
    tokens = [frame["data"]["content"] for frame in frames if frame["type"] == "token_stream"]
    assert "".join(tokens) == frames[-1]["content"] == "One two three four five."
    assert data[:64].decode() in model.prompt()
    with gateway(user):
        assert step("message", **message)["status"] == "duplicate"


def test_gateway_turn_is_aborted_from_the_other_node(user, model):
    model.script(ENDLESS)
    with gateway(user) as first:
        assert first.call("message", content="Go on.")["status"] == "accepted"
        assert first.read()["type"] == "token_stream"
        with gateway(user) as second:
            second.send("abort")
            for socket in (first, second):
                assert socket.until_final()[-1]["outcome"] == {"status": "aborted"}


def test_synapse(user, model):
    def signed(method, url, body=None):
        assert url.startswith("https://chat.example/")
        response = request(method, url.replace("https://chat.example", next(user.urls)), body)
        assert response.status == 200, response
        return response.body

    def entity(kind, **fields):
        draft = {"concreteType": f"{SYNAPSE}.{kind}", "name": kind, **fields}
        return user.call("POST", "/repo/v1/entity", draft)["id"]

    size = 5 << 20
    data = text_file(size + 1000)
    plan = {"fileName": "a.txt", "contentType": "text/plain", "partSizeBytes": size}
    plan |= {"fileSizeBytes": len(data), "contentMD5Hex": hashlib.md5(data).hexdigest()}
    upload = "/file/v1/file/multipart"
    upload += "/" + user.call("POST", upload, plan)["uploadId"]
    for number, piece in [(2, data[size:]), (1, data[:size])]:
        urls = user.call("POST", f"{upload}/presigned/url/batch", {"partNumbers": [number]})
        signed("PUT", urls["partPresignedUrls"][0]["uploadPresignedUrl"], piece)
        added = user.call(
            "PUT", f"{upload}/add/{number}?partMD5Hex={hashlib.md5(piece).hexdigest()}"
        )
        assert added["addPartState"] == "ADD_SUCCESS"
    handle = user.call("PUT", f"{upload}/complete")["resultFileHandleId"]
    file = entity("FileEntity", parentId=entity("Project"), dataFileHandleId=handle)
    named = {"fileHandleId": handle, "associateObjectId": file, "associateObjectType": "FileEntity"}
    batch = {"requestedFiles": [named], "includePreSignedURLs": True}
    found = user.call("POST", "/file/v1/fileHandle/batch", batch)["requestedFiles"][0]
    assert signed("GET", found["preSignedURL"]) == data

    model.script(Text("It is all hex.", delay=0.1))
    session = user.call("POST", "/repo/v1/agent/session", {})["sessionId"]
    question = {"sessionId": session, "chatText": "What is it?", "attachments": [named]}
    job = user.call("POST", "/repo/v1/agent/chat/async/start", question)["token"]
    while (polled := user.request("GET", f"/repo/v1/agent/chat/async/get/{job}")).status == 202:
        time.sleep(0.1)
    assert polled.status == 201, polled
    assert polled.json()["responseText"] == "It is all hex."
    assert [entry["status"] for entry in polled.json()["attachmentStatuses"]] == ["STAGED"]
    assert user.call("GET", f"/repo/v1/agent/chat/async/get/{job}") == polled.json()
    assert "STAGED" in json.dumps(user.call("POST", f"/repo/v1/agent/chat/trace/{job}", {}))
    assert data[:64].decode() in model.prompt()


def test_openai(user, model):
    whole, pieces = text_file(500), [text_file(700), text_file(900)]
    first = clients.create_file(user, whole)
    upload = clients.begin_upload(user, 1600)
    parts = [clients.add_part(user, upload, piece) for piece in pieces]
    second = clients.complete_upload(user, upload, parts)
    assert clients.content(user, second) == b"".join(pieces)
    assert {file["id"] for file in user.call("GET", "/v1/files")["data"]} == {first, second}

    files = [{"type": "file", "file": {"file_id": file}} for file in (first, second)]
    question = {"model": "scripted", "messages": [{"role": "user", "content": files}]}
    answer = user.call("POST", "/v1/chat/completions", question)
    assert answer["choices"][0]["message"]["content"] == "Scripted reply."
    streamed = user.request("POST", "/v1/chat/completions", question | {"stream": True})
    assert b"Scripted" in streamed.body and streamed.body.endswith(b"data: [DONE]\n\n")
    for index in (0, 1):
        assert all(data[:64].decode() in model.prompt(index) for data in (whole, *pieces))

    assert user.call("DELETE", f"/v1/files/{first}")["deleted"]
    gone = user.request("GET", f"/v1/files/{first}")
    assert (gone.status, gone.json()["error"]["message"]) == (404, "No such file.")
