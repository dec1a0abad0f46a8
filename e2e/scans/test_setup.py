"""Installing the weights, from a folder or a stand-in for the hub, and doing without them."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from scans.pages import NOTICE, encoded, printed, scanned
from scans.program import Program

DETECTOR, RECOGNISER = NAMES = ["PP-OCRv6_det_small.onnx", "PP-OCRv6_rec_small.onnx"]
COMMAND = "attachd setup ocr"


@pytest.fixture
def weights(wheel):
    return {name: next(wheel.rglob(name)).read_bytes() for name in NAMES}


@pytest.fixture
def hub(weights):
    """Like a real hub, it redirects to where the file is. `asked` has the names that it sent."""
    stand_in = SimpleNamespace(files=dict(weights), asked=[])

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            folder, name = self.path.rsplit("/", 1)
            if name not in stand_in.files:
                return self.send_error(404)
            is_stored = folder == "/stored"
            body = stand_in.files[name] if is_stored else b""
            stand_in.asked += [name] * is_stored
            self.send_response(200 if is_stored else 302)
            self.send_header("Location", f"/stored/{name}")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        stand_in.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield stand_in
        server.shutdown()


@pytest.fixture
def program(tmp_path):
    """It has no tesseract, and its cache is in its home."""
    return Program(tmp_path, {"PATH": "/nonexistent"})


def installed(program):
    return {path.name: path.read_bytes() for path in program.root.glob(".cache/attachd/ocr/*")}


def test_weights_from_a_hub_read_a_scan(program, hub):
    done = program.run("setup", "ocr", "--hub", hub.url)
    assert done.returncode == 0, done.stderr
    assert installed(program) == hub.files
    assert program.words("a.pdf", scanned(printed(NOTICE[:1]))) == NOTICE[0]


def test_only_what_is_missing_or_damaged_is_fetched_again(program, hub):
    program.run("setup", "ocr", "--hub", hub.url)
    (program.root / ".cache/attachd/ocr" / DETECTOR).write_bytes(b"damaged")
    assert program.run("setup", "ocr", "--hub", hub.url).returncode == 0
    assert hub.asked == [DETECTOR, RECOGNISER, DETECTOR]
    assert installed(program) == hub.files


def test_other_users_can_read_the_weights(program, wheel):
    """A container's are installed by root."""
    program.run("setup", "ocr", "--from", wheel)
    modes = [path.stat().st_mode & 0o044 for path in program.root.glob(".cache/attachd/ocr/*")]
    assert modes == [0o044] * len(NAMES)


def test_a_download_with_the_wrong_hash_is_not_kept(program, hub):
    hub.files[DETECTOR] = bytes(len(hub.files[DETECTOR]))
    done = program.run("setup", "ocr", "--hub", hub.url)
    assert done.returncode == 1 and f"{DETECTOR} is not the right file" in done.stderr
    assert not installed(program)


def test_nor_is_such_a_file_from_a_folder(program, tmp_path_factory):
    folder = tmp_path_factory.mktemp("weights")
    (folder / DETECTOR).write_bytes(b"other weights")
    done = program.run("setup", "ocr", "--from", folder)
    assert done.returncode == 1 and "SHA-256" in done.stderr
    assert not installed(program)


def test_a_failed_download_names_the_other_way(program, hub):
    del hub.files[RECOGNISER]
    done = program.run("setup", "ocr", "--hub", hub.url)
    assert done.returncode == 1 and "404" in done.stderr and "--from" in done.stderr
    assert COMMAND in program.doctor_on_ocr()


def test_a_folder_without_the_weights_says_where_they_are(program, tmp_path_factory):
    done = program.run("setup", "ocr", "--from", tmp_path_factory.mktemp("empty"))
    assert done.returncode == 1 and f"has no {DETECTOR}. It is at https://" in done.stderr


@pytest.mark.parametrize(("name", "encode"), [("a.pdf", scanned), ("a.png", encoded)])
def test_with_no_engine_the_refusal_names_the_command(having, name, encode):
    done = having("neither").extract(name, encode(printed(NOTICE)))
    assert done.returncode == 1 and COMMAND in done.stderr


@pytest.mark.parametrize(
    ("engine", "finding", "has_advice"),
    [
        ("neither", "no engine is installed", True),
        ("tesseract", "tesseract reads eng", True),
        ("pp-ocr", "Other scripts need tesseract", False),
        ("both", "PP-OCR reads Latin, Chinese and Japanese, and tesseract reads", False),
    ],
)
def test_doctor_names_the_engines(having, engine, finding, has_advice):
    line = having(engine).doctor_on_ocr()
    assert finding in line and (COMMAND in line) == has_advice
