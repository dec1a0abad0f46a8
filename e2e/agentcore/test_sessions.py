"""What only a hosted sandbox meets: a service that is slow or fails, and sessions that cost money.

What every sandbox does is in `e2e/test_sandbox.py`.
"""

import base64
import random
import subprocess
from hashlib import sha256

import pytest

from agentcore import SECRET_KEY
from harness import Attachd, wait_until
from harness.sandbox import Notebook, python_call

FRESH = "variables of earlier calls are gone"
SLEEP = "import subprocess; subprocess.run(['sleep', '40'])"
COPY = "print(open('attachments/in.txt').read()); _ = open('out.txt', 'w').write('output')"


@pytest.fixture
def start(start_attachd, service, model):
    """`start(**settings)` returns a notebook on a server whose probe has come and gone."""

    def start(**settings):
        server = start_attachd(service.config(model, **settings), service.env)
        notebook = Notebook(server, model)
        notebook.chat.ask("Hello.")
        assert service.sessions, "no probe"
        wait_for_no_session(service)
        return notebook

    yield start
    assert not service.refusals


def wait_for_no_session(service):
    wait_until(lambda: not service.running(), "every session's end", timeout=15)


def begin_turn(notebook, service, moment):
    """Returns the reply's key once its session is starting, or its code is running."""
    service.start_delay = 2 if moment == "starting" else 0
    notebook.model.script(python_call(SLEEP))
    rkey = notebook.chat.send(notebook.skey, ["Run it."], {})["replyRkey"]
    wait_until(service.running, "the session's start")
    if moment == "running":
        wait_until(lambda: "sleep" in service.processes(notebook.server).values(), "the code")
    return rkey


def test_conversation_has_one_session_of_the_configured_length(start, service):
    notebook = start()
    notebook.run("pass", "pass")
    notebook.run("pass")

    [session] = service.running()
    assert session.seconds == 3600
    assert len(service.sessions) == 2  # with the probe's


@pytest.mark.parametrize("in_stream", [False, True], ids=["429", "in-stream"])
def test_throttled_calls_are_tried_again(start, service, in_stream):
    notebook = start()
    service.throttle("start", 2)
    for tool in ["writeFiles", "executeCode", "readFiles"]:
        service.throttle(tool, 2, in_stream=in_stream)
    first = notebook.run("n = 1; " + COPY, attach={"in.txt": b"input"})
    service.throttle("executeCode", 2, in_stream=in_stream)
    second = notebook.run("n += 1; print(n)")

    assert (first.output.splitlines()[0], second.output) == ("input", "2")
    assert notebook.download(first.files["out.txt"]) == b"output"
    assert not service.pending_faults


def test_throttling_that_does_not_end_goes_to_the_model(start, service):
    notebook = start()
    service.throttle("start", 1000)

    run = notebook.run("print(6 * 7)")

    assert "throttl" in run.output.lower() or "Rate exceeded" in run.output
    assert 2 < 1000 - service.pending_faults < 20


@pytest.mark.parametrize("name", ["start", "writeFiles", "readFiles"])
def test_failed_call_that_runs_no_code_is_tried_again(start, service, name):
    notebook = start()
    service.fail(name, after=True)

    run = notebook.run(COPY, attach={"in.txt": b"input"})

    assert run.output.splitlines()[0] == "input"
    assert notebook.download(run.files["out.txt"]) == b"output"
    assert not service.pending_faults
    assert len(service.running()) == 1


@pytest.mark.parametrize("in_stream", [False, True], ids=["500", "in-stream"])
def test_code_is_not_run_again_after_a_failure(start, service, in_stream):
    notebook = start()
    notebook.run("n = 0")
    before = len(service.calls_of("executeCode"))
    service.fail("executeCode", in_stream=in_stream, after=True)

    run = notebook.run("n += 1; print('count', n)")

    failed, *later = (call["arguments"] for call in service.calls_of("executeCode")[before:])
    assert failed not in later
    assert "count 2" not in run.output and "NameError" not in run.output
    assert notebook.run("print(6 * 7)").output.endswith("42")
    wait_until(lambda: len(service.running()) == 1, "the failed session's end", timeout=15)


