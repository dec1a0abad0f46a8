"""Other versions of a message, drafts, bad connections and several tabs."""

import pytest
from playwright.sync_api import expect

from harness import HttpError, wait_until

SEND = rb"POST /api/conversations/\w+/messages "
PAST_SILENCE = 36_000


def listed(ui):
    return ui.chat.call("GET", "/api/conversations")["conversations"]


def questions(ui):
    return ui.page.get_by_role("article", name="Your message")


@pytest.fixture
def slow_ui(visit, start_attachd, model, slow_reader):
    return visit(
        start_attachd({"models": [model.config()], "ingest": slow_reader.ingest})
    ).sign_in()


def test_a_failed_reply_is_tried_again_with_another_model(visit, start_attachd, model):
    models = [model.config(id="first"), model.config(id="second", model="other")]
    ui = visit(start_attachd({"models": models})).sign_in()
    picker = ui.page.get_by_label("Model", exact=True)
    model.script(HttpError(400, "On holiday."), "Back again.")
    ui.ask("Hello?")
    picker.select_option("second")
    ui.button("Try again").dblclick()
    expect(ui.reply).to_contain_text("Back again.")
    expect(ui.reply).to_contain_text("2 / 2")
    assert [request["model"] for request in model.requests[1:]] == ["other"]

    ui.button("Previous version").click()
    expect(ui.reply).to_contain_text("On holiday.")
    expect(ui.button("Next version")).to_be_focused()
    ui.page.reload()
    expect(ui.reply).to_contain_text("On holiday.")
    expect(picker).to_have_value("first")


def test_an_edit_keeps_its_files_and_starts_a_branch(ui, model):
    model.script("Old answer.", "New answer.", "More of the old.")
    ui.attach("note.txt", b"Inside.")
    ui.ask("Old question")
    ui.button("Edit").click()
    ui.page.get_by_label("Edited text").fill("New question")
    ui.page.keyboard.press("Enter")
    expect(ui.reply).to_contain_text("New answer.")
    assert model.prompt().count("Inside.") == 1
    assert "Old question" not in model.prompt()

    ui.button("Previous version").click()
    expect(ui.reply).to_contain_text("Old answer.")
    ui.ask("Go on")
    assert "Old answer." in model.prompt()
    assert "New question" not in model.prompt()


def test_a_send_whose_answer_is_lost_is_stored_once(far_ui, proxy, model):
    ui = far_ui
    proxy.drop(SEND)
    ui.text.fill("Only once")
    ui.text.press("Enter")
    expect(ui.text).to_have_value("Only once")
    proxy.mend()
    ui.page.reload()
    ui.button("Send").click()
    ui.finish()
    expect(questions(ui)).to_have_count(1)
    assert (len(listed(ui)), len(model.requests)) == (1, 1)


def test_a_slow_send_is_shown_once(far_ui, proxy):
    ui = far_ui
    ui.ask("First")
    proxy.delay(SEND, 2)
    ui.text.fill("Second")
    ui.text.press("Enter")
    ui.page.get_by_role("link", name="New conversation").click()
    ui.page.go_back()
    expect(ui.question).to_contain_text("Second")
    expect(ui.page.get_by_text("Sending…")).to_be_hidden()
    expect(questions(ui)).to_have_count(2)
    expect(ui.text).to_have_value("")


def test_a_double_click_on_send_does_not_stop_the_reply(ui, model):
    model.script("Begun <pause> and ended.")
    ui.text.fill("Go.")
    ui.button("Send").click()
    ui.button("Stop").hover()
    ui.page.mouse.down(click_count=2)
    ui.page.mouse.up(click_count=2)
    ui.page.wait_for_timeout(300)
    model.resume.set()
    expect(ui.reply).to_contain_text("Begun and ended.")


def test_a_reply_goes_on_when_the_connection_returns(far_ui, proxy, model):
    ui = far_ui
    model.script("Before <pause> and after.")
    ui.send("Go.")
    expect(ui.reply).to_have_text("Before")
    proxy.go_down()
    expect(ui.offline).to_be_visible()
    expect(ui.reply).to_have_text("Before")
    model.resume.set()
    proxy.mend()
    ui.finish()
    expect(ui.reply.locator("p")).to_have_text(["Before and after."])
    expect(ui.offline).to_be_hidden()


def test_a_crash_keeps_the_words_so_far(ui, model):
    ui.expect_errors("net::ERR_")
    model.script("So far <pause> never")
    ui.send("Go.")
    expect(ui.reply).to_have_text("So far")
    ui.server.kill()
    expect(ui.offline).to_be_visible()
    ui.server.start()
    expect(ui.button("Try again")).to_be_visible()
    expect(ui.reply).to_contain_text("So far")


def test_a_silent_upload_fails_and_is_retried(far_ui, proxy):
    ui = far_ui
    ui.page.clock.install()
    proxy.stall(rb"POST /api/attachments")
    card = ui.attach("note.txt", b"Stuck.")
    expect(card).to_contain_text("Reading")
    ui.page.clock.fast_forward(PAST_SILENCE)
    expect(card).to_contain_text("could not be reached")
    proxy.mend()
    ui.button("Retry note.txt").click()
    expect(card).to_contain_text("Ready")
    expect(ui.button("Remove note.txt")).to_be_focused()


def test_a_silent_stream_is_given_up(far_ui, proxy):
    ui = far_ui
    ui.page.clock.install()
    proxy.stall(rb"GET \S+/stream")
    with ui.page.expect_request("**/stream"):
        ui.text.fill("Go.")
        ui.text.press("Enter")
    wait_until(
        lambda: list(ui.chat.messages(ui.skey).values())[-1]["status"] == "complete", "its end"
    )
    ui.page.clock.fast_forward(PAST_SILENCE)
    ui.finish()
    expect(ui.reply).to_contain_text("Scripted reply.")


