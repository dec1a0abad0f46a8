"""A question that shares no word with its answer finds it, by a real embedding model."""

from itertools import product

import pytest

from embeddings.minilm import ENGLISH, MULTILINGUAL

FACTS = {
    "Is there a doctor on call?": "A physician attends sick crew at any hour, day or night.",
    "Can I bring my puppy?": "Dogs and other pets are welcome in the rear cabins.",
    "How much does a vegan supper cost?": "Plant-based evening meals are priced at nine euros.",
}
SUBJECTS = ["The crane", "The ledger", "The winch", "The tariff", "The radar", "The hull paint"]
VERBS = ["was inspected", "was replaced", "was audited", "was registered", "was moved"]
PLACES = ["in Bergen", "in Gdansk", "in Turku", "in Leith", "in Cork", "in Brest"]
RUSSIAN_FACTS = {
    "Is there a doctor on call?": "Врач принимает больных в любое время дня и ночи.",
    "Can I bring my puppy?": "Собаки и другие домашние животные допускаются в каюты.",
}
RUSSIAN_SUBJECTS = ["Кран", "Журнал", "Тариф", "Радар", "Якорь"]
RUSSIAN_VERBS = ["был осмотрен", "был заменён", "был проверен"]
RUSSIAN_PLACES = ["в Бергене", "в Гданьске", "в Турку", "в Бресте"]


def handbook():
    pages = [f"{' '.join(words)}. " * 30 for words in product(SUBJECTS, VERBS, PLACES)]
    for page, fact in zip((37, 101, 149), FACTS.values(), strict=True):
        pages[page] = f"{fact} " * 16
    return "\f".join(pages).encode()


@pytest.mark.parametrize("by_meaning", [False, True])
def test_an_answer_in_other_words_is_found_only_by_meaning(
    start_attachd, model, services, by_meaning
):
    embeddings = {"model": ENGLISH, "base_url": f"{services.url}/v1"}
    search = {"embeddings": embeddings} if by_meaning else {}
    models = [model.config(context_tokens=2000, tools=False)]
    chat = start_attachd({"models": models, "search": search}).client()
    part = chat.upload("handbook.txt", handbook())["part"]
    for question, fact in FACTS.items():
        turn = chat.ask(part, question)
        assert [notice["code"] for notice in turn.of_type("notice")] == ["file_excerpted"]
        assert (fact in model.prompt()) == by_meaning, question


def russian_handbook():
    words = product(RUSSIAN_SUBJECTS, RUSSIAN_VERBS, RUSSIAN_PLACES)
    pages = [f"{' '.join(each)}. " * 16 for each in words]
    for page, fact in zip((23, 47), RUSSIAN_FACTS.values(), strict=True):
        pages[page] = f"{fact} " * 8
    return "\f".join(pages).encode()


@pytest.fixture
def prompt_for(start_attachd, model, services):
    """`prompt_for(**embeddings)` is a function from a question to its prompt."""

    def start(**settings):
        search = {"embeddings": {"base_url": f"{services.url}/v1", **settings}} if settings else {}
        models = [model.config(context_tokens=2000, tools=False)]
        chat = start_attachd({"models": models, "search": search}).client()
        part = chat.upload("handbook.txt", russian_handbook())["part"]

        def ask(question):
            turn = chat.ask(part, question)
            assert [notice["code"] for notice in turn.of_type("notice")] == ["file_excerpted"]
            return model.prompt()

        return ask

    return start


def test_a_multilingual_model_finds_an_answer_in_another_language(prompt_for):
    by_words, by_meaning = prompt_for(), prompt_for(model=MULTILINGUAL)
    for question, fact in RUSSIAN_FACTS.items():
        assert fact not in by_words(question)
        assert fact in by_meaning(question)


def test_an_english_model_does_not_lose_what_words_find_in_another_language(prompt_for):
    ask = prompt_for(model=ENGLISH)
    questions = ["Когда принимает врач?", "Допускаются ли собаки?"]
    for question, fact in zip(questions, RUSSIAN_FACTS.values(), strict=True):
        assert fact in ask(question)


def test_questions_and_passages_get_their_own_prefixes(prompt_for, services):
    prompt_for(model=ENGLISH, query_prefix="Q: ", passage_prefix="P: ")("Is there a doctor?")
    inputs = [text for _, body, _ in services.calls for text in body["input"]]
    assert len(inputs) > 10
    assert [text for text in inputs if not text.startswith("P: ")] == ["Q: Is there a doctor?"]
