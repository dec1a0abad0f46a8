"""A PDF uploaded with curl reaches a real model, and its answer streams back."""

import json

import pytest

from harness import clean_env, make_pdf
from harness.process import run

QUESTION = "Describe the work of a lighthouse keeper in three sentences."
PAGES = [
    "\n".join(
        f"On day {day} of {month} the keeper cleaned the lens and counted {day * 3} ships."
        for day in range(1, 11)
    )
    for month in ("March", "April")
]


def curl_upload(chat, path):
    argv = ["curl", "--disable", "--silent", "--show-error", "--fail-with-body"]
    argv += ["--header", f"Authorization: Bearer {chat.token}"]
    argv += ["--header", "Content-Type: application/pdf"]
    argv += ["--header", f"X-Filename: {path.name}"]
    argv += ["--data-binary", f"@{path}", f"{chat.url}/api/attachments"]
    return json.loads(run(argv, clean_env(path.parent)))["part"]


@pytest.mark.parametrize("provider", ["ollama", "openai"])
def test_a_real_model_is_sent_the_pdf_and_streams_its_answer(
    provider, ollama, start_attachd, tmp_path
):
    model = ollama.config(provider)
    chat = start_attachd({"models": [model]}).client()
    pdf = tmp_path / "logbook.pdf"
    pdf.write_bytes(make_pdf(*PAGES))

    part = curl_upload(chat, pdf)
    assert part["name"] == "logbook.pdf"
    assert part["extracted"]["method"] == "text"

    without_pdf = chat.ask(QUESTION)
    with_pdf = chat.ask(part, QUESTION, model=model)

    for turn in (without_pdf, with_pdf):
        assert turn.status == "complete", turn.events[-1]
        assert turn.events[0]["type"] == "part-start"
        assert len(turn.of_type("delta")) >= 3
        assert turn.record["status"] == "complete"
        assert [stored["text"] for stored in turn.record["content"]["parts"]] == [turn.text]
        assert 0 < turn.record["usage"]["outputTokens"] <= model["max_output_tokens"]

    # Ollama counts these itself. Each word is a token or more, so one page alone falls short.
    baseline = without_pdf.record["usage"]["inputTokens"]
    assert baseline > 0
    assert with_pdf.record["usage"]["inputTokens"] - baseline >= len(" ".join(PAGES).split())
