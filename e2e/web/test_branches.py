"""Reloads, other tabs, drafts and viewers all follow the branch that the server keeps."""

import re

from playwright.sync_api import expect


def expect_questions(ui, *texts):
    expect(ui.page.locator(".bubble")).to_have_text(list(texts))


def edit(ui, question, text):
    question.get_by_role("button", name="Edit").click()
    ui.page.get_by_label("Edited text").fill(text)
    ui.page.keyboard.press("Enter")
    expect(ui.question).to_contain_text(text)
    ui.finish()


def test_a_draft_a_reload_a_tab_and_a_viewer_stay_on_the_chosen_branch(ui, visit, model):
    ui.ask("Apples")
    edit(ui, ui.question, "Pears")
    other = ui.another_tab()
    expect_questions(other, "Pears")
    ui.button("Previous version").click()
    expect_questions(other, "Apples")
    expect(ui.button("Next version")).to_be_focused()
    ui.text.fill("Go on")
    ui.page.reload()
    expect_questions(ui, "Apples")

    ui.chat.call("PUT", f"/api/conversations/{ui.skey}/sharing", {"mode": "public"})
    bob = visit(ui.server).sign_in("bob")
    bob.page.goto(f"{ui.server.url}/#/s/{ui.chat.call('GET', '/api/me')['did']}/{ui.skey}")
    expect_questions(bob, "Apples")
    expect(bob.button("Next version")).to_be_hidden()
    ui.text.press("Enter")
    expect_questions(ui, "Apples", "Go on")
    ui.finish()
    assert "Pears" not in model.prompt()


def test_an_early_reply_that_is_tried_again_runs_in_view_after_a_reload(ui, model):
    ui.ask("One")
    ui.ask("Two")
    model.script("Again <pause> never")
    ui.button("Try again").first.click()
    expect(ui.reply).to_have_text("Again")
    ui.page.reload()
    expect_questions(ui, "One")
    ui.button("Stop").click()
    expect(ui.reply).to_contain_text("Stopped")
    expect(ui.reply).to_contain_text("2 / 2")


def test_a_tab_that_is_behind_follows_what_was_sent_elsewhere(ui):
    ui.ask("One")
    ui.ask("Two")
    ui.button("Try again").first.click()
    expect(ui.reply).to_contain_text("2 / 2")
    ui.chat.ask("From another device", skey=ui.skey)
    ui.text.fill("From here")
    ui.text.press("Enter")
    expect_questions(ui, "One", "From another device", "From here")


def test_a_long_conversation_is_paged_along_its_branch(ui):
    skey = ui.chat.new_conversation()
    for number in range(1, 61):
        ui.chat.ask(f"Question {number}", skey=skey)
    ui.page.goto(f"{ui.server.url}/#/c/{skey}")
    messages = ui.page.get_by_role("article")
    for count in (80, 120):
        ui.button("Show earlier messages").click()
        expect(messages).to_have_count(count)
    edit(ui, messages.nth(4), "Another third")
    ui.page.reload()
    expect_questions(ui, "Question 1", "Question 2", "Another third")
    expect(ui.question).to_contain_text("2 / 2")
    expect(ui.button("Show earlier messages")).to_be_hidden()

    ui.button("Previous version").click()
    expect(messages.nth(4)).to_contain_text("1 / 2Question 3")
    expect(messages.nth(4)).to_be_in_viewport()
    messages.nth(2).get_by_role("button", name="Delete message").click()
    ui.button("Delete").click()
    expect(messages).to_have_count(118)
    ui.page.reload()
    expect(ui.question).to_have_text("Question 60")
    expect(messages).to_have_count(40)


def test_a_search_opens_the_branch_that_has_the_word(ui):
    ui.ask("Hello")
    ui.ask("About the cafe\u0301")
    edit(ui, ui.question, "About the harbour")
    address = ui.page.url
    ui.go("New conversation")
    ui.page.get_by_label("Search conversations").fill("Café")
    link = ui.conversations.get_by_role("link")
    expect(link).to_have_attribute("href", re.compile(r"#/c/\w+/."))
    link.click()
    expect_questions(ui, "Hello", "About the cafe\u0301")
    assert ui.page.url == address
