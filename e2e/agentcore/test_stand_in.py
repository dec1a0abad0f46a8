"""The real boto3 against the stand-in."""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from unittest.mock import patch

import boto3
import pytest
from botocore.config import Config
from botocore.exceptions import ClientError

from agentcore import ACCESS_KEY, INTERPRETER, REGION, SECRET_KEY
from harness import clean_env, request, wait_until
from harness.sandbox import is_alive

TOKEN = "t" * 33


class Client:
    def __init__(self, service, **overrides):
        settings = {
            "endpoint_url": service.url,
            "region_name": REGION,
            "aws_access_key_id": ACCESS_KEY,
            "aws_secret_access_key": SECRET_KEY,
            # The stand-in is to do the refusing.
            "config": Config(retries={"total_max_attempts": 1}, parameter_validation=False),
        }
        self.sdk = boto3.client("bedrock-agentcore", **settings | overrides)

    def call(self, operation, **fields):
        return getattr(self.sdk, operation)(**{"codeInterpreterIdentifier": INTERPRETER} | fields)

    def start(self, **fields):
        return self.call("start_code_interpreter_session", **fields)["sessionId"]

    def stop(self, session, **fields):
        return self.call("stop_code_interpreter_session", sessionId=session, **fields)

    def get(self, session):
        return self.call("get_code_interpreter_session", sessionId=session)

    def invoke(self, session, name, **arguments):
        answer = self.call(
            "invoke_code_interpreter", sessionId=session, name=name, arguments=arguments
        )
        [event] = answer["stream"]
        return event["result"]

    def execute(self, session, code, **arguments):
        return self.invoke(session, "executeCode", language="python", code=code, **arguments)

    def stdout(self, session, code, **arguments):
        return self.execute(session, code, **arguments)["structuredContent"]["stdout"]


@contextmanager
def refused(code, status=None, match=None):
    with pytest.raises(ClientError, match=match) as raised:
        yield
    assert raised.value.response["Error"]["Code"] == code
    assert raised.value.response.get("ResponseMetadata", {}).get("HTTPStatusCode") == status


@pytest.fixture(autouse=True)
def no_ambient_settings(tmp_path):
    with patch.dict(os.environ, clean_env(tmp_path), clear=True):
        yield


@pytest.fixture
def client(service):
    return Client(service)


@pytest.fixture
def session(client):
    return client.start()


def test_variables_last_past_an_exception_and_until_they_are_cleared(client, session):
    failed = client.execute(session, "n = 6; print('before'); 1 / 0")

    assert failed["isError"] and failed["structuredContent"]["exitCode"] == 1
    assert failed["structuredContent"]["stdout"] == "before"
    assert "ZeroDivisionError" in failed["structuredContent"]["stderr"]
    assert client.stdout(session, "print(n * 7)") == "42"
    assert client.stdout(session, "print('n' in dir())", clearContext=True) == "False"


def test_session_is_not_root_and_has_its_own_processes_network_and_files(client, session):
    client.execute(client.start(), "open('other.txt', 'w').close()")
    code = (
        "import glob, os, socket\n"
        "print(os.getuid() > 0, len(glob.glob('/proc/[0-9]*')), os.path.exists('other.txt'))\n"
        "print(os.readlink('/proc/self/ns/net'))"
    )

    facts, network = client.stdout(session, code).splitlines()

    assert facts == "True 2 False"
    assert network != os.readlink("/proc/self/ns/net")


def test_files_come_back_as_text_or_as_a_blob(client, session):
    data = bytes(range(256)) * 1000
    files = [{"path": "in/a.bin", "blob": data}, {"path": "b.txt", "blob": "é\r\n".encode()}]

    assert not client.invoke(session, "writeFiles", content=files)["isError"]
    assert client.stdout(session, "print(len(open('in/a.bin', 'rb').read()))") == str(len(data))
    read = client.invoke(session, "readFiles", paths=["in/a.bin", "b.txt"])

    binary, text = (block["resource"] for block in read["content"])
    assert (binary["uri"], binary["blob"]) == ("file:///in/a.bin", data)
    assert (text["uri"], text["text"]) == ("file:///b.txt", "é\r\n")


def test_absolute_outside_or_missing_path_is_the_tools_error(client, session):
    for path in ["/tmp/a.txt", "../a.txt"]:
        assert client.invoke(session, "writeFiles", content=[{"path": path, "text": ""}])["isError"]
    assert client.invoke(session, "readFiles", paths=["missing.txt"])["isError"]


