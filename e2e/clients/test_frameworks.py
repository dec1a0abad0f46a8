"""The Agents SDK, LangChain, and the clients for Node, each with its default settings."""

import asyncio
import json
from pathlib import Path

import agents
import pytest
from langchain.agents import create_agent
from langchain_openai import ChatOpenAI

from .errand import ANSWER, PDF_BASE64, PDF_URL, QUESTION, tide

SCRIPTS = Path(__file__).parent / "node"


def test_the_agents_sdk_runs_the_errand(server, token, errand, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
    monkeypatch.setenv("OPENAI_API_KEY", token)
    agents.set_tracing_disabled(True)
    agent = agents.Agent(name="Pilot", model="scripted", tools=[agents.function_tool(tide)])
    content = [
        {"type": "input_file", "filename": "report.pdf", "file_data": PDF_URL},
        {"type": "input_text", "text": QUESTION},
    ]

    async def stream():
        run = agents.Runner.run_streamed(agent, [{"role": "user", "content": content}])
        raw = [it.data async for it in run.stream_events() if it.type == "raw_response_event"]
        return run, [event.delta for event in raw if event.type == "response.output_text.delta"]

    run, deltas = asyncio.run(stream())

    errand.check(deltas)
    assert run.final_output == ANSWER
    assert run.context_wrapper.usage.total_tokens > 0


@pytest.mark.parametrize("settings", [{}, {"use_responses_api": True}], ids=["chat", "responses"])
def test_langchain_runs_the_errand(server, token, errand, settings):
    llm = ChatOpenAI(model="scripted", base_url=f"{server.url}/v1", api_key=token, **settings)
    file = {"type": "file", "base64": PDF_BASE64, "mime_type": "application/pdf"}
    content = [file | {"filename": "report.pdf"}, {"type": "text", "text": QUESTION}]

    chunks = create_agent(llm, [tide]).stream(
        {"messages": [{"role": "user", "content": content}]}, stream_mode="messages"
    )

    deltas = [chunk.text for chunk, about in chunks if about["langgraph_node"] == "model"]
    # By Chat Completions, LangChain drops the fields of a call that it does not know.
    errand.check(deltas, keeps_state=bool(settings))


def test_openai_for_node_runs_the_errand(run_node, errand):
    printed = json.loads(run_node((SCRIPTS / "openai.js").read_text()))

    errand.check(printed["deltas"])


def test_vercels_sdk_runs_the_errand_and_shows_the_source(run_node, errand):
    printed = json.loads(run_node((SCRIPTS / "vercel.js").read_text()))

    errand.check(printed["deltas"])
    assert [source["filename"] for source in printed["sources"]] == ["report.pdf"]
