"""Spoken words reach the model through a real whisper, which `run.sh` installs."""

import os
import re
import subprocess
import time

import pytest

from harness.hub import serve_transformers

SPEECH = "Good morning. The meeting has moved to Friday. Please bring the report to the office."
WORDS = {"morning", "meeting", "friday", "report", "office"}


@pytest.fixture(scope="module")
def whisper(tmp_path_factory):
    """The setting `ingest.transcription`, for a running `transformers serve`."""
    root = tmp_path_factory.mktemp("transformers")
    service, url = serve_transformers(root, os.environ["E2E_SPEECH_HUB"])
    yield {
        "model": os.environ["E2E_SPEECH_MODEL"],
        "base_url": f"{url}/v1",
        "api_key_env": "SPEECH_KEY",
    }
    service.stop()
    print(service.log())  # pytest shows it if the test failed


def spoken(path):
    wav = subprocess.check_output(["espeak-ng", "-v", "en-us", "-s", "140", "--stdout", SPEECH])
    subprocess.run(["ffmpeg", "-v", "error", "-i", "-", path], input=wav, check=True)
    return path.read_bytes()


@pytest.mark.parametrize(("kind", "share"), [("wav", 1), ("mp3", 1), ("flac", 1), ("flac", 0.2)])
def test_spoken_words_reach_the_model(whisper, start_attachd, model, tmp_path, kind, share):
    """`share` is how much of the file the service is said to take at once."""
    recording = spoken(tmp_path / f"memo.{kind}")
    transcription = {**whisper, "max_bytes": int(len(recording) * share)}
    config = {"models": [model.config()], "ingest": {"transcription": transcription}}
    chat = start_attachd(config, {"SPEECH_KEY": "unchecked"}).client()

    started = time.monotonic()
    part = chat.upload(f"memo.{kind}", recording)["part"]
    turn = chat.ask(part, "What is said?")
    lines = re.findall(r"^\[\d+:\d\d\] .*", model.prompt(), re.MULTILINE)
    print(f"{lines} in {time.monotonic() - started:.1f} s")

    assert turn.status == "complete", turn.events[-1]
    assert (len(lines) > 1) == (share < 1)
    # A model this small may miss a word, and a cut may fall within one.
    assert len(WORDS - set(re.findall(r"\w+", " ".join(lines).lower()))) <= 1
