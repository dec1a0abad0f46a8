"""Turns through the built program, with a model that follows a script."""

from contextlib import closing

from harness import HttpError, Text, make_pdf, make_png

ENDLESS = Text("and on " * 1000, delay=0.1)


def start_endless_turn(chat, model):
    """Returns the conversation and the reply's rkey, once the reply has begun to stream."""
    model.script(ENDLESS)
    skey = chat.new_conversation()
    rkey = chat.send(skey, ["Go on."], generation={})["replyRkey"]
    with closing(chat.stream(skey, rkey)) as events:
        assert any(event["type"] == "delta" for event in events)
    return skey, rkey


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

    assert list(chat.stream(skey, rkey))[-1]["status"] == "error"
    assert chat.messages(skey)[rkey]["status"] == "error"
