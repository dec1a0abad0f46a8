"""The openai package against /v1/responses."""

import json
import re

import openai
import pydantic
import pytest

from harness import HttpError, request, wait_until
from harness.sandbox import python_call, sandbox_config

from .errand import ANSWER, FACT, PDF, PDF_URL, QUESTION, tide

TIDE_TOOL = {
    "type": "function",
    "name": "tide",
    "parameters": {"type": "object", "properties": {"port": {"type": "string"}}},
    "strict": False,
}
INLINE = {"type": "input_file", "filename": "report.pdf", "file_data": PDF_URL}
INTERPRETER = {"type": "code_interpreter", "container": {"type": "auto"}}


def asking(*parts):
    return [{"role": "user", "content": [*parts, {"type": "input_text", "text": QUESTION}]}]


def upload(client):
    file = client.files.create(file=("report.pdf", PDF), purpose="user_data")
    return {"type": "input_file", "file_id": file.id}


def connect(server, user):
    return openai.OpenAI(base_url=f"{server.url}/v1", api_key=server.add_user(user))


def make_file(client, model):
    model.script(python_call("open('tides.csv', 'w').write('Oban,4')"), "See tides.csv.")
    return client.responses.create(model="scripted", input="Make a table.", tools=[INTERPRETER])


@pytest.fixture
def client(server):
    with connect(server, "alice") as connected:
        yield connected


@pytest.mark.parametrize("is_stored", [True, False], ids=["previous_response_id", "items"])
def test_the_stream_helper_runs_the_errand(client, errand, is_stored):
    settings = {"model": "scripted", "tools": [TIDE_TOOL], "store": is_stored}
    file = upload(client)
    with client.responses.stream(input=asking(file), **settings) as stream:
        first = stream.get_final_response()
    call = first.output[-1]
    output = tide(**json.loads(call.arguments))
    items = [{"type": "function_call_output", "call_id": call.call_id, "output": output}]
    if is_stored:
        settings["previous_response_id"] = first.id
    else:
        items = [*asking(file), *first.output, *items]

    with client.responses.stream(input=items, **settings) as stream:
        errand.check([it.delta for it in stream if it.type == "response.output_text.delta"])
        last = stream.get_final_response()

    (cited,) = last.output[0].content[0].annotations
    assert (cited.file_id, cited.index) == (file["file_id"], ANSWER.index("["))


def test_every_event_and_item_fits_the_sdks_types(connect_openai, server, model, errand):
    strict = connect_openai(server)
    settings = {"model": "scripted", "tools": [TIDE_TOOL, INTERPRETER], "stream": True}
    *_, ended = strict.responses.create(input=asking(INLINE), **settings)
    call = ended.response.output[-1]
    result = {"type": "function_call_output", "call_id": call.call_id, "output": "4"}
    settings["previous_response_id"] = ended.response.id

    events = list(strict.responses.create(input=[result], **settings))

    assert [event.sequence_number for event in events] == list(range(len(events)))
    for response in (ended.response, events[-1].response, make_file(strict, model)):
        assert strict.responses.retrieve(response.id) == response
        assert list(strict.responses.input_items.list(response.id))


def test_input_items_of_each_role_fit_the_sdks_types(client):
    roles = ["developer", "user", "assistant", "user"]
    items = [{"role": role, "content": "Hello."} for role in roles]
    response = client.responses.create(model="scripted", input=items)
    strict = client.with_options(_extra_kwargs={"_strict_response_validation": True})

    listed = strict.responses.input_items.list(response.id, order="asc")

    assert [item.role for item in listed] == roles


def test_parse_gives_the_callers_type(client, model):
    class Tide(pydantic.BaseModel):
        port: str
        metres: float

    model.script('{"port": "Oban", "metres": 4}')

    response = client.responses.parse(model="scripted", input=asking(INLINE), text_format=Tide)

    assert response.output_parsed == Tide(port="Oban", metres=4)
    schema = model.requests[0]["response_format"]["json_schema"]
    assert set(schema) == {"name", "schema", "strict"}


