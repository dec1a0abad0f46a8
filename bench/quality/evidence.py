"""The measure of evidence: the share of questions whose evidence is in the model's prompt."""

import json
import sys
from contextlib import closing
from importlib import import_module
from pathlib import Path
from statistics import mean
from textwrap import shorten

from .asking import Prompt, asking
from .datasets.case import Case, Question
from .quotations import holds

QUESTION_WIDTH = 80


def run(cases: list[Case[Question]], context: int, config: Path | None) -> str:
    prompts, arrived = [], 0
    with asking(context, json.loads(config.read_bytes()) if config else {}) as ask:
        for case in cases:
            prompt = ask(case.pdf, case.truth.text)
            prompts.append(prompt)
            success = _has_evidence(prompt, case)
            arrived += success
            verdict = "arrived" if success else "missed"
            question = shorten(case.truth.text, QUESTION_WIDTH)
            print(f"{case.pdf.stem}: {verdict}: {question}", file=sys.stderr)
    characters = mean(len(prompt.text) for prompt in prompts)
    pictures = mean(len(prompt.pictured_pages) for prompt in prompts)
    return (
        f"{arrived} of {len(cases)} questions ({arrived / len(cases):.0%}) in {context:,} tokens; "
        f"the mean prompt has {characters:,.0f} characters and {pictures:.1f} pictures of pages"
    )


def _has_evidence(prompt: Prompt, case: Case[Question]) -> bool:
    question = case.truth
    texts = [*question.quotations, *(_page_text(case.pdf, page) for page in question.text_pages)]
    has_text = all(holds(prompt.text, text) for text in texts)
    return has_text and prompt.pictured_pages.issuperset(question.picture_pages)


def _page_text(pdf: Path, page: int) -> str:
    """Read by PDFium, so that text which attachd loses is still looked for."""
    with closing(import_module("pypdfium2").PdfDocument(pdf)) as document:
        if not 1 <= page <= len(document):
            return ""
        return str(document[page - 1].get_textpage().get_text_range())
