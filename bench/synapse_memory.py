"""Measures the server's peak memory in a Synapse turn with twenty files of the largest size.

Run it as `PYTHONPATH=e2e python3 bench/synapse_memory.py`. It needs bubblewrap, and 10 GB of disk.
"""

import argparse
import hashlib
import re
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from harness import Attachd, ChatClient, Json, ScriptedModel, make_pdf, request
from harness.sandbox import descendants, python_call, sandbox_config

FILES = 20
FILE_BYTES = 104_857_600
TYPES = "org.sagebionetworks.repo.model"
LINE = b"The keeper cleaned the lens and counted the ships that passed the harbour wall.\n"
COUNT_BYTES = "import os; sum(file.stat().st_size for file in os.scandir('attachments'))"


def peak_mib(pid: int) -> float:
    """The kernel's record of the most that a process has had resident, or 0 if it has ended."""
    with suppress(OSError):
        if found := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text()):
            return int(found[1]) / 1024
    return 0


def make_file(name: str) -> tuple[bytes, str]:
    """Bytes like no other file's, and their type: all text, or a padded PDF of one page."""
    if name.endswith(".txt"):
        return (name.encode() + LINE * (FILE_BYTES // len(LINE) + 1))[:FILE_BYTES], "text/plain"
    pdf = make_pdf(f"This is {name}.")
    end = pdf[pdf.rindex(b"startxref") :]
    return pdf.ljust(FILE_BYTES - len(end), b"\n") + end, "application/pdf"


def upload(user: ChatClient, name: str) -> str:
    """Stores a file, and returns its handle."""
    data, kind = make_file(name)
    md5 = hashlib.md5(data).hexdigest()
    plan = {"fileName": name, "contentType": kind, "contentMD5Hex": md5}
    sizes = {"fileSizeBytes": FILE_BYTES, "partSizeBytes": FILE_BYTES}
    begun = user.call("POST", "/file/v1/file/multipart", {**plan, **sizes})
    path = f"/file/v1/file/multipart/{begun['uploadId']}"
    urls = user.call("POST", f"{path}/presigned/url/batch", {"partNumbers": [1]})
    assert request("PUT", urls["partPresignedUrls"][0]["uploadPresignedUrl"], data).status == 200
    user.call("PUT", f"{path}/add/1?partMD5Hex={md5}")
    return str(user.call("PUT", f"{path}/complete")["resultFileHandleId"])


def share(owner: ChatClient, reader: ChatClient, names: list[str]) -> list[Json]:
    """Puts files in a project from which `reader` may download, and returns them as attachments."""

    def entity(kind: str, **fields: str) -> str:
        draft = {"concreteType": f"{TYPES}.{kind}", **fields}
        return str(owner.call("POST", "/repo/v1/entity", draft)["id"])

    project = entity("Project", name="Logs")
    acl = owner.call("GET", f"/repo/v1/entity/{project}/acl")
    principal = int(reader.call("GET", "/repo/v1/userProfile")["ownerId"])
    acl["resourceAccess"].append({"principalId": principal, "accessType": ["READ", "DOWNLOAD"]})
    owner.call("PUT", f"/repo/v1/entity/{project}/acl", acl)
    attachments = []
    for name in names:
        handle = upload(owner, name)
        file = entity("FileEntity", name=name, parentId=project, dataFileHandleId=handle)
        attachments.append(
            {"fileHandleId": handle, "associateObjectId": file, "associateObjectType": "FileEntity"}
        )
    return attachments


def run_turn(server: Attachd, user: ChatClient, attachments: list[Json]) -> float:
    """Runs a turn in which every file must be staged. Returns the highest peak of any child."""
    session = user.call(
        "POST", "/repo/v1/agent/session", {"agentAccessLevel": "PUBLICLY_ACCESSIBLE"}
    )
    body = {
        "concreteType": f"{TYPES}.agent.AgentChatRequest",
        "sessionId": session["sessionId"],
        "chatText": "How large are these files?",
        "attachments": attachments,
    }
    token = user.call("POST", "/repo/v1/agent/chat/async/start", body)["token"]
    child = 0.0
    while (poll := user.request("GET", f"/repo/v1/agent/chat/async/get/{token}")).status == 202:
        child = max([child, *map(peak_mib, descendants(server.pid))])
        time.sleep(0.2)
    assert poll.status == 201, poll.body
    statuses = [each["status"] for each in poll.json()["attachmentStatuses"]]
    assert statuses == ["STAGED"] * len(attachments), poll.body
    return child


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--text", type=int, default=2, help="how many are text, and not PDF")
    text = parser.parse_args().text
    names = [f"log{number}.{'txt' if number < text else 'pdf'}" for number in range(FILES)]
    with tempfile.TemporaryDirectory() as root, ScriptedModel() as model:
        patience = {"turns": {"timeout_seconds": 3600}, "ingest": {"timeout_seconds": 600}}
        server = Attachd(Path(root), sandbox_config(model) | patience)
        server.start()
        try:
            reader = server.client("reader")
            attachments = share(server.client("owner"), reader, names)
            server.restart()  # so that the uploads are no part of the peak
            idle, started = peak_mib(server.pid), time.monotonic()
            model.script(python_call(COUNT_BYTES), "Done.")
            child = run_turn(server, reader, attachments)
            seen = model.requests[-1]["messages"][-1]["content"]
            assert str(FILES * FILE_BYTES) in seen, seen
            assert all(f"This is {name}." in model.prompt() for name in names[text:])
            print(f"{FILES} files of {FILE_BYTES} bytes, in {time.monotonic() - started:.0f} s")
            print(f"server: {idle:.0f} MiB before, {peak_mib(server.pid):.0f} MiB at its peak")
            print(f"largest worker or sandbox process: {child:.0f} MiB")
        finally:
            server.stop()


if __name__ == "__main__":
    main()
