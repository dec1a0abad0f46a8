"""The official openai SDK against /v1/models and /v1/chat/completions."""

import base64
import io
import json
import re
import subprocess
import sys
from pathlib import Path

import docx
import openai
import pydantic
import pytest

from harness import HttpError, ToolCall, clean_env, make_pdf, make_png
from harness.sandbox import python_call, sandbox_config

README = Path(__file__).parents[1] / "README.md"
FACT = "The harbour froze in January."
QUESTION = "Describe the work of a lighthouse keeper in three sentences."
WITH_USAGE = {"stream": True, "stream_options": {"include_usage": True}}


class Tide(pydantic.BaseModel):
    port: str
    metres: float


TIDE_TOOL = openai.pydantic_function_tool(Tide, name="record_tide")


def user(*parts):
    content = [{"type": "text", "text": part} if isinstance(part, str) else part for part in parts]
    return {"role": "user", "content": content}


def by_id(file_id):
    return {"type": "file", "file": {"file_id": file_id}}


def data_url(data, mime):
    return f"data:{mime};base64,{base64.b64encode(data).decode()}"


def inline(name, data, mime="application/octet-stream"):
    return {"type": "file", "file": {"filename": name, "file_data": data_url(data, mime)}}


def image(url):
    return {"type": "image_url", "image_url": {"url": url}}


def make_docx(*paragraphs):
    document, saved = docx.Document(), io.BytesIO()
    for paragraph in paragraphs:
        document.add_paragraph(paragraph)
    document.save(saved)
    return saved.getvalue()


def ask(client, *parts, model="scripted", **settings):
    return client.chat.completions.create(model=model, messages=[user(*parts)], **settings)


def streamed_text(chunks):
    return "".join(choice.delta.content or "" for chunk in chunks for choice in chunk.choices)


def tool_names(request):
    return {tool["function"]["name"] for tool in request.get("tools", [])}


@pytest.fixture
def server(start_attachd, model):
    return start_attachd(sandbox_config(model) | {"turns": {"retries": 0}})


@pytest.fixture
def client(connect_openai, server):
    return connect_openai(server)


@pytest.fixture
def report(client):
    return by_id(client.files.create(file=("report.pdf", make_pdf(FACT)), purpose="user_data").id)


def test_the_readmes_example_runs_with_no_model_configured(start_attachd, tmp_path):
    example = re.search(r"```python\n(.*?)```", README.read_text(), re.DOTALL)[1]
    server = start_attachd()
    (tmp_path / "report.pdf").write_bytes(make_pdf(FACT))
    env = {"OPENAI_BASE_URL": f"{server.url}/v1", "OPENAI_API_KEY": server.add_user("alice")}

    printed = subprocess.check_output(
        [sys.executable, "-c", example], cwd=tmp_path, env=clean_env(tmp_path, env), timeout=120
    )

    assert len(example.splitlines()) <= 10
    assert FACT in printed.decode()


def test_models_are_listed_and_retrieved(start_attachd, connect_openai, model):
    ids = ["scripted", "team/model:7b"]
    client = connect_openai(start_attachd({"models": [model.config(id=each) for each in ids]}))

    assert [each.id for each in client.models.list()] == ids
    assert [client.models.retrieve(each) for each in ids] == client.models.list().data
    with pytest.raises(openai.NotFoundError) as refusal:
        client.models.retrieve("absent")
    assert refusal.value.code == "model_not_found"


def test_files_and_images_reach_the_model(client, model, report):
    minutes = inline("minutes.docx", make_docx("The pier is closed."))
    png = make_png(48, 32)

    reply = ask(client, report, minutes, image(data_url(png, "image/png")), "What happened?")

    [choice] = reply.choices
    assert (choice.message.content, choice.finish_reason) == ("Scripted reply.", "stop")
    assert (reply.model, reply.attachd) == ("scripted", {"files": [], "notices": []})
    assert reply.usage.completion_tokens == 2
    assert reply.usage.total_tokens == reply.usage.prompt_tokens + 2 > 2
    for sent in ["report.pdf", FACT, "minutes.docx", "The pier is closed.", "What happened?"]:
        assert sent in model.prompt()
    content = model.requests[0]["messages"][-1]["content"]
    [url] = [part["image_url"]["url"] for part in content if part["type"] == "image_url"]
    sent = base64.b64decode(url.removeprefix("data:image/png;base64,"))
    assert sent[:24] == png[:24]  # it is encoded afresh, with the same width and height


