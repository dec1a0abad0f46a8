"""The anthropic package against /anthropic."""

import anthropic
import pytest

from harness import ToolCall

from .errand import ANSWER, FACT, PDF, PDF_BASE64, QUESTION, THINKING, tide

SETTINGS = {"model": "scripted", "max_tokens": 2048}
INLINE = {"type": "base64", "media_type": "application/pdf", "data": PDF_BASE64}
TIDE_TOOL = anthropic.beta_tool(tide)


def asking(source):
    document = {"type": "document", "source": source, "title": "report.pdf"}
    content = [document | {"citations": {"enabled": True}}, {"type": "text", "text": QUESTION}]
    return [{"role": "user", "content": content}]


def upload(client):
    return client.files.upload(file=("report.pdf", PDF, "application/pdf"))


def connect(server, token, **settings):
    return anthropic.Anthropic(base_url=f"{server.url}/anthropic", api_key=token, **settings)


@pytest.fixture
def client(server, token):
    with connect(server, token) as connected:
        yield connected


@pytest.fixture
def strict(server, token):
    """A reply that does not fit the SDK's own types raises."""
    with connect(server, token, _strict_response_validation=True) as connected:
        yield connected


def test_the_tool_runner_streams_the_errand(client, errand):
    runner = client.beta.messages.tool_runner(
        messages=asking(INLINE), tools=[TIDE_TOOL], stream=True, **SETTINGS
    )

    errand.check([text for stream in runner for text in stream.text_stream])


@pytest.mark.parametrize("is_streamed", [False, True], ids=["whole", "streamed"])
def test_thinking_goes_back_and_the_answer_cites_its_page(strict, model, is_streamed):
    model.script(ToolCall("tide", {"port": "Oban"}, THINKING), ANSWER)
    thinking = {"type": "enabled", "budget_tokens": 1024}
    settings = SETTINGS | {"tools": [TIDE_TOOL.to_dict()], "thinking": thinking}

    def send(messages):
        if not is_streamed:
            return strict.messages.create(messages=messages, **settings)
        with strict.messages.stream(messages=messages, **settings) as stream:
            return stream.get_final_message()

    first = send(asking(INLINE))
    thought, call = first.content
    result = {"type": "tool_result", "tool_use_id": call.id, "content": tide(**call.input)}
    more = [{"role": "assistant", "content": first.content}, {"role": "user", "content": [result]}]
    last = send(asking(INLINE) + more)

    assert (first.stop_reason, thought.type, thought.thinking) == ("tool_use", "thinking", "")
    assert model.requests[-1]["reasoning_effort"] == "low"
    assert model.requests[-1]["messages"][-2]["reasoning_content"] == THINKING
    assert (last.stop_reason, last.content[0].text) == ("end_turn", ANSWER)
    assert last.usage.input_tokens > 0
    (cited,) = last.content[0].citations
    assert (cited.document_index, cited.start_page_number, cited.end_page_number) == (0, 2, 3)


def test_a_file_is_uploaded_used_listed_and_deleted(strict, model):
    older, file = upload(strict), upload(strict)

    strict.messages.create(messages=asking({"type": "file", "file_id": file.id}), **SETTINGS)

    assert FACT in model.prompt()
    assert strict.files.retrieve_metadata(file.id) == file
    assert strict.files.download(file.id).read() == PDF
    assert list(strict.files.list(limit=1)) == [file, older]
    strict.files.delete(file.id)
    assert [each.id for each in strict.beta.files.list()] == [older.id]


def test_a_file_from_openais_door_works_here(connect_openai, server, model):
    openai = connect_openai(server)
    file = openai.files.create(file=("report.pdf", PDF), purpose="user_data")

    messages = asking({"type": "file", "file_id": file.id})
    connect(server, openai.api_key).messages.create(messages=messages, **SETTINGS)

    assert FACT in model.prompt()


def test_tokens_are_counted_without_the_model(strict, model):
    def count(messages):
        return strict.messages.count_tokens(model="scripted", messages=messages).input_tokens

    assert 0 < count([{"role": "user", "content": QUESTION}]) < count(asking(INLINE))
    assert not model.requests


def test_models_fit_the_sdks_types(strict):
    assert list(strict.models.list()) == [strict.models.retrieve("scripted")]


def test_a_wrong_key_and_an_unsupported_field_raise_their_own_errors(server, client):
    with pytest.raises(anthropic.AuthenticationError):
        connect(server, "wrong").models.list()
    with pytest.raises(anthropic.BadRequestError, match="container"):
        client.messages.create(messages=asking(INLINE), container="box", **SETTINGS)


def test_another_users_file_is_404(server, client, model):
    file, other = upload(client), connect(server, server.add_user("bob"))
    messages = asking({"type": "file", "file_id": file.id})

    for attempt in [
        lambda: other.messages.create(messages=messages, **SETTINGS),
        lambda: other.messages.count_tokens(model="scripted", messages=messages),
        lambda: other.files.retrieve_metadata(file.id),
        lambda: other.files.download(file.id),
        lambda: other.files.delete(file.id),
    ]:
        with pytest.raises(anthropic.NotFoundError):
            attempt()
    assert not list(other.files.list())
    assert not model.requests
