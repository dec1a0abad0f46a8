"""Runs inside the sandbox: a line of JSON with code in; a line of JSON and the files' bytes out."""

from __future__ import annotations

import ast
import contextlib
import json
import os
import resource
import shutil
import signal
import stat
import sys
import tempfile
import traceback
from typing import Any

SETTINGS: dict[str, Any] = json.loads(sys.argv.pop())
LIMITS: dict[str, int] = SETTINGS["limits"]
HOME = os.getcwd()
# Whether every other process of this user that it can see is the code's.
IS_ALONE: bool = SETTINGS["is_alone"]
RETURNED: str = SETTINGS["returned"]

NOT_RETURNED = ("attachments", "parsed", "scratch")
FIGURES = (".png", ".jpg", ".jpeg", ".svg", ".pdf", ".gif", ".webp")

Listing = dict[str, tuple[int, int, int]]


class TimeLimit(BaseException):
    """Not an Exception, so that the code's own handlers let it through."""


def confine() -> None:
    if SETTINGS["user"] is not None:
        os.setgroups([])
        os.setgid(SETTINGS["user"])
        os.setuid(SETTINGS["user"])
    for kind, most in [
        (resource.RLIMIT_DATA, LIMITS["memory_mb"] << 20),
        (resource.RLIMIT_FSIZE, LIMITS["disk_mb"] << 20),
        *([(resource.RLIMIT_NPROC, LIMITS["processes"])] if IS_ALONE else []),
        (resource.RLIMIT_NOFILE, 256),
        (resource.RLIMIT_CORE, 0),
    ]:
        resource.setrlimit(kind, (most, most))


def listing() -> Listing:
    """The regular files of the working directory. Links and special files are passed over."""
    found: Listing = {}
    for folder, folders, names in os.walk(HOME):
        if folder == HOME:
            folders[:] = [name for name in folders if name not in NOT_RETURNED]
        for name in names:
            path = os.path.join(folder, name)
            with contextlib.suppress(OSError):
                about = os.lstat(path)
                if stat.S_ISREG(about.st_mode):
                    found[os.path.relpath(path, HOME)] = (
                        about.st_size,
                        about.st_mtime_ns,
                        about.st_ino,
                    )
    return found


def interrupt(*_: object) -> None:
    raise TimeLimit(f"the code ran past the time limit of {LIMITS['timeout_seconds']} seconds")


def execute(code: str, variables: dict[str, Any]) -> str:
    """Runs code as a notebook does, showing a last expression. Returns any traceback."""
    signal.signal(signal.SIGALRM, interrupt)
    signal.alarm(LIMITS["timeout_seconds"])
    try:
        tree = ast.parse(code, "<code>")
        last = tree.body.pop() if tree.body and isinstance(tree.body[-1], ast.Expr) else None
        exec(compile(tree, "<code>", "exec"), variables)
        if last:
            exec(compile(ast.Interactive([last]), "<code>", "single"), variables)
    except BaseException as error:
        if not (isinstance(error, SystemExit) and not error.code):
            frames = error.__traceback__.tb_next if error.__traceback__ else None
            return "".join(traceback.format_exception(type(error), error, frames))[-4000:]
    finally:
        signal.alarm(0)
    return ""


def others_in_session() -> list[int]:
    found = []
    for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
        with contextlib.suppress(OSError):
            if pid != os.getpid() and os.getsid(pid) == os.getpid():
                found.append(pid)
    return found


def end_children() -> None:
    for pid in [-1] if IS_ALONE else others_in_session():
        with contextlib.suppress(OSError):
            os.kill(pid, signal.SIGKILL)
            while True:
                os.waitpid(pid, 0)


def save_figures(before: Listing) -> None:
    """A figure that was only shown would be lost. A new picture is taken to be that figure."""
    pyplot = sys.modules.get("matplotlib.pyplot")
    if pyplot is None:
        return
    with contextlib.suppress(Exception):
        made = [path for path, about in listing().items() if before.get(path) != about]
        if not any(path.lower().endswith(FIGURES) for path in made):
            for number in pyplot.get_fignums():
                names = (f"figure_{count}.png" for count in range(1, 10_000))
                name = next(name for name in names if not os.path.lexists(os.path.join(HOME, name)))
                pyplot.figure(number).savefig(os.path.join(HOME, name))
        pyplot.close("all")


def take_output(log: int) -> str:
    size, most = os.fstat(log).st_size, LIMITS["output_bytes"]
    output = os.pread(log, most, 0)
    if size > most:
        gap = f"\n[{size - most} bytes of output are left out.]\n".encode()
        output = output[: most // 2] + gap + os.pread(log, most // 2, size - most // 2)
    os.ftruncate(log, 0)
    os.lseek(log, 0, os.SEEK_SET)
    return output.decode(errors="replace")


def collect(before: Listing, most: int) -> tuple[list[tuple[str, int, int]], list[str]]:
    """The new and changed files, as name, size and descriptor; and why others are not returned."""
    files: list[tuple[str, int, int]] = []
    skipped: list[str] = []
    for path, about in sorted(listing().items()):
        name = os.fsencode(path).decode(errors="replace")
        if before.get(path) == about:
            continue
        if about[0] > LIMITS["max_file_bytes"]:
            skipped.append(f"{name}: it is over the limit of {LIMITS['max_file_bytes']} bytes")
        elif len(files) >= most:
            skipped.append(f"{name}: it is over the limit of {LIMITS['max_files']} files a reply")
        else:
            try:
                files.append(
                    (
                        name,
                        about[0],
                        os.open(os.path.join(HOME, path), os.O_NOFOLLOW | os.O_NONBLOCK),
                    )
                )
            except OSError:
                skipped.append(f"{name}: it cannot be opened")
    return files, skipped[:100]


def serve() -> None:
    confine()
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    log, log_path = tempfile.mkstemp()
    os.unlink(log_path)
    for source, target in [(os.open(os.devnull, os.O_RDONLY), 0), (log, 1), (log, 2)]:
        os.dup2(source, target)
    sys.path.insert(0, HOME)
    os.makedirs("scratch", exist_ok=True)
    answers.write(b"ready\n")
    answers.flush()
    variables: dict[str, Any] = {"__name__": "__main__"}
    me = os.getpid()
    for count, line in enumerate(requests):
        request = json.loads(line)
        for name in os.listdir(RETURNED) if count == 0 else []:
            with contextlib.suppress(OSError):
                shutil.copyfile(os.path.join(RETURNED, name), os.path.join(HOME, name))
        before = listing()
        failure = execute(request["code"], variables)
        if os.getpid() != me:
            os._exit(0)
        end_children()
        save_figures(before)
        files, skipped = collect(before, request["most_files"])
        output = take_output(log) + failure.encode(errors="replace").decode()
        report = {
            "output": output,
            "failed": bool(failure),
            "files": [file[:2] for file in files],
            "skipped": skipped,
        }
        answers.write(json.dumps(report).encode() + b"\n")
        for _, size, descriptor in files:
            for start in range(0, size, 1 << 20):
                length = min(1 << 20, size - start)
                answers.write(os.pread(descriptor, length, start).ljust(length, b"\0"))
            os.close(descriptor)
        answers.flush()


serve()