@pytest.mark.parametrize("forget", [False, True], ids=["inactive", "unknown"])
@pytest.mark.parametrize("attach", [{}, {"more.txt": b"more"}], ids=["running", "staging"])
def test_expired_session_is_replaced(start, service, forget, attach):
    notebook = start()
    notebook.run("n = 1; " + COPY, attach={"in.txt": b"input"})
    [session] = service.running()
    service.expire(session, forget=forget)

    run = notebook.run(
        "import os\n"
        "print(open('out.txt').read(), 'n' in dir(), *sorted(os.listdir('attachments')))",
        attach=attach,
    )

    assert FRESH in run.output
    assert run.output.endswith(" ".join(["output False in.txt", *attach]))
    assert not run.files
    assert len(service.running()) == 1


@pytest.mark.parametrize("kind", ["binary", "text"])
def test_large_file_goes_in_and_out_byte_for_byte(start, service, model, kind):
    # A piece of the text may end within a character, and so be text or not.
    text = "é€😀\r\n".encode() * (30_000_000 // 11)
    data = random.Random(0).randbytes(30_000_000) if kind == "binary" else text
    notebook = start()
    headers = {"Content-Type": "application/octet-stream", "X-Filename": "in.dat"}
    part = notebook.chat.call("POST", "/api/attachments?as=file", data, headers)["part"]
    code = (
        "import hashlib; data = open('attachments/in.dat', 'rb').read()\n"
        "open('out.dat', 'wb').write(data); print(hashlib.sha256(data).hexdigest())"
    )

    run = notebook.run(code, parts=[part])

    digest = sha256(data).hexdigest()
    assert run.output.splitlines()[0] == digest
    assert sha256(notebook.download(run.files["out.dat"])).hexdigest() == digest
    for call in service.calls_of("writeFiles"):
        for file in call["arguments"]["content"]:
            assert len(base64.b64decode(file.get("blob", ""))) <= 4 << 20


@pytest.mark.parametrize("moment", ["starting", "running"])
def test_cancel_leaves_no_session(start, service, moment):
    notebook = start()
    rkey = begin_turn(notebook, service, moment)

    assert notebook.chat.cancel(notebook.skey, rkey)

    assert list(notebook.chat.stream(notebook.skey, rkey))[-1]["status"] == "cancelled"
    wait_for_no_session(service)


@pytest.mark.parametrize("moment", ["starting", "running", "idle"])
def test_sigterm_leaves_no_session(start_attachd, service, model, moment):
    config = service.config(model) | {"limits": {"drain_seconds": 1}}
    notebook = Notebook(start_attachd(config, service.env), model)
    notebook.chat.ask("Hello.")
    wait_for_no_session(service)
    if moment == "idle":
        notebook.run("pass")
    else:
        begin_turn(notebook, service, moment)
    assert service.running()

    notebook.server.stop()

    assert not service.running()


@pytest.mark.parametrize("fault", ["throttle", "fail"])
def test_refused_stop_is_tried_again(start, service, fault):
    notebook = start()
    notebook.run("pass")
    getattr(service, fault)("stop")

    notebook.chat.call("DELETE", f"/api/conversations/{notebook.skey}")

    wait_for_no_session(service)
    assert not service.pending_faults


@pytest.mark.parametrize("command", ["doctor", "ask"])
def test_command_leaves_no_session(tmp_path, service, model, command):
    program = Attachd(tmp_path, service.config(model), service.env)
    if command == "ask":
        model.script(python_call("pass"), "Done.")
        program.cli("ask", "Run it.")
    else:
        assert "pandas" in program.cli("doctor")

    assert service.sessions and not service.running()


@pytest.mark.parametrize("wrong", ["AWS_SECRET_ACCESS_KEY", "AWS_ACCESS_KEY_ID"])
def test_wrong_credentials_are_named_and_not_shown(start_attachd, service, model, wrong):
    env = service.env | {wrong: "WRONG7C1F", "AWS_SESSION_TOKEN": "token-9e4b"}
    server = start_attachd(service.config(model), env)

    run = Notebook(server, model).run("print(6 * 7)", attach={"a.txt": b"text"})
    doctor = subprocess.run(
        server.command("doctor"), env=server.env, capture_output=True, text=True, timeout=60
    )

    assert "no such tool" in run.output
    assert "no code will run" in doctor.stdout and "credentials" in doctor.stdout.lower()
    said = f"{doctor.stdout} {doctor.stderr} {server.log()} {run.turn.events} {model.requests}"
    for secret in [SECRET_KEY, env["AWS_SECRET_ACCESS_KEY"], env["AWS_SESSION_TOKEN"]]:
        assert secret not in said
    assert service.refusals and not service.sessions