def test_a_stream_has_deltas_then_the_finish_then_usage(client, model, report):
    model.default = "It froze over."

    *deltas, last, totals = ask(client, report, "What happened?", **WITH_USAGE)

    assert deltas[0].choices[0].delta.role == "assistant"
    assert [chunk.choices[0].delta.content for chunk in deltas] == ["", "It", " froze", " over."]
    assert (last.choices[0].finish_reason, last.attachd["notices"]) == ("stop", [])
    assert (totals.choices, totals.usage.completion_tokens) == ([], 3)
    assert len({chunk.id for chunk in [*deltas, last, totals]}) == 1
    assert all(chunk.choices for chunk in ask(client, "And without usage?", stream=True))


@pytest.mark.parametrize("role", ["system", "developer"])
def test_instructions_and_settings_reach_the_provider(client, model, report, role):
    settings = {"temperature": 0.25, "top_p": 0.5, "seed": 7, "stop": ["END"], "max_tokens": 50}
    messages = [{"role": role, "content": "Answer in Welsh."}, user(report, "When?")]

    client.chat.completions.create(model="scripted", messages=messages, **settings)

    [request] = model.requests
    assert {name: request[name] for name in settings} == settings
    assert request["messages"][0]["role"] == "system"
    assert "Answer in Welsh." in request["messages"][0]["content"]


def test_parse_gives_a_pydantic_model(client, model, report):
    model.script('{"port": "Oban", "metres": 3.5}')

    reply = client.chat.completions.parse(
        model="scripted", messages=[user(report, "The tide?")], response_format=Tide
    )

    assert reply.choices[0].message.parsed == Tide(port="Oban", metres=3.5)
    schema = model.requests[0]["response_format"]["json_schema"]["schema"]
    assert schema["required"] == ["port", "metres"]


def test_a_returned_message_can_be_sent_back(client, model):
    messages = [user("Hello.")]
    messages += [ask(client, "Hello.").choices[0].message.model_dump(), user("Again.")]

    client.chat.completions.create(model="scripted", messages=messages)

    assert model.requests[-1]["messages"][1] == {"role": "assistant", "content": "Scripted reply."}


@pytest.mark.parametrize("streamed", [False, True], ids=["create", "stream"])
def test_the_callers_own_tool_makes_a_round_trip(client, model, report, streamed):
    tides = [{"port": "Oban", "metres": 3.5}, {"port": "Wick", "metres": 2.5}]
    model.script([ToolCall("record_tide", tide) for tide in tides], "Both are recorded.")
    messages = [user(report, "Record the tides.")]

    def complete():
        request = {"model": "scripted", "messages": messages, "tools": [TIDE_TOOL]}
        if not streamed:
            return client.chat.completions.create(**request).choices[0]
        with client.chat.completions.stream(**request) as stream:
            return stream.get_final_completion().choices[0]

    asked = complete()
    calls = asked.message.tool_calls
    assert asked.finish_reason == "tool_calls"
    assert [json.loads(call.function.arguments) for call in calls] == tides
    assert "record_tide" in tool_names(model.requests[0])

    messages.append(asked.message.model_dump())
    answers = [{"role": "tool", "tool_call_id": call.id, "content": call.id} for call in calls]
    messages += answers
    answered = complete()

    assert (answered.message.content, answered.finish_reason) == ("Both are recorded.", "stop")
    *_, echoed, first, second = model.requests[1]["messages"]
    assert [json.loads(call["function"]["arguments"]) for call in echoed["tool_calls"]] == tides
    assert [first, second] == answers
    assert FACT in model.prompt()


def test_the_callers_tool_reaches_the_provider_as_written(client, model):
    ask(client, "Hello.", tools=[TIDE_TOOL])

    [tool] = model.requests[0]["tools"]
    assert {"description": "", **tool["function"]} == {"description": "", **TIDE_TOOL["function"]}


def test_the_servers_tools_are_offered_only_with_files(client, model, report):
    ask(client, "Hello.")
    ask(client, report)
    ask(client, report, tools=[TIDE_TOOL], tool_choice="required")

    searches = {"search_files", "find_text", "review_files"}
    assert [tool_names(request) for request in model.requests] == [
        set(),
        {"read_file", "view_page", "compare_files", "run_python", *searches},
        {"record_tide"},
    ]


@pytest.mark.parametrize("streamed", [False, True], ids=["create", "stream"])
def test_a_file_that_code_makes_downloads_by_the_files_api(client, model, streamed):
    total = "sum(map(int, open('attachments/counts.txt')))"
    model.script(python_call(f"open('total.txt', 'w').write(str({total}))"), "Done.")

    reply = ask(client, inline("counts.txt", b"19\n23\n"), "Add them.", stream=streamed)

    if streamed:
        chunks = list(reply)
        assert not any(chunk.choices[0].delta.tool_calls for chunk in chunks)
        text, reply = streamed_text(chunks), chunks[-1]
    else:
        assert reply.choices[0].message.tool_calls is None
        text = reply.choices[0].message.content
    [made] = map(openai.types.FileObject.model_validate, reply.attachd["files"])
    assert (made.filename, made.purpose) == ("total.txt", "assistants_output")
    assert text.startswith("Done.\n\n> Note on files: Download [total.txt](")
    assert client.files.content(made.id).text == "42"
    assert [file.id for file in client.files.list()] == [made.id]


