"""Slides, pages and sheets, as LibreOffice draws them for the model."""

import pytest

from harness import ToolCall
from office import files
from office.seeing import colours_seen
from scans.program import Program


def ask(chat, name, data):
    turn = chat.ask(chat.upload(name, data)["part"], "What is in the plan?")
    assert turn.status == "complete", turn.events
    return turn


@pytest.fixture
def view(chat, model):
    """Has the model call `view_page`. Returns what it was told, and the colours that it saw."""

    def call(name, data, **arguments):
        model.script(ToolCall("view_page", {"name": name, **arguments}), "Seen.")
        ask(chat, name, data)
        before, after = model.requests[-2:]
        (told,) = (it["content"] for it in after["messages"] if it["role"] == "tool")
        added = {"messages": after["messages"][len(before["messages"]) :]}
        return told, [colours for _, colours in colours_seen(added)]

    return call


def test_only_slides_that_show_more_than_text_are_sent_as_pictures(chat, model):
    turn = ask(chat, "plan.pptx", files.deck(None, "red", None, "blue"))
    (second, red), (fourth, blue) = colours_seen(model.requests[-1])
    assert (red, blue) == ({"red"}, {"blue"})
    assert "page 2" in second and "page 4" in fourth
    assert "Dredging" in model.prompt() and "Paint the ferry" in model.prompt()
    assert turn.of_type("notice") == []


def test_a_hidden_slide_keeps_the_numbers_of_those_after_it(view, model):
    _, seen = view("plan.pptx", files.deck("red", "green", "blue", hidden=2), page=3)
    assert seen == [{"blue"}]
    assert "Slide 2 (hidden)" in model.prompt()
    label, colours = colours_seen(model.requests[-2])[-1]
    assert "page 3" in label and colours == {"blue"}


def test_a_slide_of_text_is_drawn_on_request(view, model):
    told, seen = view("plan.pptx", files.deck(None, None), page=2)
    assert colours_seen(model.requests[-2]) == []
    assert "page 2" in told and seen == [set()]


def test_a_slide_that_does_not_exist_is_refused(view):
    told, seen = view("plan.pptx", files.deck(None, None), page=3)
    assert "There is no such page. The file has 2." in told and seen == []


def test_a_word_page_is_drawn_on_request(view, model):
    _, seen = view("survey.docx", files.report("red", "green", "blue"), page=2)
    assert colours_seen(model.requests[-2]) == []
    assert seen == [{"green"}]


@pytest.mark.parametrize(
    ("arguments", "colour"),
    [({"range": "Costs!G199:K206"}, "blue"), ({"page": 2, "range": "A1:D8"}, "green"), ({}, "red")],
)
def test_a_range_of_a_sheet_is_drawn_alone(view, arguments, colour):
    assert view("costs.xlsx", files.workbook(), **arguments)[1] == [{colour}]


@pytest.mark.parametrize(
    ("cells", "reason"),
    [("Sales!A1:B2", "no sheet of that name"), ("A1:B999", "at most 150 rows"), ("top", "B2:H40")],
)
def test_a_range_that_cannot_be_drawn_is_refused_with_the_reason(view, cells, reason):
    told, seen = view("costs.xlsx", files.workbook(), range=cells)
    assert reason in told and seen == []


def test_without_libreoffice_each_diagram_is_an_omission(tmp_path, program, without_libreoffice):
    deck = files.deck(None, "red", None, "blue")
    assert program.document("plan.pptx", deck)["omissions"] == []
    omissions = Program(tmp_path, without_libreoffice).document("plan.pptx", deck)["omissions"]
    assert [it["pages"] for it in omissions] == [[2, 2], [4, 4]]
    assert all("without LibreOffice" in it["reason"] for it in omissions)


def test_without_libreoffice_model_and_user_are_told(start_attachd, model, without_libreoffice):
    chat = start_attachd({"models": [model.config()]}, without_libreoffice).client()
    (notice,) = ask(chat, "plan.pptx", files.deck(None, "red")).of_type("notice")
    assert notice["files"] == ["plan.pptx"] and "LibreOffice" in notice["message"]
    assert "not drawn without LibreOffice" in model.prompt() and "Dredging" in model.prompt()
    assert colours_seen(model.requests[-1]) == []


def test_doctor_names_the_package(tmp_path, program, without_libreoffice):
    assert "LibreOffice draws slides" in program.run("doctor").stdout
    lacking = Program(tmp_path, without_libreoffice).run("doctor").stdout
    assert "apt install libreoffice-impress" in lacking
