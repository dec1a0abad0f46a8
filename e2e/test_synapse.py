"""The unmodified synapseclient against attachd, with a scripted model and a real bubblewrap."""

import asyncio
import hashlib
import json
import re
import sys
from pathlib import Path

import pytest
from synapseclient import Synapse
from synapseclient.api import get_file_handle, get_file_handle_for_download_async
from synapseclient.core.exceptions import SynapseAuthenticationError, SynapseError, SynapseHTTPError
from synapseclient.core.upload.multipart_upload_async import multipart_upload_file_async
from synapseclient.models import Agent, AgentSession, AgentSessionAccessLevel, File, Folder, Project
from synapseclient.models.mixins.asynchronous_job import send_job_and_wait_async

from harness import HttpError, clean_env
from harness.process import run
from harness.sandbox import python_call, sandbox_config

PAGE = Path(__file__).parents[1] / "docs/synapse.md"
CHAT_REQUEST = "org.sagebionetworks.repo.model.agent.AgentChatRequest"
MAX_BYTES = 104_857_600
SECRET = "heliotrope"
COHORT = f"subject,marker\n17,{SECRET}\n".encode()
# Past 8 MiB, the client moves a file in parallel parts, both up and down.
LARGE = b"".join(b"line %07d of a long log\n" % number for number in range(340_000))
READ_ALL = "import glob; print({path: open(path).read() for path in glob.glob('attachments/*')})"


class User:
    """One person's client, with a folder and a download cache of their own."""

    def __init__(self, server, token, home):
        home.mkdir()
        self.home = home
        # An endpoint that is left out defaults to the public service.
        self.syn = Synapse(
            repoEndpoint=f"{server.url}/repo/v1",
            authEndpoint=f"{server.url}/auth/v1",
            fileHandleEndpoint=f"{server.url}/file/v1",
            portalEndpoint=f"{server.url}/",
            skip_checks=True,
            silent=True,
            cache_client=False,
            configPath=str(home / "absent"),
            cache_root_dir=str(home / "cache"),
        )
        self.syn.login(authToken=token, silent=True)
        self.id = int(self.syn.credentials.owner_id)

    def call(self, function, *args, **options):
        result = function(*args, **options, synapse_client=self.syn)
        return asyncio.run(result) if asyncio.iscoroutine(result) else result

    def write(self, name, data):
        (self.home / name).write_bytes(data)
        return str(self.home / name)

    def upload(self, name, data):
        return asyncio.run(multipart_upload_file_async(self.syn, self.write(name, data)))

    def store(self, parent, name, data):
        return self.call(File(path=self.write(name, data), parent_id=parent.id).store)

    def download(self, file):
        return Path(self.call(File(id=file.id).get).path).read_bytes()

    def session(self):
        return self.call(AgentSession().start)

    def ask(self, session, *attachments):
        """`AgentSession.prompt` takes no attachments; the client's job call takes any body."""
        request = {"concreteType": CHAT_REQUEST, "sessionId": session.id, "chatText": "Go on."}
        if attachments:
            request["attachments"] = attachments
        return self.call(send_job_and_wait_async, request, CHAT_REQUEST)


def by_handle(handle, entity="syn1"):
    return {
        "fileHandleId": handle,
        "associateObjectId": entity,
        "associateObjectType": "FileEntity",
    }


def by_entity(file):
    return by_handle(file.data_file_handle_id, file.id)


def outcomes(response):
    return [each.get("failureCode", each["status"]) for each in response["attachmentStatuses"]]


def run_python(user, model, session, code, *attachments):
    """A turn that runs `code`. Returns the response, and what the code printed."""
    model.script(python_call(code), "Done.")
    response = user.ask(session, *attachments)
    result = model.requests[-1]["messages"][-1]
    assert (response["responseText"], result["role"]) == ("Done.", "tool")
    return response, result["content"].strip()


@pytest.fixture
def server(start_attachd, model):
    return start_attachd(sandbox_config(model))


@pytest.fixture
def alice(server, tmp_path):
    return User(server, server.add_user("alice"), tmp_path / "alice")


@pytest.fixture
def bob(server, tmp_path):
    return User(server, server.add_user("bob"), tmp_path / "bob")


@pytest.fixture
def project(alice):
    return alice.call(Project(name="Study").store)


@pytest.fixture
def cohort(alice, project):
    folder = alice.call(Folder(name="Tables", parent_id=project.id).store)
    return alice.store(folder, "cohort.csv", COHORT)


