"""What a release stored is all there, and can be carried on with. `write.py` says what that is."""

import hashlib
import json
from base64 import b64decode

from harness import request, wait_until
from production import clients, collecting
from released import doors


def said(model):
    """The user's messages in the latest request, as JSON: text and images, and no tool's output."""
    messages = [message for message in model.requests[-1]["messages"] if message["role"] == "user"]
    return json.dumps(messages, ensure_ascii=False)


def without_additions(found, old):
    """`found`, less the fields that the release's answer did not have."""
    if isinstance(found, dict) and isinstance(old, dict):
        return {key: without_additions(found[key], old[key]) for key in old if key in found}
    if isinstance(found, list) and isinstance(old, list) and len(found) == len(old):
        return [without_additions(*pair) for pair in zip(found, old, strict=True)]
    return found


def assert_all_served(old, files, alice, bob):
    """Every record is as the release answered it, and every file as it was sent."""
    for name, user in {"alice": alice, "bob": bob}.items():
        for path, answer in old["answers"][name].items():
            assert without_additions(user.call("GET", path), answer) == answer, f"{name}: {path}"

    ids = {name: upload["fileId"] for name, upload in old["chat"]["uploads"].items()}
    ids |= old["openai"]["files"]
    ids["cargo.txt"] = old["gateway"]["attachment"]["ref_id"]
    ids["survey.txt"] = old["synapse"]["handle"]
    for name, file_id in ids.items():
        assert clients.content(alice, file_id) == files[name], name

    for user, key, names in [
        (alice, "previewed", ["Fähre.txt", "tides.pdf", "flag.png"]),
        (alice, "called", ["tides.pdf"]),
        (bob, "bobs", ["private.txt", "Fähre.txt"]),
    ]:
        skey = old["chat"][key]
        *parts, _question = next(iter(user.messages(skey).values()))["content"]["parts"]
        assert [part["name"] for part in parts] == names
        for part in parts:
            blob = {"file": part.get("file") or part["image"]}
            assert clients.attached(user, skey, blob) == files[part["name"]]


def test_everything_is_served_also_after_a_sweep_and_a_restart(old, files, server, alice, bob):
    assert [json.loads(line) for line in server.cli("audit").splitlines()] == old["audit"]
    assert {entry["action"] for entry in old["audit"]} == {"download", "stage", "upload"}
    assert server.cli("user", "list") == old["users"]
    assert server.cli("verify") == old["verified"]
    assert_all_served(old, files, alice, bob)

    # Only a reference can keep a blob from this sweep.
    server.cli("sweep", "--older-than", "0s")
    server.restart()
    assert_all_served(old, files, alice, bob)
    assert "all sound" in server.cli("verify")


def test_old_data_has_the_newer_features(old, server, alice, bob):
    chat, did = old["chat"], old["answers"]["alice"]["/api/me"]["did"]

    def used(words=""):
        listed = alice.call("GET", f"/api/conversations?order=used&q={words}")["conversations"]
        return [conversation["skey"] for conversation in listed]

    def calls():
        return sum(total["calls"] for total in alice.call("GET", "/api/usage")["usage"])

    assert used("sail") == [chat["previewed"]] and used()[0] != chat["previewed"]
    before = calls()
    first, again = (clients.send_once(alice, chat["previewed"], "key").json() for _ in range(2))
    assert first == again
    assert list(alice.stream(chat["previewed"], first["replyRkey"]))[-1]["status"] == "complete"
    assert used()[0] == chat["previewed"]
    wait_until(lambda: calls() == before + 1, "the call to be recorded")

    shared = f"/api/shared/{did}/{chat['called']}"
    assert bob.request("GET", shared).status == 404
    alice.call("PUT", f"/api/conversations/{chat['called']}/sharing", {"mode": "public"})
    assert bob.request("GET", shared).status == 200

    (tides,) = (it for it in alice.call("GET", "/api/files")["files"] if it["name"] == "tides.pdf")
    assert {each["skey"] for each in tides["chats"]} == {chat["previewed"], chat["called"]}
    alice.call("DELETE", f"/api/files/{tides['cid']}")
    assert "all sound" in server.cli("verify")

    rows = [line.split("\t") for line in server.cli("user", "tokens", "alice").splitlines()[1:]]
    assert sorted(row[1] for row in rows) == ["(browser)", "-"]
    server.cli("user", "revoke", "alice", next(row[0] for row in rows if row[1] == "-"))
    assert alice.request("GET", "/api/me").status == 401


def test_old_files_make_a_collection(old, server, alice, bob):
    path = collecting.create(alice)
    ids = [upload["fileId"] for upload in old["chat"]["uploads"].values()]
    for file_id in ids:
        alice.call("PUT", f"{path}/files/{file_id}", {})
    alice.call("PUT", f"{path}/sharing", {"members": ["bob"]})

    assert collecting.wait_until_read(alice, path)["total"] == len(ids)
    best = bob.call("GET", f"{path}/search?q=water")["results"][0]
    assert best["file"]["path"] == "tides.pdf"
    assert "all sound" in server.cli("verify")


