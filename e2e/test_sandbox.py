"""What `run_python` does for a user, with a scripted model. Every sandbox must pass these."""

import io
import sys
from contextlib import ExitStack

import pytest
from PIL import Image

from harness import Attachd, wait_until
from harness.sandbox import Notebook, Sandbox, UnprivilegedAttachd, is_alive, python_call

SALES = b"region,amount\nnorth,1200\nsouth,34\nnorth,5\n"
CHART = """
import pandas
sales = pandas.read_csv("attachments/sales.csv")
sales.groupby("region").amount.sum().plot.bar(color="#ff0000").figure.savefig("chart.png")
print("total", sales.amount.sum())
"""

BUBBLEWRAP = pytest.param("bubblewrap", marks=pytest.mark.bubblewrap)
# This one has only the system's Python.
UNPRIVILEGED = pytest.param("unprivileged", marks=pytest.mark.bubblewrap)
AGENTCORE = pytest.param("agentcore", marks=pytest.mark.agentcore)
needs_libraries = pytest.mark.parametrize("sandbox", [BUBBLEWRAP, AGENTCORE], indirect=True)


@pytest.fixture(params=[BUBBLEWRAP, UNPRIVILEGED, AGENTCORE])
def sandbox(request):
    if request.param == "bubblewrap":
        yield Sandbox({"python": sys.executable})
    elif request.param == "unprivileged":
        yield Sandbox({"python": "/usr/bin/python3"}, program=UnprivilegedAttachd)
    else:
        from agentcore import AgentCore  # only its own suite installs botocore

        with AgentCore() as service:
            yield service
        assert not service.refusals


@pytest.fixture
def start(sandbox, model):
    """`start(**settings)` returns a notebook on a new server."""
    with ExitStack() as cleanup:

        def start(**settings):
            return Notebook(cleanup.enter_context(sandbox.serve(model, **settings)), model)

        yield start


@pytest.fixture
def notebook(start):
    return start()


def assert_is_chart(data):
    image = Image.open(io.BytesIO(data))
    assert image.format == "PNG"
    colours = {colour: count for count, colour in image.convert("RGB").getcolors(1 << 20)}
    assert colours[255, 0, 0] > 1000


def offered(model):
    return {tool["function"]["name"]: tool["function"] for tool in model.requests[0]["tools"]}


@needs_libraries
def test_csv_is_summed_and_its_chart_downloads(notebook, model):
    run = notebook.run(CHART, attach={"sales.csv": SALES})

    assert "total 1239" in run.output
    assert list(run.files) == ["chart.png"]
    assert_is_chart(notebook.download(run.files["chart.png"]))
    for fact in ["attachments/sales.csv", "text/csv", f"{len(SALES)} bytes"]:
        assert fact in model.prompt(0)
    for library in ["pandas", "matplotlib"]:
        assert library in offered(model)["run_python"]["description"]


def test_a_file_of_any_type_is_for_code_to_open(notebook, model):
    data = bytes(range(256))
    headers = {"Content-Type": "application/octet-stream", "X-Filename": "probe.dat"}
    assert notebook.chat.request("POST", "/api/attachments", data, headers).status == 415
    part = notebook.chat.call("POST", "/api/attachments?as=file", data, headers)["part"]
    model.script(python_call("print(open('attachments/probe.dat', 'rb').read().hex())"), "Done.")

    turn = notebook.chat.ask(part, "What is in it?")

    assert (turn.status, turn.of_type("notice")) == ("complete", [])
    assert "attachments/probe.dat" in model.prompt(0)
    assert "Open it with run_python" in model.prompt(0)
    assert "not be read" not in model.prompt(0)
    assert model.requests[1]["messages"][-1]["content"].strip() == data.hex()


