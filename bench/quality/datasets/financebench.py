"""FinanceBench (Islam et al., Patronus AI): questions on company filings, with quoted evidence."""

import json
from collections.abc import Iterator
from pathlib import Path

from .case import Case, Question


def load(root: Path) -> Iterator[Case[Question]]:
    with (root / "data/financebench_open_source.jsonl").open(encoding="utf-8") as lines:
        for row in map(json.loads, lines):
            quotations = tuple(each["evidence_text"] for each in row["evidence"])
            pdf = root / "pdfs" / f"{row['doc_name']}.pdf"
            yield Case(pdf, Question(row["question"], quotations=quotations))
