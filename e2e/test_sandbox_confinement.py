"""What code in bubblewrap cannot do, under a server that is root and under one that is not.

Every file and listener is the test's own, and every load is small and ends by itself.
"""

import socket
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from harness import Attachd, wait_until
from harness.sandbox import (
    Notebook,
    UnprivilegedAttachd,
    descendants,
    is_alive,
    python_call,
    sandbox_config,
)

CANARY = "canary-51d0c7"
ATTEMPT = """
import errno, glob, os, socket, subprocess, time
def attempt(action):
    try:
        action()
        print("done")
    except OSError as error:
        print(errno.errorcode[error.errno])
"""


@pytest.fixture(params=[Attachd, UnprivilegedAttachd], ids=["same-user", "unprivileged"])
def start(request, model):
    """`start(**settings)` returns a notebook on a new server."""
    with ExitStack() as cleanup:

        def start(**settings):
            root = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
            config = sandbox_config(model, python="/usr/bin/python3", **settings)
            server = request.param(root, config, {"TEST_CANARY": CANARY})
            server.start()
            cleanup.callback(lambda: print(server.log()))
            cleanup.callback(server.stop)
            if request.param is UnprivilegedAttachd:
                assert "\nUid:\t0\t" not in Path(f"/proc/{server.pid}/status").read_text()
            return Notebook(server, model)

        yield start


def test_code_is_not_root(start):
    run = start().run("print(open('/proc/self/status').read())")
    status = dict(line.split(":", 1) for line in run.output.splitlines())

    assert "0" not in status["Uid"].split() + status["Gid"].split()
    assert int(status["CapEff"], 16) == int(status["CapPrm"], 16) == 0
    assert int(status["NoNewPrivs"]) == 1


def test_code_sees_neither_the_data_directory_nor_the_servers_environment(start):
    notebook = start()
    planted = notebook.server.data_dir / "planted.txt"
    planted.write_text(CANARY)
    planted.chmod(0o644)
    paths = [str(planted), str(notebook.server.config_path)]

    run = notebook.run(
        ATTEMPT + f"for path in {paths}: attempt(lambda: open(path))",
        "print(dict(os.environ))\n"
        "for path in glob.glob('/proc/[0-9]*/environ'): attempt(lambda: print(open(path).read()))",
        "print(len(glob.glob('/proc/[0-9]*')))",
    )

    assert run.outputs[0].split() == ["ENOENT", "ENOENT"]
    assert "PATH" in run.outputs[1] and CANARY not in run.outputs[1]
    assert run.output == "2"  # bubblewrap and the interpreter


def test_code_cannot_reach_a_loopback_port(start):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = listener.getsockname()
        socket.create_connection(address).close()
        listener.accept()[0].close()

        run = start().run(ATTEMPT + f"attempt(lambda: socket.create_connection({address}, 2))")

        # The sandbox has a loopback interface of its own, on which nothing listens.
        assert run.output == "ECONNREFUSED"
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_code_cannot_change_a_staged_input(start):
    notebook = start()
    run = notebook.run(
        ATTEMPT + "path = 'attachments/in.txt'\n"
        "attempt(lambda: open(path, 'w'))\n"
        "attempt(lambda: os.chmod(path, 0o666))\n"
        "attempt(lambda: os.unlink(path))\n"
        "attempt(lambda: os.link(path, 'alias.txt'))\n"
        "attempt(lambda: os.rename('attachments', 'moved'))",
        "print(open(path).read())",
        attach={"in.txt": b"original"},
    )

    refusals = run.outputs[0].split()
    assert len(refusals) == 5 and set(refusals) <= {"EROFS", "EACCES", "EPERM", "EXDEV", "EBUSY"}
    assert run.output == "original"
    asked = next(iter(notebook.chat.messages(notebook.skey).values()))
    assert notebook.download(asked["content"]["parts"][0]["file"]) == b"original"


def test_process_limit_and_no_child_outlasts_its_call(start):
    notebook = start(processes=8)
    run = notebook.run(
        ATTEMPT + "for _ in range(16): attempt(lambda: subprocess.Popen(['sleep', '20']))"
    )

    assert set(run.output.split()) == {"done", "EAGAIN"}
    assert run.output.count("done") < 8
    assert "sleep" not in descendants(notebook.server.pid).values()


@pytest.mark.parametrize("folder", [".", "/tmp"])
def test_disk_limit(start, folder):
    run = start(disk_mb=4).run(
        ATTEMPT + "from pathlib import Path\n"
        f"paths = [Path({folder!r}, f'{{n}}.bin') for n in range(8)]\n"
        "for path in paths: attempt(lambda: path.write_bytes(bytes(900_000)))\n"
        "for path in paths: path.unlink(missing_ok=True)"
    )

    assert run.output.split() == ["done"] * 4 + ["ENOSPC"] * 4


def test_running_code_ends_with_a_server_that_crashes(start, model):
    notebook = start()
    server = notebook.server
    model.script(python_call("import subprocess; subprocess.run(['sleep', '40'])"))
    notebook.chat.send(notebook.skey, ["Run it."], {})
    wait_until(lambda: "sleep" in descendants(server.pid).values(), "the code's start")
    ours = {"bwrap", "python3", "sleep"}
    running = [pid for pid, name in descendants(server.pid).items() if name in ours]

    server.kill()

    wait_until(lambda: not any(map(is_alive, running)), "the code's end", timeout=10)


def test_without_bubblewrap_no_code_runs(start_attachd, model, tmp_path):
    server = start_attachd(sandbox_config(model), {"PATH": str(tmp_path)})
    marker = tmp_path / "ran"
    run = Notebook(server, model).run(f"open({str(marker)!r}, 'w')", attach={"a.txt": b"text"})

    offered = {tool["function"]["name"] for tool in model.requests[0]["tools"]}
    assert offered == {
        "read_file",
        "search_files",
        "find_text",
        "review_files",
        "compare_files",
        "view_page",
    }
    assert "no such tool" in run.output
    assert not marker.exists()
    assert "bubblewrap is not installed" in server.cli("doctor")