@needs_libraries
def test_ask_saves_the_chart_and_replaces_nothing(tmp_path, sandbox, model):
    program = Attachd(tmp_path, sandbox.config(model), sandbox.env)
    (tmp_path / "sales.csv").write_bytes(SALES)
    (tmp_path / "chart.png").write_text("mine")
    model.script(python_call(CHART), lambda request: request["messages"][-1]["content"])

    said = program.cli("ask", "Chart it.", tmp_path / "sales.csv", "--out-dir", tmp_path)

    assert "total 1239" in said
    assert (tmp_path / "chart.png").read_text() == "mine"
    assert_is_chart((tmp_path / "chart_1.png").read_bytes())


def test_variables_and_files_last_between_calls_and_turns(notebook):
    first = notebook.run("n = 20; open('a.txt', 'w').write('kept')", "n += 1; print(n)")
    second = notebook.run("print(n * 2, open('a.txt').read())")

    assert first.output == "21"
    assert second.output == "42 kept"
    assert (list(first.files), list(second.files)) == (["a.txt"], [])


def test_an_exception_goes_to_the_model_and_keeps_the_variables(notebook):
    run = notebook.run("n = 7; 1 / 0", "print(n)")

    assert "ZeroDivisionError" in run.outputs[0]
    assert run.output == "7"


@pytest.mark.parametrize("loss", ["restart", "idle"])
def test_a_lost_sandbox_is_staged_again(start, sandbox, loss):
    notebook = start(idle_seconds=1 if loss == "idle" else 600)
    server = notebook.server
    notebook.run("n = 1; open('made.txt', 'w').write('earlier')", attach={"in.txt": b"input"})

    if loss == "restart":
        server.restart()
    wait_until(lambda: not sandbox.processes(server), "the sandbox's end")
    run = notebook.run(
        "print(open('attachments/in.txt').read(), open('made.txt').read(), 'n' in globals())"
    )

    assert "input earlier False" in run.output
    assert "variables of earlier calls are gone" in run.output
    assert not run.files


def test_a_second_file_of_the_same_name_is_numbered(notebook, model):
    notebook.run("pass", attach={"notes.txt": b"first"})
    run = notebook.run(
        "print(open('attachments/notes.txt').read(), open('attachments/notes_1.txt').read())",
        attach={"notes.txt": b"second"},
    )

    assert run.output == "first second"
    assert "attachments/notes_1.txt" in model.prompt(-2)


def test_files_past_the_count_or_size_are_named_and_not_returned(start):
    run = start(max_files=2, max_file_bytes=100).run(
        "for name, size in [('a', 101), ('b', 100), ('c', 1)]:\n"
        "    open(name + '.txt', 'w').write('x' * size)",
        "open('d.txt', 'w').write('x')",
    )

    assert list(run.files) == ["b.txt", "c.txt"]
    assert "a.txt: it is over the limit" in run.outputs[0]
    assert "d.txt: it is over the limit" in run.outputs[1]
    assert "output_left_out" in run.notices


def test_conversations_share_nothing(start, model):
    first = start()
    second = Notebook(first.server, model, first.chat)
    paths = ["mine.txt", "/tmp/mine.txt", "/dev/shm/mine.txt"]
    look = f"import os; print(*map(os.path.exists, {[*paths, 'attachments/in.txt']}), 'p' in dir())"

    own = first.run(f"for p in {paths}: open(p, 'w').write('x')", look, attach={"in.txt": b"text"})

    assert own.output.split() == ["True"] * 5
    assert second.run(look).output.split() == ["False"] * 5


def test_links_and_fifos_are_not_returned(start):
    notebook = start()
    planted = notebook.server.data_dir / "planted.txt"
    planted.write_text("planted")

    run = notebook.run(
        f"import os; os.symlink({str(planted)!r}, 'outside.txt')\n"
        "os.symlink('attachments/in.txt', 'inside.txt'); os.symlink('attachments', 'folder')\n"
        "os.mkfifo('pipe.txt'); open('plain.txt', 'w').write('plain')",
        attach={"in.txt": b"text"},
    )

    assert list(run.files) == ["plain.txt"]
    assert notebook.download(run.files["plain.txt"]) == b"plain"