def test_text_that_is_left_out_is_noticed(start_attachd, connect_openai, model):
    client = connect_openai(start_attachd({"models": [model.config(context_tokens=4096)]}))
    days = [f"On day {day} nothing much happened." for day in range(5000)]
    diary = inline("diary.txt", "\n".join([*days[:2500], FACT, *days[2500:]]).encode())

    reply = ask(client, diary, inline("blank.pdf", make_pdf("")), "When did the harbour freeze?")

    notices = {notice["code"]: notice["message"] for notice in reply.attachd["notices"]}
    assert notices.keys() == {"file_excerpted", "file_unreadable"}
    assert "diary.txt" in notices["file_excerpted"]
    assert FACT in model.prompt()


@pytest.mark.parametrize("stream", [False, True], ids=["create", "stream"])
def test_refusals_raise_the_usual_exceptions_and_call_no_model(
    client, connect_openai, server, model, report, stream
):
    def refused(exception, caller, *parts, **settings):
        with pytest.raises(exception) as refusal:
            ask(caller, *parts, stream=stream, **settings)
        return refusal.value

    stranger, bob = client.with_options(api_key="mistyped"), connect_openai(server, "bob")
    audio = {"type": "input_audio", "input_audio": {"data": "", "format": "wav"}}
    remote = image(f"{model.base_url}/a.png")

    assert refused(openai.AuthenticationError, stranger, "Hi").code == "invalid_api_key"
    assert refused(openai.NotFoundError, client, "Hi", model="absent").code == "model_not_found"
    unknown = refused(openai.NotFoundError, bob, by_id("file-abc123"))
    assert unknown.body["message"] == "No such file."
    assert refused(openai.NotFoundError, bob, report).body == unknown.body
    assert refused(openai.BadRequestError, client, "Hi", n=2).param == "n"
    assert refused(openai.BadRequestError, client, "Hi", logprobs=True).param == "logprobs"
    assert refused(openai.BadRequestError, client, "Hi", audio).param == "messages[0].content[1]"
    assert "Upload the file" in refused(openai.BadRequestError, client, remote).message
    assert not model.requests


@pytest.mark.parametrize("stream", [False, True], ids=["create", "stream"])
def test_a_providers_failure_raises_the_usual_exception(client, model, stream):
    for status, exception, passed_on in [
        (400, openai.BadRequestError, 400),
        (429, openai.RateLimitError, 429),
        (401, openai.InternalServerError, 502),
        (500, openai.InternalServerError, 502),
    ]:
        model.script(HttpError(status))
        with pytest.raises(exception, match=f"HTTP {status}") as refusal:
            ask(client, "Hello.", stream=stream)
        assert refusal.value.status_code == passed_on


def test_a_failure_within_a_stream_raises(client, model, report):
    model.script(ToolCall("read_file", {"name": "report.pdf"}), HttpError(500))
    stream = ask(client, report, stream=True)

    with pytest.raises(openai.APIError, match="HTTP 500"):
        list(stream)


def test_a_route_that_is_not_served_is_not_found(client):
    with pytest.raises(openai.NotFoundError) as refusal:
        client.batches.list()
    assert refusal.value.type == "invalid_request_error"


@pytest.mark.parametrize("provider", ["ollama", "openai"])
def test_a_real_model_answers_on_a_docx(start_attachd, connect_openai, ollama, provider):
    config = ollama.config(provider)
    client = connect_openai(start_attachd({"models": [config]}))
    days = [f"On day {day} the keeper counted {day * 3} ships." for day in range(1, 21)]
    file = client.files.create(file=("logbook.docx", make_docx(*days)), purpose="user_data")
    settings = {"model": config["id"], "max_tokens": 12}

    without = ask(client, QUESTION, **settings)
    *chunks, totals = ask(client, by_id(file.id), QUESTION, **settings, **WITH_USAGE)

    assert (without.choices[0].finish_reason, without.usage.completion_tokens) == ("length", 12)
    assert len(streamed_text(chunks).split()) >= 3
    # Ollama counts these itself, and each word is a token or more.
    assert totals.usage.prompt_tokens - without.usage.prompt_tokens >= len(" ".join(days).split())
