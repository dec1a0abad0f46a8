"""Runs inside a session: a line of JSON with a tool's call in, and a line with its result out."""

import base64
import io
import json
import mimetypes
import os
import sys
import time
import traceback
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any

Json = dict[str, Any]

HOME = Path.cwd()
variables: Json = {"__name__": "__main__"}


def text_result(text: str, is_error: bool = False) -> Json:
    return {"content": [{"type": "text", "text": text}], "isError": is_error}


def locate(path: str) -> Path:
    """A tool's path is relative to the first working directory, wherever code has gone since."""
    found = (HOME / path).resolve()
    if os.path.isabs(path) or not found.is_relative_to(HOME):
        raise ValueError(f"Invalid file path: {path}")
    return found


def execute_code(arguments: Json) -> Json:
    if arguments.get("clearContext"):
        variables.clear()
        variables["__name__"] = "__main__"
    # As in a notebook, what is written straight to descriptors 1 and 2 is not returned.
    out, err = io.StringIO(), io.StringIO()
    began = time.monotonic()
    failed = False
    with redirect_stdout(out), redirect_stderr(err):
        try:
            exec(compile(arguments["code"], "<cell>", "exec"), variables)
        except BaseException:
            failed = True
            traceback.print_exc()
    stdout, stderr = out.getvalue().rstrip("\n"), err.getvalue().rstrip("\n")
    structured = {
        "stdout": stdout,
        "stderr": stderr,
        "exitCode": int(failed),
        "executionTime": time.monotonic() - began,
    }
    return {**text_result(stderr if failed else stdout, failed), "structuredContent": structured}


def write_files(arguments: Json) -> Json:
    for file in arguments["content"]:
        path = locate(file["path"])
        data = base64.b64decode(file["blob"]) if "blob" in file else file["text"].encode()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    return text_result(f"Successfully wrote all {len(arguments['content'])} files")


def read_files(arguments: Json) -> Json:
    content = []
    for path in arguments["paths"]:
        data = locate(path).read_bytes()
        try:
            resource = {"type": "text", "text": data.decode()}
            fallback = "text/plain"
        except UnicodeDecodeError:
            resource = {"type": "blob", "blob": base64.b64encode(data).decode()}
            fallback = "application/octet-stream"
        resource |= {
            "uri": f"file:///{path}",
            "mimeType": mimetypes.guess_type(path)[0] or fallback,
        }
        content.append({"type": "resource", "resource": resource})
    return {"content": content, "isError": False}


def serve(user: int) -> None:
    if os.getuid() == 0:
        os.setgroups([])
        os.setgid(user)
        os.setuid(user)
    calls, results = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    for descriptor in range(3):
        os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
    # The service's working directory does not begin empty either.
    write_files({"content": [{"path": "node_modules/.package-lock.json", "text": "{}"}]})
    tools = {"executeCode": execute_code, "writeFiles": write_files, "readFiles": read_files}
    print("ready", file=results, flush=True)
    for line in calls:
        tool, arguments = json.loads(line)
        try:
            result = tools[tool](arguments)
        except (OSError, ValueError) as error:
            result = text_result(f"Error executing tool {tool}: {error}", is_error=True)
        print(json.dumps(result), file=results, flush=True)


if __name__ == "__main__":
    serve(int(sys.argv.pop()))