def test_the_documented_example_runs(server, model, tmp_path):
    example = re.search(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL)[1]
    example = example.replace("http://127.0.0.1:7340", server.url)
    assert f'url = "{server.url}"' in example
    (tmp_path / "sales.csv").write_bytes(COHORT)
    env = clean_env(tmp_path, {"TOKEN": server.add_user("ada"), "OTEL_SDK_DISABLED": "true"})

    printed = run([sys.executable, "-c", example], env, cwd=tmp_path)

    assert "Scripted reply." in printed
    assert "STAGED" in printed
    assert SECRET in model.prompt()


def test_login_needs_a_valid_token(server, alice, tmp_path):
    assert alice.syn.credentials.username == "alice"
    with pytest.raises(SynapseAuthenticationError, match="not logged in") as refused:
        User(server, "mistyped", tmp_path / "nobody")
    assert "The token is not valid" in str(refused.value.__cause__)


@pytest.mark.parametrize("data", [COHORT, LARGE], ids=["one part", "two parts"])
def test_a_stored_file_is_downloaded_by_another_user(alice, bob, project, data):
    file = alice.store(project, "data.txt", data)
    handle = alice.call(get_file_handle, file.data_file_handle_id)
    found = alice.call(get_file_handle_for_download_async, handle["id"], file.id)
    alice.call(project.set_permissions, bob.id, ["READ", "DOWNLOAD"])

    assert (handle["contentSize"], handle["contentMd5"]) == (
        len(data),
        hashlib.md5(data).hexdigest(),
    )
    assert found["fileHandle"] == handle
    assert bob.download(file) == data


def test_a_file_is_stored_again_and_fetched(alice, project):
    alice.store(project, "notes.txt", b"first")
    # At the same path and within the same second, the client would take the file to be unchanged.
    path = alice.write("revised.txt", b"second")
    second = alice.call(File(path=path, name="notes.txt", parent_id=project.id).store)

    assert second.version_number == 2
    assert Path(alice.call(second.get).path).read_bytes() == b"second"


def test_a_session_is_updated_and_prompted_by_its_owner_alone(alice, bob):
    session = alice.session()
    session.access_level = AgentSessionAccessLevel.READ_YOUR_PRIVATE_DATA
    alice.call(session.update)

    reply = alice.call(session.prompt, prompt="Hello.", enable_trace=True)

    assert alice.call(AgentSession(id=session.id).get).access_level == "READ_YOUR_PRIVATE_DATA"
    assert reply.response == "Scripted reply."
    assert reply.trace
    with pytest.raises(SynapseHTTPError, match=r"(?s)404.*No such session"):
        bob.ask(session)


def test_a_model_is_a_registered_agent(alice):
    agent = alice.call(Agent(registration_id="scripted").get)
    session = alice.call(agent.start_session)

    assert (agent.registration_id, agent.type) == ("scripted", "BASELINE")
    assert alice.ask(session)["responseText"] == "Scripted reply."
    with pytest.raises(SynapseHTTPError, match=r"(?s)404.*No such agent"):
        alice.call(Agent(registration_id="other").get)


def test_a_failed_reply_raises(alice, model):
    model.script(HttpError(400, "the request timed out"))
    with pytest.raises(SynapseError, match="HTTP 400"):
        alice.ask(alice.session())
    assert len(model.requests) == 1


def test_each_attachment_fails_alone(alice, model, cohort):
    deleted = alice.upload("old.txt", b"old")
    alice.syn.restDELETE(f"/fileHandle/{deleted}", endpoint=alice.syn.fileHandleEndpoint)
    external = {
        "concreteType": "org.sagebionetworks.repo.model.file.ExternalFileHandle",
        "fileName": "elsewhere.txt",
        "externalURL": f"{model.base_url}/elsewhere.txt",
    }
    handles = [
        alice.upload("limit.txt", bytes(MAX_BYTES)),
        alice.upload("over.txt", bytes(MAX_BYTES + 1)),
        alice.upload("a.png", b"\x89PNG\r\n\x1a\n"),
        deleted,
        "424242",
        alice.syn.restPOST(
            "/externalFileHandle", json.dumps(external), endpoint=alice.syn.fileHandleEndpoint
        )["id"],
    ]
    attachments = [by_entity(cohort), *map(by_handle, handles)]

    response = alice.ask(alice.session(), *attachments)

    statuses = response["attachmentStatuses"]
    assert outcomes(response) == [
        "STAGED",
        "STAGED",
        "EXCEEDS_SIZE_LIMIT",
        "UNSUPPORTED_TYPE",
        "NOT_FOUND",
        "UNAUTHORIZED",
        "UNKNOWN_ERROR",
    ]
    assert [each["fileHandleId"] for each in statuses] == [a["fileHandleId"] for a in attachments]
    assert statuses[0] == by_entity(cohort) | {
        "status": "STAGED",
        "fileName": "cohort.csv",
        "sessionPath": "attachments/cohort.csv",
        "contentType": "text/csv",
        "contentSizeBytes": len(COHORT),
    }
    for told in [SECRET, "attachments/limit.txt", "EXCEEDS_SIZE_LIMIT", "424242"]:
        assert told in model.prompt()


