"""Has a released attachd store something of every kind, and archives that for the tests.

    PYTHONPATH=e2e python -m released.write PATH/TO/attachd 0.1.0

It needs `websockets` and Debian's PostgreSQL, and writes `archives/NAME-sqlite.zip` and
`archives/NAME-postgres.zip`. Archives are never rewritten by a later version: it adds its own.
"""

import argparse
import json
import os
import re
import tempfile
import time
from base64 import b64encode
from pathlib import Path

from harness import (
    Attachd,
    ChatClient,
    HttpError,
    Json,
    ScriptedModel,
    ToolCall,
    make_pdf,
    make_png,
    request,
)
from production import clients
from production.services import Postgres, running_postgres

from . import archive, doors

PREVIEW = {"provider": "preview", "id": "preview"}
FILES = {
    "Fähre.txt": "The ferry leaves at nine.\nGrüße vom Hafen.\n".encode(),
    "tides.pdf": make_pdf("High water is at noon.", "Low water is at six.", "The bar is dry."),
    "flag.png": make_png(24, 16),
    "private.txt": b"Bob keeps the key under the mat.\n",
    "fares.csv": b"route,fare\nnorth,12\n",
    "broken.pdf": b"%PDF-1.4\nThis one breaks off",
    "expiring.txt": b"Good for one hour.\n",
    "halves.txt": b"This half came before. This half comes after.\n",
    "cargo.txt": b"The hold has forty crates of salt.\n",
    "inline.txt": b"The pilot boards at the buoy.\n",
    "chunks.txt": b"First chunk. Missing chunk. Last chunk.\n",
    "survey.txt": b"The channel is eleven metres deep.\n",
    "parts.txt": b"Part one is here. Part two is late.\n",
}


def write_chat(alice: ChatClient, bob: ChatClient, model: ScriptedModel) -> Json:
    names = ["Fähre.txt", "tides.pdf", "flag.png"]
    uploads = {name: alice.upload(name, FILES[name]) for name in names}
    parts = [upload["part"] for upload in uploads.values()]
    previewed = alice.ask(*parts, "When do we sail?", model=PREVIEW)

    model.script(ToolCall("read_file", {"name": "tides.pdf", "page": 2}), "At six.")
    called = alice.ask(uploads["tides.pdf"]["part"], "When is low water?")
    model.script(HttpError(400))
    failed = alice.ask("And tomorrow?", skey=called.skey)
    assert [turn.status for turn in (previewed, called, failed)] == ["complete"] * 2 + ["error"]

    # Bob has the same text file too, which is stored once for each user.
    own = [bob.upload(name, FILES[name])["part"] for name in ("private.txt", "Fähre.txt")]
    unanswered = bob.new_conversation()
    bob.send(unanswered, [*own, "A note to myself."])
    assert alice.request("POST", "/api/attachments", b"").status == 422  # for the audit record

    sign_in = json.dumps({"token": alice.token}).encode()
    cookie = request("POST", f"{alice.url}/api/session", sign_in).headers["Set-Cookie"]
    return {
        "uploads": uploads,
        "previewed": previewed.skey,
        "previewed_text": previewed.text,
        "called": called.skey,
        "bobs": unanswered,
        "cookie": cookie.split(";")[0],
    }


def write_openai(alice: ChatClient) -> Json:
    def create(name: str, data: bytes, **fields: str) -> str:
        body, headers = clients.form("file", data, purpose="user_data", **fields)
        made = alice.call("POST", "/v1/files", body.replace(b"file.txt", name.encode()), headers)
        alice.call("GET", f"/api/attachments/{made['id']}")  # waits until it has been read
        return str(made["id"])

    files = {name: create(name, FILES[name]) for name in ("fares.csv", "broken.pdf")}
    hour = {"expires_after[anchor]": "created_at", "expires_after[seconds]": "3600"}
    files["expiring.txt"] = create("expiring.txt", FILES["expiring.txt"], **hour)
    deleted = create("deleted.txt", b"Deleted before the upgrade.\n")
    alice.call("DELETE", f"/v1/files/{deleted}")
    upload = clients.begin_upload(alice, len(FILES["halves.txt"]))
    return {
        "files": files,
        "listed": alice.call("GET", "/v1/files")["data"],
        "deleted": deleted,
        "upload": upload,
        "part": clients.add_part(alice, upload, FILES["halves.txt"][:23]),
    }


def write_gateway(alice: ChatClient) -> Json:
    def described(name: str) -> Json:
        return {"filename": name, "mime": "text/plain", "size": len(FILES[name])}

    with doors.gateway(alice) as socket:
        socket.call("hello", agent_id="preview", session_id="voyage")
        ref = socket.call("attachment_reserve", **described("cargo.txt"))["ref_id"]
        socket.chunk(ref, 0, FILES["cargo.txt"])
        stored = socket.call("attachment_close", ref_id=ref)["attachment"]
        inline = described("inline.txt") | {"data": b64encode(FILES["inline.txt"]).decode()}
        frames = socket.turn(
            content="What is aboard?", attachments=[stored, inline], request_id="r1"
        )

        upload = socket.call("attachment_reserve", **described("chunks.txt"))["ref_id"]
        socket.chunk(upload, 0, FILES["chunks.txt"][:13])
        socket.chunk(upload, 28, FILES["chunks.txt"][28:])
    return {"attachment": stored, "frames": frames, "upload": upload}


