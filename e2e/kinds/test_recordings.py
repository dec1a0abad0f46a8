"""Recordings, with a real ffmpeg. The transcription service is a stand-in."""

import array
import json
import subprocess
import threading
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from kinds.trying import (
    NO_PROGRAMS,
    read,
    refusal,
    send,
)

RECORDINGS = ["m4a", "ogg", "flac", "webm", "mp3", "wav"]
KEY = "transcription-test-key"
HERTZ = 8000
BEEPS = ["[0:05] Beep.", "[1:10] Beep.", "[2:15] Beep."]


def ffmpeg(*args):
    command = ["ffmpeg", "-nostdin", "-v", "error", "-y", *args]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout


@pytest.fixture(scope="module")
def recordings(tmp_path_factory):
    """140 seconds of hum with the three `BEEPS`, by its type."""
    folder = tmp_path_factory.mktemp("recordings")
    sound = "sin(2*PI*440*t)*(0.02+0.8*between(mod(t,65),5.4,5.6))"
    paths = {kind: folder / f"call.{kind}" for kind in RECORDINGS}
    ffmpeg("-f", "lavfi", "-i", f"aevalsrc='{sound}':s=16000:d=140", *paths.values())
    return {kind: path.read_bytes() for kind, path in paths.items()}


class Transcriber(HTTPServer):
    """OpenAI's `POST /v1/audio/transcriptions`, which decodes each file and hears only beeps."""

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), TranscriptionHandler)
        self.folder = folder
        self.max_bytes = 25_000_000
        self.seconds_heard = []

    def answer(self, path, headers, body):
        if path != "/v1/audio/transcriptions":
            return 404, "no such route"
        if headers["Authorization"] != f"Bearer {KEY}":
            return 401, "wrong key"
        head = f"Content-Type: {headers['Content-Type']}\r\n\r\n".encode()
        parts = list(message_from_bytes(head + body, policy=policy.HTTP).iter_parts())
        form = {part.get_param("name", header="Content-Disposition"): part for part in parts}
        if len(parts) != 3 or set(form) != {"file", "model", "response_format"}:
            return 400, "wrong fields"
        if form["model"].get_content() != "whisper-1":
            return 404, "no such model"
        if form["response_format"].get_content() != "verbose_json":
            return 400, "this format has no times"
        audio = form["file"].get_payload(decode=True)
        if len(audio) > self.max_bytes:
            return 413, "too large"
        kind = form["file"].get_filename("").rpartition(".")[2]
        if kind not in RECORDINGS:
            return 400, "invalid file format"
        return self.hear(kind, audio)

    def hear(self, kind, audio):
        path = self.folder / "heard"
        path.write_bytes(audio)
        try:
            # The name decides the format, so a file that is misnamed is not decoded.
            raw = ffmpeg("-f", kind, "-i", path, "-ac", "1", "-ar", str(HERTZ), "-f", "s16le", "-")
        except subprocess.CalledProcessError:
            return 400, "the file could not be decoded"
        samples = array.array("h", raw)
        seconds = len(samples) / HERTZ
        if seconds < 0.1:
            return 400, "the file is too short"
        self.seconds_heard.append(seconds)
        segments = []
        for start in (index / HERTZ for index, sample in enumerate(samples) if sample > 10_000):
            if not segments or start > segments[-1]["end"]:
                segments.append({"start": start, "end": start + 1, "text": " Beep."})
        text = "".join(segment["text"] for segment in segments)
        return 200, {"language": "english", "duration": seconds, "text": text, "segments": segments}


class TranscriptionHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        status, answer = self.server.answer(self.path, self.headers, body)
        self.log_message("%s", answer)
        reply = json.dumps(answer if status == 200 else {"error": {"message": answer}}).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)


@pytest.fixture
def transcriber(tmp_path):
    with Transcriber(tmp_path) as service:
        threading.Thread(target=service.serve_forever, args=(0.05,), daemon=True).start()
        yield service
        service.shutdown()


@pytest.fixture
def start_listener(start_attachd, model, transcriber):
    """`start_listener(env)` returns a server that knows `transcriber` and its present limit."""

    def start(env=None):
        transcription = {
            "model": "whisper-1",
            "base_url": f"http://127.0.0.1:{transcriber.server_port}/v1",
            "api_key_env": "SPEECH_KEY",
            "max_bytes": transcriber.max_bytes,
        }
        config = {"models": [model.config()], "ingest": {"transcription": transcription}}
        return start_attachd(config, {"SPEECH_KEY": KEY, **(env or {})})

    return start


def last_lines(text):
    return [page.strip().splitlines()[-1] for page in text.split("\f")]


@pytest.mark.parametrize("kind", RECORDINGS)
def test_a_recording_is_heard_once(start_listener, transcriber, model, recordings, kind):
    chat = start_listener().client()
    assert last_lines(read(chat, f"call.{kind}", recordings[kind])) == BEEPS
    send(chat, f"call.{kind}", recordings[kind])
    assert all(line in model.prompt() for line in BEEPS)
    assert transcriber.seconds_heard == [pytest.approx(140, abs=0.2)]


@pytest.mark.parametrize("kind", RECORDINGS)
def test_a_split_recording_keeps_its_times(start_listener, transcriber, recordings, kind):
    transcriber.max_bytes = len(recordings[kind]) * 2 // 5
    text = read(start_listener().client(), f"call.{kind}", recordings[kind])
    assert (last_lines(text), text.count("Beep.")) == (BEEPS, len(BEEPS))
    assert len(transcriber.seconds_heard) > 1
    assert sum(transcriber.seconds_heard) == pytest.approx(140, abs=1)


def test_a_split_leaves_no_piece_too_short_to_hear(start_listener, transcriber, recordings):
    transcriber.max_bytes = len(recordings["wav"]) - 1000
    assert last_lines(read(start_listener().client(), "call.wav", recordings["wav"])) == BEEPS


def test_without_ffmpeg_the_refusal_and_doctor_name_it(start_listener, transcriber, recordings):
    transcriber.max_bytes = len(recordings["m4a"]) // 2
    server = start_listener(NO_PROGRAMS)
    assert "apt install ffmpeg" in refusal(server.client(), "call.m4a", recordings["m4a"])
    assert "apt install ffmpeg" in server.cli("doctor")


def test_without_a_service_the_refusal_names_the_setting(chat, recordings):
    assert "ingest.transcription" in refusal(chat, "call.m4a", recordings["m4a"], 415)
