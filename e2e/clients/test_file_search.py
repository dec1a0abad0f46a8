"""The `file_search` tool of /v1/responses, by the openai package and by the Agents SDK."""

import asyncio
import re

import agents
import openai
import pytest

from harness import ChatClient, ToolCall, make_pdf

from .errand import FACT, PDF

QUESTION = "In which month was it that the harbour froze?"
ANSWER = "In January [report.pdf, p. 2]."
RESULTS = ["file_search_call.results"]
CRANE = "The harbour of Oban has a yellow crane."


@pytest.fixture
def client(connect_openai, server):
    return connect_openai(server)


@pytest.fixture
def store(client):
    """It has the report, of 2024, and a note, of 2023."""
    stores = client.vector_stores
    store = stores.create(name="Harbours").id
    for file, year in [(("report.pdf", PDF), 2024), (("note.txt", CRANE.encode()), 2023)]:
        stores.files.upload_and_poll(vector_store_id=store, file=file, attributes={"year": year})
    return store


@pytest.fixture
def report(client, store):
    return client.vector_stores.files.list(store, order="asc").data[0].id


def searching(*stores, **settings):
    tool = {"type": "file_search", "vector_store_ids": list(stores), **settings}
    return {"model": "scripted", "tools": [tool]}


def test_a_response_has_the_search_and_cites_the_stores_file(client, store, report, model):
    model.script(ANSWER)

    response = client.responses.create(input=QUESTION, **searching(store))

    call, message = response.output
    assert (call.type, call.status) == ("file_search_call", "completed")
    assert (call.queries, call.results) == ([QUESTION], None)
    (cited,) = message.content[0].annotations
    assert (cited.type, cited.file_id, cited.filename) == ("file_citation", report, "report.pdf")
    assert cited.index == ANSWER.index("[")
    assert FACT in model.prompt()
    assert client.responses.retrieve(response.id) == response


def test_include_gives_the_results(client, store, report):
    settings = searching(store, max_num_results=1)

    response = client.responses.create(input=QUESTION, include=RESULTS, **settings)

    (result,) = response.output[0].results
    assert (result.file_id, result.filename, result.score) == (report, "report.pdf", 1)
    assert FACT in result.text and result.attributes == {"year": 2024}


def test_the_stream_helper_gets_the_searchs_events_before_the_text(client, store, report, model):
    model.script(ANSWER)

    with client.responses.stream(input=QUESTION, include=RESULTS, **searching(store)) as stream:
        events = list(stream)
        response = stream.get_final_response()

    assert [event.type.removeprefix("response.") for event in events[2:8]] == [
        "output_item.added",
        "file_search_call.in_progress",
        "file_search_call.searching",
        "file_search_call.completed",
        "output_item.done",
        "output_item.added",
    ]
    assert [event.sequence_number for event in events] == list(range(len(events)))
    assert {event.item_id for event in events[3:6]} == {response.output[0].id}
    assert events[6].item.results[0].file_id == report
    assert sum(event.type == "response.output_text.annotation.added" for event in events) == 1
    assert response.output_text == ANSWER


def test_a_filter_keeps_the_other_files_from_the_model_and_its_tools(client, store, model):
    model.script(ToolCall("search_files", {"query": "crane"}))
    model.script(ToolCall("read_file", {"name": "note.txt"}))
    recent = {"type": "gte", "key": "year", "value": 2024}

    client.responses.create(input=QUESTION, **searching(store, filters=recent))

    assert len(model.requests) == 3
    assert FACT in model.prompt() and CRANE not in model.prompt()


def test_several_stores_are_searched_together(client, store):
    other = client.vector_stores.create().id
    client.vector_stores.files.upload_and_poll(vector_store_id=other, file=("w.txt", b"A harbour."))

    response = client.responses.create(input="harbour", include=RESULTS, **searching(store, other))

    assert {it.filename for it in response.output[0].results} == {"report.pdf", "note.txt", "w.txt"}


def test_of_many_files_the_model_gets_twelve_and_its_tools_reach_the_rest(client, store, model):
    logs = [(f"log{n}.txt", f"Berth{n} of the harbour is dredged.".encode()) for n in range(40)]
    client.vector_stores.file_batches.upload_and_poll(store, files=logs)
    model.script(ToolCall("read_file", {"name": "report.pdf"}), ANSWER)

    response = client.responses.create(input="What is dredged?", **searching(store))

    first = model.prompt(0)
    assert first.count("of the harbour is dredged") == 12 and FACT not in first
    assert FACT in model.requests[1]["messages"][-1]["content"]
    assert response.output[-1].content[0].annotations[0].filename == "report.pdf"