def test_twenty_attachments_pass_and_one_more_is_refused(alice, model, cohort):
    session = alice.session()
    with pytest.raises(SynapseHTTPError) as refusal:
        alice.ask(session, *[by_entity(cohort)] * 21)

    assert refusal.value.response.status_code == 400
    assert refusal.value.response.json()["errorCode"] == "TOO_MANY_ATTACHMENTS"
    assert not model.requests
    assert outcomes(alice.ask(session, *[by_entity(cohort)] * 20)) == ["STAGED"] * 20


def test_permissions_are_read_back(alice, bob, project, cohort):
    alice.call(project.set_permissions, "bob", ["READ"])

    permissions = bob.call(File(id=cohort.id).get_permissions)

    assert (permissions.can_view, permissions.can_download) == (True, False)
    assert alice.call(cohort.get_acl, bob.id) == ["READ"]


@pytest.mark.parametrize("granted_on", ["project", "cohort"])
def test_a_grant_stages_a_file_until_it_is_revoked(request, server, alice, bob, model, granted_on):
    file, entity = request.getfixturevalue("cohort"), request.getfixturevalue(granted_on)
    session = bob.session()
    alice.call(entity.set_permissions, bob.id, ["READ"])
    assert outcomes(bob.ask(session, by_entity(file))) == ["UNAUTHORIZED"]
    assert SECRET not in json.dumps(model.requests)

    alice.call(entity.set_permissions, bob.id, ["READ", "DOWNLOAD"])
    keep = f"kept = open('attachments/cohort.csv').read(); {READ_ALL}"
    response, printed = run_python(bob, model, session, keep, by_entity(file))
    assert outcomes(response) == ["STAGED"]
    assert SECRET in model.prompt(-2)
    assert SECRET in printed

    alice.call(entity.set_permissions, bob.id, [])
    model.requests.clear()
    response, printed = run_python(bob, model, session, f"{READ_ALL}; print('kept' in globals())")
    assert printed.splitlines()[-2:] == ["{}", "False"]
    assert "attachmentStatuses" not in response
    assert "file_withheld" in [notice["code"] for notice in response["notices"]]
    assert outcomes(bob.ask(session, by_entity(file))) == ["UNAUTHORIZED"]
    assert SECRET not in json.dumps(model.requests)
    with pytest.raises(SynapseHTTPError, match=r"(?s)404.*No such entity"):
        bob.download(file)

    audit = server.audit("bob")
    assert [each["outcome"] for each in audit[:3]] == ["UNAUTHORIZED", "ok", "UNAUTHORIZED"]
    assert {(each["action"], each["subject"], each["object"]) for each in audit} == {
        ("stage", file.data_file_handle_id, file.id)
    }


def test_a_staged_copy_goes_with_its_session(server, alice, bob, project, cohort):
    def copies():
        blobs = (server.data_dir / "blobs").glob("*/*")
        return sum(SECRET.encode() in blob.read_bytes() for blob in blobs)

    alice.call(project.set_permissions, bob.id, ["READ", "DOWNLOAD"])
    session, before = bob.session(), copies()
    assert outcomes(bob.ask(session, by_entity(cohort))) == ["STAGED"]
    assert copies() > before

    bob.syn.restDELETE(f"/agent/session/{session.id}")

    assert copies() == before
    assert alice.download(cohort) == COHORT


def test_a_user_of_an_upstream_server_attaches_a_file_from_there(
    start_attachd, server, alice, model, project, cohort, tmp_path
):
    front = start_attachd(
        sandbox_config(model) | {"synapse": {"upstream": server.url, "allow": ["*"]}}
    )
    carol = User(front, server.add_user("carol"), tmp_path / "carol")
    session = carol.session()

    alice.call(project.set_permissions, carol.id, ["READ", "DOWNLOAD"])
    assert SECRET in run_python(carol, model, session, READ_ALL, by_entity(cohort))[1]

    alice.call(project.set_permissions, carol.id, [])
    model.requests.clear()
    assert run_python(carol, model, session, READ_ALL)[1].endswith("{}")
    assert SECRET not in json.dumps(model.requests)