def test_browser_is_still_signed_in(old, server):
    me = request("GET", f"{server.url}/api/me", None, {"Cookie": old["chat"]["cookie"]})
    answer = old["answers"]["alice"]["/api/me"]
    assert without_additions(me.json(), answer) == answer


def test_conversation_goes_on_with_its_files(old, server, alice, model):
    skey, uploads = old["chat"]["previewed"], old["chat"]["uploads"]
    for upload in uploads.values():
        assert alice.call("GET", f"/api/attachments/{upload['fileId']}") == upload
    text = clients.attached(
        alice, skey, {"file": uploads["tides.pdf"]["part"]["extracted"]["text"]}
    )
    pages = ["High water is at noon.", "Low water is at six.", "The bar is dry."]
    assert [page.strip() for page in text.decode().split("\f")] == pages

    _, reply = alice.messages(skey)
    streamed = "".join(event.get("text", "") for event in alice.stream(skey, reply))
    assert streamed == old["chat"]["previewed_text"]

    turn = alice.ask("Are you sure?", skey=skey)
    assert (turn.status, turn.text) == ("complete", "Scripted reply.")
    for wanted in ["Grüße vom Hafen.", *pages, "data:image/png", "When do we sail?"]:
        assert wanted in said(model)
    assert list(alice.messages(skey).values())[2]["parent"] == reply
    assert "all sound" in server.cli("verify")


def test_conversation_goes_on_after_a_tool_call_and_a_failure(old, alice, model):
    assert alice.ask("Once more?", skey=old["chat"]["called"]).status == "complete"
    messages = model.requests[-1]["messages"]
    (call,) = (call["function"] for each in messages for call in each.get("tool_calls", []))
    assert call["name"] == "read_file"
    assert json.loads(call["arguments"]) == {"name": "tides.pdf", "page": 2}
    (result,) = (each["content"] for each in messages if each["role"] == "tool")
    assert "Low water is at six." in result
    assert "At six." in model.prompt() and "And tomorrow?" in said(model)


def test_openai_files_keep_their_readings(old, alice, model):
    openai = old["openai"]
    moved = [
        file | {"expires_at": file["expires_at"] and file["expires_at"] + old["age"]}
        for file in openai["listed"]
    ]
    # A listing reads no file, so each status is the cached one.
    assert alice.call("GET", "/v1/files")["data"] == moved
    assert [(file["filename"], file["status"]) for file in moved] == [
        ("expiring.txt", "processed"),
        ("broken.pdf", "error"),
        ("fares.csv", "processed"),
    ]
    assert alice.request("GET", f"/v1/files/{openai['deleted']}").status == 404
    assert alice.call("GET", f"/v1/files?after={openai['deleted']}")["data"] == moved

    content = [{"type": "file", "file": {"file_id": file}} for file in openai["files"].values()]
    question = {"model": "scripted", "messages": [{"role": "user", "content": content}]}
    alice.call("POST", "/v1/chat/completions", question)
    for wanted in ["north", "Good for one hour.", moved[1]["status_details"]]:
        assert wanted in model.prompt()


def test_unfinished_uploads_are_finished(old, files, server, alice):
    server.cli("sweep")

    upload, data = old["openai"]["upload"], files["halves.txt"]
    parts = [old["openai"]["part"], clients.add_part(alice, upload, data[23:])]
    assert clients.content(alice, clients.complete_upload(alice, upload, parts)) == data

    upload, data = old["gateway"]["upload"], files["chunks.txt"]
    with doors.gateway(alice) as socket:
        socket.call("hello")
        assert socket.call("attachment_status", ref_id=upload)["missing"] == [[13, 28]]
        socket.chunk(upload, 13, data[13:28])
        closed = socket.call(
            "attachment_close", ref_id=upload, sha256=hashlib.sha256(data).hexdigest()
        )
    assert closed["attachment"]["filename"] == "chunks.txt"
    assert clients.content(alice, upload) == data

    upload, data = old["synapse"]["upload"], files["parts.txt"]
    resumed = doors.begin_multipart(alice, "parts.txt", data, 18)
    assert (resumed["uploadId"], resumed["partsState"]) == (upload, "10")
    doors.put_part(alice, upload, 2, data[18:])
    assert clients.content(alice, doors.complete_multipart(alice, upload)) == data
    finished = doors.begin_multipart(alice, "survey.txt", files["survey.txt"], 100)
    assert finished["resultFileHandleId"] == old["synapse"]["handle"]
    assert "all sound" in server.cli("verify")


