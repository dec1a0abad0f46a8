"""Turns through the built program, with a model that follows a script."""

import re
from contextlib import closing
from pathlib import Path

from harness import HttpError, Text, clean_env, make_pdf, make_png
from harness.process import run

README = Path(__file__).parents[2] / "README.md"
ENDLESS = Text("and on " * 1000, delay=0.1)


def start_endless_turn(chat, model):
    """Returns the conversation and the reply's rkey, once the reply has begun to stream."""
    model.script(ENDLESS)
    skey = chat.new_conversation()
    rkey = chat.send(skey, ["Go on."], generation={})["replyRkey"]
    with closing(chat.stream(skey, rkey)) as events:
        assert any(event["type"] == "delta" for event in events)
    return skey, rkey


def test_the_readmes_curl_example_runs(server, model, tmp_path):
    example = re.search(r"## With curl\n.*?```sh\n(.*?)```", README.read_text(), re.DOTALL)[1]
    example = example.replace("http://127.0.0.1:7340", server.url)
    assert server.url in example
    (tmp_path / "report.pdf").write_bytes(make_pdf("High water at noon."))
    env = clean_env(tmp_path, {"TOKEN": server.add_user("alice")})

    printed = run(["bash", "-e", "-o", "pipefail", "-c", example], env, cwd=tmp_path)

    assert '"complete"' in printed
    assert "High water at noon." in model.prompt()


def test_stagings_downloads_and_refusals_are_audited(server, chat):
    part = chat.upload("tides.txt", b"High water at noon.")["part"]
    skey = chat.ask(part, "When?").skey
    chat.request("GET", f"/api/conversations/{skey}/blobs/{part['file']['ref']['$link']}")
    chat.request("POST", "/api/attachments", b"\x7fELF\x02\x01\x01" + bytes(200))

    assert [
        (each["action"], each["object"], each["outcome"]) for each in server.audit("alice")
    ] == [
        ("stage", skey, "ok"),
        ("download", skey, "ok"),
        ("upload", None, "UnsupportedMediaType"),
    ]


def test_a_pdf_and_an_image_reach_the_model_after_a_restart(server, chat, model):
    pdf = chat.upload("tides.pdf", make_pdf("High water (spring) at noon.", "Low water at six."))
    png = chat.upload("buoy.png", make_png(), "image/png")
    server.restart()
    model.script("At noon, by the red buoy.")

    turn = chat.ask(pdf["part"], png["part"], "When is high water?")

    assert (turn.status, turn.text) == ("complete", "At noon, by the red buoy.")
    for expected in ("tides.pdf", "High water (spring) at noon.", "Low water at six."):
        assert expected in model.prompt()
    content = model.requests[-1]["messages"][-1]["content"]
    assert [part["type"] for part in content].count("image_url") == 1


def test_a_busy_provider_is_tried_again(chat, model):
    model.script(HttpError(503), "Here now.")

    turn = chat.ask("Anyone there?")

    assert (turn.status, turn.text) == ("complete", "Here now.")
    assert len(model.requests) == 2


def test_a_turn_outlives_its_listener_until_it_is_cancelled(chat, model):
    skey, rkey = start_endless_turn(chat, model)

    assert chat.cancel(skey, rkey)

    assert list(chat.stream(skey, rkey))[-1]["status"] == "cancelled"


def test_a_turn_cut_off_by_a_crash_ends_as_an_error(server, chat, model):
    skey, rkey = start_endless_turn(chat, model)

    server.kill()
    server.start()

    for ending in (list(chat.stream(skey, rkey))[-1], chat.messages(skey)[rkey]):
        assert ending["status"] == "error"
        assert "The server stopped" in ending["error"]
