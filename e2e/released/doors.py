"""The steps through the gateway and Synapse that both the writer and the tests take."""

import hashlib
import json
from base64 import b64encode
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from websockets.sync.client import ClientConnection, connect

from harness import ChatClient, Json, request, wait_until

SYNAPSE = "org.sagebionetworks.repo.model"
MULTIPART = "/file/v1/file/multipart"


class Socket:
    def __init__(self, connection: ClientConnection) -> None:
        self.connection = connection

    def read(self) -> Json:
        return dict(json.loads(self.connection.recv(30)))

    def call(self, kind: str, **fields: object) -> Json:
        self.connection.send(json.dumps({"type": kind, **fields}))
        return self.read()

    def chunk(self, ref_id: str, offset: int, data: bytes) -> None:
        encoded = b64encode(data).decode()
        answer = self.call("attachment_chunk", ref_id=ref_id, offset=offset, data=encoded)
        assert answer["type"] == "attachment_ack", answer

    def turn(self, **message: object) -> list[Json]:
        """The frames of a turn, from `accepted` to `final`."""
        frames = [self.call("message", **message)]
        assert frames[0].get("status") == "accepted", frames
        while frames[-1].get("status") != "final":
            frames.append(self.read())
        return frames


@contextmanager
def gateway(user: ChatClient) -> Iterator[Socket]:
    with connect(f"{user.url.replace('http', 'ws')}/ws?token={user.token}") as connection:
        yield Socket(connection)


def begin_multipart(user: ChatClient, name: str, data: bytes, part_size: int) -> Json:
    """Starts or resumes the upload of a text file, and returns its status."""
    plan = {
        "fileName": name,
        "contentType": "text/plain",
        "contentMD5Hex": hashlib.md5(data).hexdigest(),
        "fileSizeBytes": len(data),
        "partSizeBytes": part_size,
    }
    return user.call("POST", MULTIPART, plan)


def put_part(user: ChatClient, upload: str, number: int, data: bytes) -> None:
    path = f"{MULTIPART}/{upload}"
    urls = user.call("POST", f"{path}/presigned/url/batch", {"partNumbers": [number]})
    assert request("PUT", urls["partPresignedUrls"][0]["uploadPresignedUrl"], data).status == 200
    added = user.call("PUT", f"{path}/add/{number}?partMD5Hex={hashlib.md5(data).hexdigest()}")
    assert added["addPartState"] == "ADD_SUCCESS", added


def complete_multipart(user: ChatClient, upload: str) -> str:
    """Returns the handle's id."""
    return str(user.call("PUT", f"{MULTIPART}/{upload}/complete")["resultFileHandleId"])


def resolve(user: ChatClient, association: Json) -> Json:
    """A handle's download URL, or its `failureCode`."""
    batch = {"requestedFiles": [association], "includePreSignedURLs": True}
    return dict(user.call("POST", "/file/v1/fileHandle/batch", batch)["requestedFiles"][0])


def run_job(user: ChatClient, session: str, text: str, attachments: Sequence[Json] = ()) -> str:
    """Runs a Synapse turn to its end, and returns the job's token."""
    question = {"sessionId": session, "chatText": text, "attachments": list(attachments)}
    token = str(user.call("POST", "/repo/v1/agent/chat/async/start", question)["token"])
    path = f"/repo/v1/agent/chat/async/get/{token}"
    wait_until(lambda: user.request("GET", path).status != 202, "the job")
    assert user.request("GET", path).status == 201
    return token