def test_gateway_session_is_replayed_and_goes_on(old, files, alice, model):
    frames = old["gateway"]["frames"]
    with doors.gateway(alice) as socket:
        hello = socket.call("hello", session_id="voyage", since=0)
        assert (hello["resumed"], hello["cursor"]) == (True, len(frames))
        assert [socket.read()["event"]["data"] for _ in frames] == frames

        fetched = socket.call("attachment_fetch", ref_id=old["gateway"]["attachment"]["ref_id"])
        assert b64decode(fetched["data"]) == files["cargo.txt"]
        assert socket.call("message", content="Again.", request_id="r1")["status"] == "duplicate"
        accepted, *_, final = socket.turn(content="And the pilot?", request_id="r2")
    assert accepted["cursor"] == len(frames) + 1
    assert (final["content"], final["outcome"]) == ("Scripted reply.", {"status": "ok"})
    for wanted in ["forty crates of salt.", "The pilot boards at the buoy.", "What is aboard?"]:
        assert wanted in said(model)


def test_synapse_share_holds_until_it_is_revoked(old, files, server, alice, bob, model):
    synapse = old["synapse"]
    acl = f"/repo/v1/entity/{synapse['folder']}/acl"
    reader = int(bob.call("GET", "/repo/v1/userProfile")["ownerId"])
    grant = {"principalId": reader, "accessType": ["READ", "DOWNLOAD"]}
    assert alice.call("GET", acl)["resourceAccess"][0] == grant
    child = {"parentId": synapse["folder"], "entityName": "survey.txt"}
    assert bob.call("POST", "/repo/v1/entity/child", child) == {"id": synapse["file"]}
    fresh = doors.resolve(bob, synapse["shared"])["preSignedURL"]
    for url in (server.url + synapse["signed"], fresh):
        assert request("GET", url).body == files["survey.txt"]

    job = bob.call("GET", f"/repo/v1/agent/chat/async/get/{synapse['job']}")
    assert job["responseText"] == "Deep enough."
    assert [entry["status"] for entry in job["attachmentStatuses"]] == ["STAGED", "FAILED"]
    assert bob.call("POST", f"/repo/v1/agent/chat/trace/{synapse['job']}") == synapse["trace"]
    doors.run_job(bob, synapse["session"], "Are you sure?")
    assert "eleven metres" in said(model) and "Deep enough." in model.prompt()

    # Only the old job says by which entity the file came, and so what to authorize again.
    alice.call("DELETE", acl)
    doors.run_job(bob, synapse["session"], "And now?")
    assert "And now?" in said(model) and "eleven metres" not in model.prompt()
    assert doors.resolve(bob, synapse["shared"])["failureCode"] == "UNAUTHORIZED"


def test_neither_user_sees_the_others(old, alice, bob):
    chat, openai = old["chat"], old["openai"]
    ids = [upload["fileId"] for upload in chat["uploads"].values()]
    ids += [*openai["files"].values(), old["gateway"]["attachment"]["ref_id"]]
    alices = [f"/v1/files/{file_id}/content" for file_id in [*ids, old["synapse"]["handle"]]]
    cid = chat["uploads"]["tides.pdf"]["part"]["file"]["ref"]["$link"]
    alices += [f"/api/conversations/{chat[key]}/blobs/{cid}" for key in ("previewed", "bobs")]
    for user, paths in [(bob, alices + old["private"]["alice"]), (alice, old["private"]["bob"])]:
        assert {path: user.request("GET", path).status for path in paths} == dict.fromkeys(
            paths, 404
        )

    assert bob.call("GET", "/v1/files")["data"] == []
    assert bob.request("POST", f"/v1/uploads/{openai['upload']}/cancel").status == 404
    assert bob.request("DELETE", f"/repo/v1/entity/{old['synapse']['file']}").status == 403
    with doors.gateway(bob) as socket:
        hello = socket.call("hello", session_id="voyage", since=0)
        assert (hello["resumed"], hello["cursor"]) == (False, 0)
        status = socket.call("attachment_status", ref_id=old["gateway"]["upload"])
        assert status["type"] == "hello_error"


def test_removed_user_leaves_the_other_whole(old, files, server, alice, bob, blobs_of):
    did = old["answers"]["alice"]["/api/me"]["did"]
    assert blobs_of(did)
    server.cli("user", "remove", "alice")
    assert alice.request("GET", "/api/me").status == 401
    assert not blobs_of(did)

    skey = old["chat"]["bobs"]
    thread = bob.call("GET", f"/api/conversations/{skey}")
    assert thread == old["answers"]["bob"][f"/api/conversations/{skey}"]
    for part in thread["messages"][0]["value"]["content"]["parts"][:2]:
        assert clients.attached(bob, skey, part) == files[part["name"]]
    assert "all sound" in server.cli("verify")