def test_a_response_is_retrieved_listed_and_deleted(client, model):
    first = client.responses.create(model="scripted", input=asking(INLINE) + asking())
    second = client.responses.create(model="scripted", input="And?", previous_response_id=first.id)

    assert client.responses.retrieve(first.id) == first
    items = client.responses.input_items.list(first.id, limit=1, order="asc")
    assert [item.content[0].type for item in items] == ["input_file", "input_text"]

    client.responses.delete(first.id)
    with pytest.raises(openai.NotFoundError):
        client.responses.retrieve(first.id)
    client.responses.create(model="scripted", input="So?", previous_response_id=second.id)
    assert FACT in model.prompt()


def test_the_code_interpreters_file_is_downloaded(client, model):
    table = client.files.create(file=("ports.csv", b"Oban,4\n"), purpose="user_data")
    tool = {"type": "code_interpreter", "container": {"type": "auto", "file_ids": [table.id]}}
    code = "open('loud.csv', 'w').write(open('attachments/ports.csv').read().upper())"
    model.script(python_call(code), "See loud.csv.")

    with client.responses.stream(model="scripted", input="Shout.", tools=[tool]) as stream:
        ran, message = stream.get_final_response().output

    assert (ran.type, ran.status) == ("code_interpreter_call", "completed")
    (made,) = message.content[0].annotations
    files = client.containers.files
    assert [file.id for file in files.list(made.container_id)] == [made.file_id]
    assert files.retrieve(made.file_id, container_id=made.container_id).bytes == 7
    content = files.content.retrieve(made.file_id, container_id=made.container_id)
    assert content.read() == b"OBAN,4\n"


def test_a_failure_within_a_stream_raises(client, model):
    model.script(python_call("1"), HttpError(500))

    with (
        pytest.raises(openai.APIError),
        client.responses.stream(model="scripted", input="Run it.", tools=[INTERPRETER]) as stream,
    ):
        stream.until_done()


def test_another_users_file_and_response_are_404(server, client, model):
    file, response = upload(client), make_file(client, model)
    (made,) = response.output[-1].content[0].annotations
    other, asked = connect(server, "bob"), len(model.requests)
    reference = {"type": "item_reference", "id": response.output[-1].id}

    def create(**settings):
        return other.responses.create(model="scripted", **settings)

    for attempt in [
        lambda: create(input=asking(file)),
        lambda: create(input="And?", previous_response_id=response.id),
        lambda: create(input=[reference, *asking()]),
        lambda: other.responses.retrieve(response.id),
        lambda: other.responses.input_items.list(response.id),
        lambda: other.responses.delete(response.id),
        lambda: other.containers.files.list(made.container_id),
        lambda: other.containers.files.content.retrieve(
            made.file_id, container_id=made.container_id
        ),
    ]:
        with pytest.raises(openai.NotFoundError):
            attempt()
    assert len(model.requests) == asked
    assert client.responses.retrieve(response.id) == response


@pytest.fixture
def make_link(start_attachd, model):
    def make(**settings):
        server = start_attachd(sandbox_config(model) | {"clients": settings})
        text = make_file(connect(server, "alice"), model).output_text
        return server, re.search(rf"\[tides\.csv\]\(({server.url}/api/links/\S+)\)", text)[1]

    return make


def test_the_link_can_be_left_out_of_the_text(start_attachd, model):
    server = start_attachd(sandbox_config(model) | {"clients": {"extras_in_text": False}})
    assert make_file(connect(server, "alice"), model).output_text == "See tides.csv."


def test_a_link_works_unless_it_is_altered_or_another_user_brings_it(make_link):
    server, link = make_link()
    base, signed = link.rsplit("/", 1)
    altered = f"{base}/{'b' if signed[0] == 'a' else 'a'}{signed[1:]}"
    as_bob = {"Authorization": f"Bearer {server.add_user('bob')}"}

    assert request("GET", link).body == b"Oban,4"
    assert request("GET", altered).status == 403
    assert request("GET", link, headers=as_bob).status == 404


def test_a_link_expires(make_link):
    _, link = make_link(link_seconds=4)

    assert request("GET", link).status == 200
    wait_until(lambda: request("GET", link).status == 403, "the link to expire")