@pytest.mark.parametrize(
    ("overrides", "code"),
    [
        ({"aws_secret_access_key": "wrong"}, "InvalidSignatureException"),
        ({"region_name": "eu-west-1"}, "InvalidSignatureException"),
        ({"aws_access_key_id": "AKIDOTHER"}, "UnrecognizedClientException"),
    ],
)
def test_wrong_signature_is_refused(service, overrides, code):
    with refused(code, 403):
        Client(service, **overrides).start()
    assert not service.sessions


def test_unsigned_request_is_refused(service):
    url = f"{service.url}/code-interpreters/{INTERPRETER}/sessions/start"
    assert request("PUT", url, b"{}").status == 403


@pytest.mark.parametrize(
    "fields",
    [
        {"clientToken": "short"},
        {"clientToken": "_" * 40},
        {"sessionTimeoutSeconds": 28_801},
        {"sessionTimeoutSeconds": "60"},
        {"name": "n" * 101},
    ],
)
def test_start_must_fit_the_model(client, fields):
    with refused("ValidationException", 400):
        client.start(**fields)


def test_call_must_fit_the_model_and_its_tool(client, session):
    for name, arguments in [("run", {}), ("readFiles", {}), ("writeFiles", {"content": [{}]})]:
        with refused("ValidationException", 400):
            client.invoke(session, name, **arguments)
    with refused("ResourceNotFoundException", 404):
        client.start(codeInterpreterIdentifier="arn:aws:bedrock-agentcore:::code-interpreter/none")


def test_request_past_the_size_limit_is_refused(client, session):
    with (
        patch("agentcore.server.MAX_REQUEST_BYTES", 1000),
        refused("RequestEntityTooLargeException", 413),
    ):
        client.execute(session, "#" * 1000)


def test_client_token_makes_start_and_stop_idempotent(service, client):
    service.fail("start", after=True)
    with refused("InternalServerException", 500):
        client.start(clientToken=TOKEN)
    session = client.start(clientToken=TOKEN)
    with refused("ValidationException", 400):
        client.start(clientToken=TOKEN, name="other")
    assert list(service.sessions) == [session]

    client.stop(session, clientToken=TOKEN)
    client.stop(session, clientToken=TOKEN)
    with refused("ConflictException", 409):
        client.stop(session)


def test_sessions_are_listed_by_status_and_in_pages(client):
    stopped, first, second = client.start(), client.start(), client.start()
    client.stop(stopped)
    query = {"status": "READY", "maxResults": 1}

    page = client.call("list_code_interpreter_sessions", **query)
    last = client.call("list_code_interpreter_sessions", **query, nextToken=page["nextToken"])

    assert [item["sessionId"] for item in page["items"] + last["items"]] == [first, second]
    assert "nextToken" not in last


def test_expired_session_is_inactive_or_unknown(service, client):
    session = client.start(sessionTimeoutSeconds=1)
    wait_until(lambda: client.get(session)["status"] == "TERMINATED", "the session's end")
    with refused("ValidationException", 400, "is not active"):
        client.execute(session, "pass")

    service.expire(service.sessions[session], forget=True)
    with refused("ResourceNotFoundException", 404):
        client.execute(session, "pass")


def test_stop_ends_running_code(service, client, session):
    processes = service.sessions[session].processes
    with ThreadPoolExecutor() as pool:
        call = pool.submit(client.execute, session, "import os; os.system('sleep 20')")
        wait_until(lambda: "sleep" in processes().values(), "the code's start")
        running = processes()

        client.stop(session)

        with refused("internalServerException"):
            call.result(10)
    wait_until(lambda: not any(map(is_alive, running)), "the code's end", timeout=10)


def test_throttled_call_does_nothing(service, client, session):
    service.throttle("executeCode")
    service.throttle("executeCode", in_stream=True)

    with refused("ThrottlingException", 429):
        client.execute(session, "n = 1")
    with refused("throttlingException"):
        client.execute(session, "n = 1")
    assert client.stdout(session, "print('n' in dir())") == "False"


def test_start_can_be_delayed(service, client):
    service.start_delay = 0.5
    began = time.monotonic()
    client.start()
    assert time.monotonic() - began >= 0.5