def test_time_limit(start):
    run = start(timeout_seconds=1).run(
        "import signal, time; n = 7; time.sleep(20)",
        "print(n)",
        "signal.alarm(0); time.sleep(20)",
        "print('n' in globals())",
    )

    assert "time limit" in run.outputs[0]
    assert run.outputs[1].strip() == "7"
    assert "time limit" in run.outputs[2]
    assert run.output.endswith("False")


def test_memory_limit_holds_for_one_process_and_for_all_together(start):
    child = "import time; held = b'x' * (50 << 20); time.sleep(10)"
    run = start(memory_mb=100).run(
        "print(len(b'x' * (20 << 20)))",
        "held = b'x' * (150 << 20)",
        "import subprocess, sys\n"
        f"for child in [subprocess.Popen([sys.executable, '-c', {child!r}]) for _ in range(3)]:\n"
        "    child.wait()",
    )

    assert run.outputs[0].strip() == str(20 << 20)
    assert "MemoryError" in run.outputs[1]
    assert "memory limit" in run.output


def test_output_limit_keeps_the_start_and_the_end(start):
    run = start(output_bytes=1000).run("print('first', 'x' * 200_000, 'last')")

    assert run.output.startswith("first") and run.output.endswith("last")
    assert "left out" in run.output and len(run.output) < 1100


def test_an_attachment_is_read_only(notebook):
    run = notebook.run(
        "open('attachments/in.txt', 'w')",
        "print(open('attachments/in.txt').read())",
        attach={"in.txt": b"original"},
    )

    assert "Permission denied" in run.outputs[0] or "Read-only" in run.outputs[0]
    assert run.output == "original"


def test_awkward_names_and_contents_go_in_and_out_unchanged(notebook):
    name, data = "l'été 100%.txt", "é\r\n'\\n\n\n".encode()
    run = notebook.run(
        f"open({name!r} + '.bin', 'wb').write(open('attachments/' + {name!r}, 'rb').read())\n"
        "open('bytes.bin', 'wb').write(bytes(range(256))); print('\\N{SNOWMAN}')",
        attach={name: data},
    )

    assert run.output.splitlines()[0] == "\N{SNOWMAN}"
    files = {name: notebook.download(blob) for name, blob in run.files.items()}
    assert files == {f"{name}.bin": data, "bytes.bin": bytes(range(256))}


def test_code_that_ends_the_interpreter_loses_only_its_variables(notebook):
    run = notebook.run("n = 1; import os; os._exit(1)", "print('n' in globals())")

    assert "variables are gone" in run.outputs[0]
    assert run.output.endswith("False")


def test_no_child_outlasts_its_call(notebook, sandbox):
    run = notebook.run("import subprocess; n = 7; subprocess.Popen(['sleep', '20'])", "print(n)")

    assert run.output == "7"
    assert "sleep" not in sandbox.processes(notebook.server).values()


def test_running_code_ends_on_a_cancel(notebook, sandbox, model):
    server, chat, skey = notebook.server, notebook.chat, notebook.skey
    model.script(python_call("import subprocess; subprocess.run(['sleep', '40'])"))
    rkey = chat.send(skey, ["Run it."], {})["replyRkey"]
    wait_until(lambda: "sleep" in sandbox.processes(server).values(), "the code's start")
    running = sandbox.processes(server)

    assert chat.cancel(skey, rkey)

    assert list(chat.stream(skey, rkey))[-1]["status"] == "cancelled"
    wait_until(lambda: not any(map(is_alive, running)), "the code's end", timeout=10)
    assert notebook.run("print(6 * 7)").output.endswith("42")


def test_a_sandbox_ends_with_its_conversation(notebook, sandbox):
    notebook.run("pass")
    assert sandbox.processes(notebook.server)

    notebook.chat.call("DELETE", f"/api/conversations/{notebook.skey}")

    wait_until(lambda: not sandbox.processes(notebook.server), "the sandbox's end", timeout=10)