def write_synapse(alice: ChatClient, bob: ChatClient, model: ScriptedModel) -> Json:
    def entity(kind: str, name: str, **fields: str) -> str:
        draft = {"concreteType": f"{doors.SYNAPSE}.{kind}", "name": name, **fields}
        return str(alice.call("POST", "/repo/v1/entity", draft)["id"])

    upload = doors.begin_multipart(alice, "survey.txt", FILES["survey.txt"], 100)["uploadId"]
    doors.put_part(alice, upload, 1, FILES["survey.txt"])
    handle = doors.complete_multipart(alice, upload)
    project = entity("Project", "Harbour", description="Not shared.")
    folder = entity("Folder", "Charts", parentId=project)
    file = entity("FileEntity", "survey.txt", parentId=folder, dataFileHandleId=handle)
    reader = int(bob.call("GET", "/repo/v1/userProfile")["ownerId"])
    grants = [{"principalId": reader, "accessType": ["READ", "DOWNLOAD"]}]
    alice.call("POST", f"/repo/v1/entity/{folder}/acl", {"resourceAccess": grants})
    elsewhere = {"externalURL": "https://charts.example/old.pdf", "fileName": "old.pdf"}
    external = alice.call("POST", "/file/v1/externalFileHandle", elsewhere)["id"]

    shared = {
        "fileHandleId": handle,
        "associateObjectId": file,
        "associateObjectType": "FileEntity",
    }
    level = {"agentAccessLevel": "READ_YOUR_PRIVATE_DATA"}
    session = bob.call("POST", "/repo/v1/agent/session", level)["sessionId"]
    model.script("Deep enough.")
    job = doors.run_job(bob, session, "How deep?", [shared, {"fileHandleId": external}])
    signed = doors.resolve(bob, shared)["preSignedURL"]
    assert request("GET", signed).status == 200

    unfinished = doors.begin_multipart(alice, "parts.txt", FILES["parts.txt"], 18)["uploadId"]
    doors.put_part(alice, unfinished, 1, FILES["parts.txt"][:18])
    return {
        "project": project,
        "folder": folder,
        "file": file,
        "handle": handle,
        "external": external,
        "shared": shared,
        "session": session,
        "job": job,
        "trace": bob.call("POST", f"/repo/v1/agent/chat/trace/{job}"),
        "signed": signed.removeprefix(bob.url),
        "upload": unfinished,
    }


def write_all(server: Attachd, model: ScriptedModel) -> Json:
    """Fills a running server, and returns `expected.json`."""
    alice, bob = server.client("alice"), server.client("bob")
    chat, openai = write_chat(alice, bob, model), write_openai(alice)
    gateway, synapse = write_gateway(alice), write_synapse(alice, bob, model)

    project, folder, file = (f"/repo/v1/entity/{synapse[k]}" for k in ("project", "folder", "file"))
    both = ["/api/me", "/api/conversations", "/repo/v1/userProfile", folder, f"{folder}/acl"]
    both += [file, f"{file}/benefactor", f"{file}/permissions"]
    alices = [f"/api/conversations/{chat[key]}" for key in ("previewed", "called")]
    alices += [project, f"{project}/acl"]
    alices += [f"/file/v1/fileHandle/{synapse[key]}" for key in ("handle", "external")]
    bobs = [
        f"/api/conversations/{chat['bobs']}",
        f"/repo/v1/agent/session/{synapse['session']}",
        f"/repo/v1/agent/chat/async/get/{synapse['job']}",
    ]
    return {
        "written_at": int(time.time()),
        "tokens": {"alice": alice.token, "bob": bob.token},
        "files": {name: b64encode(data).decode() for name, data in FILES.items()},
        "chat": chat,
        "openai": openai,
        "gateway": gateway,
        "synapse": synapse,
        "answers": {
            "alice": {path: alice.call("GET", path) for path in both + alices},
            "bob": {path: bob.call("GET", path) for path in both + bobs},
        },
        "private": {"alice": alices, "bob": bobs},
    }


def write_archive(path: Path, postgres: Postgres | None) -> None:
    database = postgres.new_database() if postgres else None
    with tempfile.TemporaryDirectory() as root, ScriptedModel() as model:
        server = Attachd(Path(root), archive.settings(model, database))
        server.start()
        try:
            expected = write_all(server, model)
        finally:
            server.stop()
        expected["audit"] = [json.loads(line) for line in server.cli("audit").splitlines()]
        expected["users"] = server.cli("user", "list")
        expected["verified"] = server.cli("verify")
        dump = None
        if postgres and database:
            # An older psql does not know these two commands.
            dump = re.sub(r"(?m)^\\(un)?restrict .*\n", "", postgres.dump(database))
        archive.pack(path, server.data_dir, expected, dump)
    print(f"{path}: {path.stat().st_size} bytes")


def main() -> None:
    parser = argparse.ArgumentParser(description="Archives what a released attachd stores.")
    parser.add_argument("binary", type=Path, help="the released program")
    parser.add_argument("name", help="the start of the archives' names, such as its version")
    arguments = parser.parse_args()
    os.environ["ATTACHD_BIN"] = str(arguments.binary)
    write_archive(archive.ARCHIVES / f"{arguments.name}-sqlite.zip", None)
    with running_postgres() as postgres:
        write_archive(archive.ARCHIVES / f"{arguments.name}-postgres.zip", postgres)


if __name__ == "__main__":
    main()
