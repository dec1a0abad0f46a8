"""A question that shares no word with its answer finds it, by a real embedding model."""

import os
import threading
from itertools import product

import pytest

from embeddings import minilm

FACTS = {
    "Is there a doctor on call?": "A physician attends sick crew at any hour, day or night.",
    "Can I bring my puppy?": "Dogs and other pets are welcome in the rear cabins.",
    "How much does a vegan supper cost?": "Plant-based evening meals are priced at nine euros.",
}
SUBJECTS = ["The crane", "The ledger", "The winch", "The tariff", "The radar", "The hull paint"]
VERBS = ["was inspected", "was replaced", "was audited", "was registered", "was moved"]
PLACES = ["in Bergen", "in Gdansk", "in Turku", "in Leith", "in Cork", "in Brest"]


@pytest.fixture(scope="module")
def embeddings():
    service = minilm.server(minilm.Embedder(os.environ["E2E_EMBEDDINGS_HUB"]), 0)
    threading.Thread(target=service.serve_forever, daemon=True).start()
    yield {"model": minilm.MODEL, "base_url": f"http://127.0.0.1:{service.server_port}/v1"}
    service.shutdown()
    service.server_close()


def handbook():
    pages = [f"{' '.join(words)}. " * 30 for words in product(SUBJECTS, VERBS, PLACES)]
    for page, fact in zip((37, 101, 149), FACTS.values(), strict=True):
        pages[page] = f"{fact} " * 16
    return "\f".join(pages).encode()


@pytest.mark.parametrize("by_meaning", [False, True])
def test_an_answer_in_other_words_is_found_only_by_meaning(
    start_attachd, model, embeddings, by_meaning
):
    search = {"embeddings": embeddings} if by_meaning else {}
    models = [model.config(context_tokens=2000, tools=False)]
    chat = start_attachd({"models": models, "search": search}).client()
    part = chat.upload("handbook.txt", handbook())["part"]
    for question, fact in FACTS.items():
        turn = chat.ask(part, question)
        assert [notice["code"] for notice in turn.of_type("notice")] == ["file_excerpted"]
        assert (fact in model.prompt()) == by_meaning, question
