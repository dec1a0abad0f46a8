"""The systemd unit. No systemd runs it: its restrictions are applied by other means."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from deploy import DEPLOY, unit
from harness import Attachd, clean_env, make_pdf
from harness.process import run
from harness.sandbox import NOBODY, python_call


def test_systemd_finds_no_fault(tmp_path):
    installed = tmp_path / "attachd.service"
    program = str(Attachd(tmp_path).binary)
    installed.write_text(unit.UNIT.read_text().replace("/usr/local/bin/attachd", program))
    argv = ["systemd-analyze", "verify", installed]
    done = subprocess.run(argv, env=clean_env(tmp_path), capture_output=True, text=True)
    # An unknown key or value is only a warning.
    assert (done.returncode, done.stdout + done.stderr) == (0, "")


def test_exposure_is_low(tmp_path):
    argv = ["systemd-analyze", "security", "--offline=true", "--threshold=35", unit.UNIT]
    print(run(argv, clean_env(tmp_path)))


@pytest.fixture
def state():
    with tempfile.TemporaryDirectory() as root:
        shutil.copy(Attachd(Path(root)).binary, f"{root}/attachd")
        if os.geteuid() == 0:
            os.chown(root, NOBODY, NOBODY)
        yield Path(root)


def as_service(state, model, *args, mounts=()):
    """Runs `attachd ARGS` with the unit's filters and no privileges, where only `state` lasts."""
    argv = ["bwrap", "--die-with-parent", "--ro-bind", "/", "/", "--bind", "/proc", "/proc"]
    argv += ["--dev", "/dev", "--perms", "1777", "--tmpfs", "/dev/shm"]
    argv += ["--perms", "1777", "--tmpfs", "/tmp", "--bind", state, state, *mounts]
    # These may be under /tmp too.
    for folder in (DEPLOY.parent, sys.prefix):
        argv += ["--ro-bind", folder, folder]
    argv += [sys.executable, unit.__file__, "setpriv", "--no-new-privs"]
    if os.geteuid() == 0:
        argv += ["--bounding-set=-all", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
    (state / "config.yaml").write_text((DEPLOY / "attachd.yaml").read_text())
    variables = {
        "PATH": "/usr/bin:/bin",
        "ATTACHD_DATA_DIR": f"{state}/data",
        "ATTACHD_CONFIG": f"{state}/config.yaml",
        "ATTACHD_MODELS": json.dumps([model.config()]),
    }
    return subprocess.run(
        [*argv, state / "attachd", *args],
        env=clean_env(state, variables),
        cwd=state,
        umask=int(*unit.setting("UMask"), 8),
        capture_output=True,
        text=True,
        timeout=120,
    )


def test_workers_and_the_sandbox_work_under_its_restrictions(state, model):
    (state / "a.pdf").write_bytes(make_pdf("The harbour opens in May."))
    model.script(python_call("print(open('attachments/a.pdf', 'rb').read(4).lower())"), "Done.")
    done = as_service(state, model, "ask", "When?", "a.pdf")
    assert done.returncode == 0, done.stderr
    assert "The harbour opens in May." in model.prompt() and "b'%pdf'" in model.prompt()

    confined = as_service(state, model, "doctor")
    free = Attachd(state, {"models": [model.config()]})
    free.data_dir = state / "free"
    plain = subprocess.run(free.command("doctor"), env=free.env, capture_output=True, text=True)
    print(confined.stdout, plain.stdout)
    (ours,), (theirs,) = (
        [line for line in each.stdout.splitlines() if "confinement" in line]
        for each in (confined, plain)
    )
    assert ours == theirs


def test_covering_part_of_proc_would_break_the_sandbox(state, model):
    for name in ("ProtectKernelTunables", "ProtectKernelLogs", "ProtectHostname", "ProcSubset"):
        assert not unit.setting(name)
    done = as_service(state, model, "doctor", mounts=["--ro-bind", "/proc/sys", "/proc/sys"])
    assert "The sandbox does not start" in done.stdout
