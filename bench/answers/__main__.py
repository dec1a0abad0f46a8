"""Asks a real model plain questions: through attachd, and with the start of the file cut to fit.

Each reply goes to standard error.
"""

import argparse
import json
import os
import re
import signal
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import Attachd, ChatClient, Json, Ollama, request
from harness.ollama import MODEL, MODELFILE_SETTINGS
from harness.process import run

from .questions import QUESTIONS

WEIGHTS = Path(os.environ["E2E_OLLAMA_WEIGHTS"])
REPLY_TOKENS = 64
# For the question, and the chat template.
QUESTION_TOKENS = 64
TIMEOUT_SECONDS = 900


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/answers/run.sh", description=__doc__)
    add = parser.add_argument
    add("--pdfs", type=Path, required=True, metavar="DIR", help="FinanceBench's folder of PDFs")
    add("--context", type=int, default=4096, metavar="TOKENS", help="the model's; by default, 4096")
    return parser.parse_args()


def start_model(root: Path, context: int, stack: ExitStack) -> Ollama:
    ollama = Ollama(root)
    ollama.env["OLLAMA_CONTEXT_LENGTH"] = str(context)
    ollama.start()
    stack.callback(ollama.stop)
    # Unlike the tests, this has the cores to itself.
    settings = MODELFILE_SETTINGS.replace("PARAMETER num_thread 1\n", "")
    (root / "Modelfile").write_text(f"FROM {WEIGHTS}{settings}")
    create = [ollama.argv[0], "create", MODEL, "--quantize", "q8_0", "--file", root / "Modelfile"]
    run(create, ollama.env, TIMEOUT_SECONDS)
    return ollama


def through_attachd(user: ChatClient, pdf: Path) -> Iterator[str]:
    part = user.upload(pdf.name, pdf.read_bytes())["part"]
    for question in QUESTIONS[pdf.stem]:
        skey = user.new_conversation()
        rkey = user.send(skey, [part, question], {})["replyRkey"]
        events = list(user.stream(skey, rkey, TIMEOUT_SECONDS))
        assert events[-1]["status"] == "complete", events[-1]
        yield "".join(event["text"] for event in events if event["type"] == "delta")


def cut_to_fit(ollama: Ollama, context: int, pdf: Path, text: str) -> Iterator[str]:
    tokenizer = import_module("tokenizers").Tokenizer.from_file(str(WEIGHTS / "tokenizer.json"))
    start = tokenizer.decode(tokenizer.encode(text).ids[: context - REPLY_TOKENS - QUESTION_TOKENS])
    for question in QUESTIONS[pdf.stem]:
        body: Json = {"model": MODEL, "stream": False, "options": {"num_predict": REPLY_TOKENS}}
        body["messages"] = [{"role": "user", "content": f"{start}\n\n{question}"}]
        url = f"{ollama.url}/api/chat"
        answer = request("POST", url, json.dumps(body).encode(), timeout=TIMEOUT_SECONDS)
        assert answer.status == 200, answer.body
        yield answer.json()["message"]["content"]


def main() -> None:
    args = arguments()
    pdfs = [args.pdfs.resolve() / f"{name}.pdf" for name in QUESTIONS]
    if missing := [pdf.name for pdf in pdfs if not pdf.is_file()]:
        sys.exit(f"error: --pdfs has no {missing[0]}")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that servers and files go too
    right: Counter[str] = Counter()
    with ExitStack() as stack:
        root = Path(stack.enter_context(TemporaryDirectory()))
        ollama = start_model(root, args.context, stack)
        model = ollama.config(context_tokens=args.context, max_output_tokens=REPLY_TOKENS)
        server = Attachd(root, {"models": [model], "ingest": {"ocr": "off"}})
        server.start()
        stack.callback(server.stop)
        user = server.client()
        for pdf in pdfs:
            sides = {
                "attachd's": through_attachd(user, pdf),
                "The file, cut to fit": cut_to_fit(
                    ollama, args.context, pdf, server.cli("extract", pdf)
                ),
            }
            for side, replies in sides.items():
                for (question, answer), reply in zip(
                    QUESTIONS[pdf.stem].items(), replies, strict=True
                ):
                    is_right = bool(re.search(answer, reply))
                    right[side] += is_right
                    verdict = "right" if is_right else "wrong"
                    print(f"{side}: {verdict}: {question} {reply!r}", file=sys.stderr, flush=True)
    total = sum(map(len, QUESTIONS.values()))
    print(f"| Prompt, at {args.context:,} tokens | Right, of {total} |\n|---|---|")
    print("\n".join(f"| {side} | {count} |" for side, count in right.items()))


if __name__ == "__main__":
    main()