def test_max_num_results_bounds_the_prompt(client, store, model):
    pages = ["\n".join(f"Ship {p}-{n} left the harbour." for n in range(40)) for p in range(30)]
    log = ("log.pdf", make_pdf(*pages))
    client.vector_stores.files.upload_and_poll(vector_store_id=store, file=log)

    for settings in ({}, {"max_num_results": 2}):
        client.responses.create(input=QUESTION, **searching(store, **settings))

    whole, bounded = (len(re.findall(r"Ship \d", model.prompt(index))) for index in (0, 1))
    assert whole == 1200 and bounded < 200
    assert FACT in model.prompt(1)


def test_a_model_without_tools_gets_the_evidence(start_attachd, connect_openai, model):
    client = connect_openai(start_attachd({"models": [model.config(tools=False)]}))
    store = client.vector_stores.create().id
    client.vector_stores.files.upload_and_poll(vector_store_id=store, file=("report.pdf", PDF))

    response = client.responses.create(input=QUESTION, **searching(store))

    assert response.output[0].type == "file_search_call"
    assert FACT in model.prompt() and "tools" not in model.requests[0]


@pytest.mark.parametrize("is_stored", [True, False], ids=["previous_response_id", "items"])
def test_a_later_question_is_searched_for_too(client, store, model, is_stored):
    first = client.responses.create(input=QUESTION, store=is_stored, **searching(store))
    later = [{"role": "user", "content": "What colour is the crane?"}]
    history = {"input": [{"role": "user", "content": QUESTION}, *first.output, *later]}
    if is_stored:
        history = {"input": later, "previous_response_id": first.id}

    second = client.responses.create(include=RESULTS, **history, **searching(store))

    assert second.output[0].results[0].filename == "note.txt"
    assert CRANE in model.prompt()


def test_a_reader_who_is_left_out_loses_what_tools_read(
    connect_openai, server, client, store, model
):
    alice, bob = ChatClient(server.url, client.api_key), connect_openai(server, "bob")
    alice.call("PUT", f"/api/collections/{store}/sharing", {"members": ["bob"]})
    model.script(ToolCall("read_file", {"name": "note.txt"}))
    first = bob.responses.create(input=QUESTION, **searching(store))
    assert CRANE in model.requests[-1]["messages"][-1]["content"]

    alice.call("PUT", f"/api/collections/{store}/sharing", {"members": []})
    bob.responses.create(model="scripted", input="Go on.", previous_response_id=first.id)

    assert FACT not in model.prompt() and CRANE not in model.prompt()


def test_tool_choice_none_searches_nothing(client, store, model):
    response = client.responses.create(input=QUESTION, tool_choice="none", **searching(store))

    assert [item.type for item in response.output] == ["message"]
    assert FACT not in model.prompt()


def test_what_the_tool_cannot_honour_is_refused_by_name(client, store, model):
    hybrid = {"hybrid_search": {"embedding_weight": 1, "text_weight": 1}}
    cases = [
        (searching(), "tools[0].vector_store_ids"),
        (searching(store, max_num_results=0), "tools[0].max_num_results"),
        (searching(store, ranking_options=hybrid), "tools[0].ranking_options.hybrid_search"),
        ({"model": "scripted", "tools": searching(store)["tools"] * 2}, "tools[1]"),
    ]

    for settings, field in cases:
        with pytest.raises(openai.BadRequestError) as refusal:
            client.responses.create(input=QUESTION, **settings)
        assert refusal.value.param == field
    assert not model.requests


@pytest.mark.parametrize("is_streamed", [False, True], ids=["whole", "streamed"])
def test_the_agents_sdk_searches_a_store(client, store, report, model, is_streamed):
    agents.set_tracing_disabled(True)
    model.script(ANSWER)
    tool = agents.FileSearchTool([store], max_num_results=3, include_search_results=True)

    async def run():
        async with openai.AsyncOpenAI(base_url=client.base_url, api_key=client.api_key) as own:
            provider = agents.OpenAIResponsesModel("scripted", own)
            agent = agents.Agent(name="Pilot", model=provider, tools=[tool])
            if not is_streamed:
                return await agents.Runner.run(agent, QUESTION)
            streamed = agents.Runner.run_streamed(agent, QUESTION)
            assert [event async for event in streamed.stream_events()]
            return streamed

    result = asyncio.run(run())

    call, message = (item.raw_item for item in result.new_items)
    assert (call.type, call.results[0].file_id) == ("file_search_call", report)
    assert message.content[0].annotations[0].file_id == report
    assert result.final_output == ANSWER and FACT in model.prompt()
