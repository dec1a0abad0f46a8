"""A real cross-encoder picks the answer from among passages that only share its words."""

import os
from itertools import product

import pytest

from embeddings.minilm import RERANKER, Reranker
from embeddings.services import KEY
from harness import free_port

PATHS = {"vllm": "/v1", "cohere": "/cohere/v2", "llama.cpp": "/llama.cpp/v1", "tei": "/tei"}
QUESTION = "How many people work at the shipyard?"
ANSWER = "The shipyard has a staff of 4,120 employees."
TOPICS = ["parking", "painting", "weather", "recycling", "music", "gardening", "chess", "lunch"]


def report():
    """Sixteen pages have more of the question's words than the page with its answer."""
    decoys = [
        f"A poster on {topic} hangs at the shipyard {place}. People ask how it would work. " * 10
        for topic, place in product(TOPICS, ["gate", "office"])
    ]
    others = [f"The notes on {topic} were filed in spring. " * 20 for topic in TOPICS]
    answer = f"{ANSWER} " + "Most of them are welders and fitters, on two shifts. " * 12
    return "\f".join([*others, *decoys[:11], answer, *decoys[11:]]).encode()


@pytest.fixture
def serving(start_attachd, model):
    def start(base_url=None, key=KEY):
        reranker = {"model": RERANKER, "base_url": base_url, "api_key_env": "RERANK_KEY"}
        config = {"models": [model.config(context_tokens=2000, tools=False)]}
        config["search"] = {"reranker": reranker} if base_url else {}
        return start_attachd(config, {"RERANK_KEY": key})

    return start


def notices_of_turn(chat, data=None, question=QUESTION):
    turn = chat.ask(chat.upload("report.txt", data or report())["part"], question)
    assert turn.status == "complete"
    return {notice["code"]: notice["message"] for notice in turn.of_type("notice")}


def test_the_model_gives_the_scores_that_its_card_gives():
    reranker, question = (
        Reranker(os.environ["E2E_EMBEDDINGS_HUB"]),
        "How many people live in Berlin?",
    )
    passage = "Berlin is well known for its museums."
    assert reranker.logit(question, passage) == pytest.approx(-4.320078, abs=0.02)


def test_words_alone_miss_the_answer(serving, model):
    assert list(notices_of_turn(serving().client())) == ["file_excerpted"]
    assert ANSWER not in model.prompt()


@pytest.mark.parametrize("service", PATHS)
def test_a_reranker_brings_the_answer_into_the_prompt(serving, model, services, service):
    chat = serving(services.url + PATHS[service]).client()
    assert list(notices_of_turn(chat)) == ["file_excerpted"]
    assert ANSWER in model.prompt()
    assert services.calls[-1][1]["query"] == QUESTION


def test_the_shape_that_a_service_takes_is_remembered(serving, services):
    chat = serving(services.url + PATHS["tei"]).client()
    notices_of_turn(chat)
    notices_of_turn(chat, question="Where is the poster on chess?")
    assert [status for *_, status in services.calls] == [422, 200, 200]


@pytest.mark.parametrize("service", ["vllm", "llama.cpp"])
def test_passages_that_the_model_counts_as_longer_are_still_reranked(serving, services, service):
    line = "Паром отходит от причала каждое утро, и пассажиры должны предъявить документы. "
    pages = [f"Рейс {number}. {line * 14}" for number in range(8)]
    chat = serving(services.url + PATHS[service]).client()
    notices = notices_of_turn(chat, "\f".join(pages).encode(), "Когда отходит паром?")
    assert list(notices) == ["file_excerpted"]


@pytest.mark.parametrize(
    ("fault", "said"), [("key", "401"), ("route", "404"), ("down", "could not be reached")]
)
def test_a_reranker_that_fails_leaves_the_ranking_by_words(serving, model, services, fault, said):
    base_url = {
        "key": services.url + PATHS["cohere"],
        "route": f"{services.url}/v9",
        "down": f"http://127.0.0.1:{free_port()}/v1",
    }[fault]
    server = serving(base_url, key="wrong")
    notices = notices_of_turn(server.client())
    assert set(notices) == {"file_excerpted", "search_not_reranked"}
    assert said in notices["search_not_reranked"]
    assert "People ask how it would work." in model.prompt()