def test_what_was_there_at_enter_goes_to_that_conversation(slow_ui, slow_reader, model):
    ui = slow_ui
    ui.ask("First")
    ui.attach("a.csv", b"region,amount\nnorth,1\n")
    ui.text.fill("    indented()")
    ui.text.press("Enter")
    ui.text.press_sequentially("half a sen")
    ui.page.get_by_role("link", name="New conversation").click()
    expect(ui.text).to_have_value("")
    expect(ui.tray).to_have_count(0)
    slow_reader.release()
    ui.page.wait_for_timeout(1500)
    ui.page.go_back()
    expect(ui.question).to_contain_text("a.csv")
    ui.finish()
    assert model.prompt().endswith("    indented()")
    expect(ui.text).to_have_value("half a sen")


def test_removing_a_file_holds_its_message_back_and_frees_its_space(slow_ui, model):
    ui = slow_ui
    expect(ui.attach("a.txt", b"Never mind.")).to_contain_text("Ready")
    expect(ui.attach("b.csv", b"region,amount\nnorth,1\n")).to_contain_text("Reading")
    ui.text.fill("Sum it.")
    ui.text.press("Enter")
    with ui.page.expect_response(lambda response: response.request.method == "DELETE"):
        ui.button("Remove a.txt").click()
    expect(ui.text).to_have_value("Sum it.")
    assert "a.txt" not in [file["name"] for file in ui.chat.call("GET", "/api/files")["files"]]
    assert model.requests == []


def test_a_draft_outlasts_a_reload_and_the_end_of_a_session_but_is_its_users_alone(ui, model):
    expect(ui.attach("note.txt", b"Keep me.")).to_contain_text("Ready")
    ui.text.fill("Half done")
    for token, text in [(ui.server.add_user("bob"), ""), (ui.chat.token, "Half done")]:
        ui.page.context.clear_cookies()
        ui.page.reload()
        ui.page.get_by_label("Token").fill(token)
        ui.page.keyboard.press("Enter")
        expect(ui.text).to_have_value(text)
    ui.ask("Done")
    assert "Keep me." in model.prompt()
    ui.page.goto(ui.server.url)
    expect(ui.text).to_have_value("")
    expect(ui.tray).to_have_count(0)


def test_a_swept_file_is_uploaded_again_and_no_empty_conversation_is_left(ui, model):
    ui.expect_errors("status of 40[04]")
    card = ui.attach("note.txt", b"Sweep me.")
    expect(card).to_contain_text("Ready")
    ui.page.reload()
    expect(card).to_contain_text("Ready")
    ui.page.wait_for_load_state("networkidle")
    [file] = ui.chat.call("GET", "/api/files")["files"]
    ui.chat.call("DELETE", f"/api/files/{file['cid']}")
    ui.text.press("Enter")
    expect(card).to_contain_text("no longer has this file")
    assert listed(ui) == []
    ui.button("Retry note.txt").click()
    ui.ask("Now?")
    assert "Sweep me." in model.prompt()


def test_text_too_long_for_the_model_becomes_a_file(visit, start_attachd, model):
    ui = visit(start_attachd({"models": [model.config(context_tokens=4096)]})).sign_in()
    ui.ask("All is in order. " * 3000)
    expect(ui.question).to_contain_text("pasted-text.txt")
    expect(ui.reply).to_contain_text("Scripted reply.")
    ui.ask("A line.\n" * 40)
    ui.button("Show all").click()
    expect(ui.button("Show less")).to_be_visible()


def test_tabs_agree_on_a_conversation_and_on_who_is_signed_in(ui, model):
    ui.ask("One")
    other = ui.another_tab()
    expect(other.reply).to_be_visible()
    other.ask("Two")
    expect(ui.question).to_have_text("Two")
    ui.finish()
    model.script("Begun <pause> and ended.")
    ui.send("Three")
    expect(questions(other)).to_have_text(["One", "Two", "Three"])
    expect(other.reply).to_have_text("Begun")

    ui.button("Sign out").click()
    expect(other.page.get_by_label("Token")).to_be_visible()
    expect(other.page.locator("article")).to_have_count(0)
    expect(ui.page.get_by_label("Token")).to_be_visible()


def test_a_tab_does_not_act_with_another_users_cookie(ui):
    ui.expect_errors("status of 401")
    bob = ui.server.client("bob")
    ui.page.wait_for_load_state("networkidle")
    ui.page.request.post(f"{ui.server.url}/api/session", data={"token": bob.token})
    ui.attach("secret.txt", b"Alice's.")
    expect(ui.page.get_by_label("Token")).to_be_visible()
    assert bob.call("GET", "/api/files")["files"] == []


def test_uploads_and_streams_leave_connections_free(far_ui, proxy, model):
    ui = far_ui
    model.script("Begun <pause> and ended.")
    ui.send("Go.")
    tabs = [ui.another_tab() for _ in range(6)]
    proxy.stall(rb"POST /api/attachments")
    for number, tab in enumerate(tabs):
        tab.attach(f"{number}.txt", b"Words.")
    for tab in tabs:
        expect(tab.reply).to_contain_text("Begun")
    tabs[-1].button("Stop").click()
    for tab in [ui, *tabs]:
        expect(tab.reply).to_contain_text("Stopped")


def test_a_browser_without_web_locks_uploads_and_streams(visit, server, model):
    ui = visit(server)
    ui.page.add_init_script("delete Navigator.prototype.locks")
    ui.sign_in()
    for name in ("a.txt", "b.txt", "c.txt"):
        ui.attach(name, name.encode())
    model.script("Begun <pause> and ended.")
    ui.send("Go.")
    expect(ui.reply).to_have_text("Begun")
