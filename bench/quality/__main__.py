"""Scores attachd on a public data set. Each document's or question's result goes to stderr."""

import argparse
import os
import signal
import sys
from collections.abc import Iterable
from pathlib import Path

from . import evidence, structure, tables
from .datasets import dp_bench, financebench, icdar, mmlongbench
from .datasets.case import Case, Truth
from .subset import in_subset

QUESTIONS = {
    "filings": financebench.load,
    "reports": mmlongbench.load_text,
    "pictures": mmlongbench.load_pictures,
}
DEFAULT_CONTEXT = 8192


def directory(text: str) -> Path:
    if not Path(text).is_dir():
        raise argparse.ArgumentTypeError(f"{text} is not a directory")
    return Path(text).resolve()


def arguments() -> argparse.Namespace:
    shared = argparse.ArgumentParser(add_help=False)
    add = shared.add_argument
    add("--data", type=directory, required=True, metavar="DIR", help="the data set's clone")
    add("--subset", action="store_true", help="only the documents behind the docs' figures")

    parser = argparse.ArgumentParser(prog="bench/quality/run.sh", description=__doc__)
    measure = parser.add_subparsers(dest="measure", required=True).add_parser
    measure("tables", parents=[shared], help="neighbouring cells, on ICDAR 2013")
    measure("structure", parents=[shared], help="text, headings and tables, on DP-Bench")
    asking = measure("evidence", parents=[shared], help="whether evidence reaches the model")
    add = asking.add_argument
    add("--questions", choices=QUESTIONS, default="filings", help="by default, filings")
    add("--context", type=int, default=DEFAULT_CONTEXT, metavar="TOKENS", help="the model's")
    add("--config", type=Path, metavar="FILE", help="more of attachd's configuration, as JSON")
    return parser.parse_args()


def chosen(cases: Iterable[Case[Truth]], subset: str | None) -> list[Case[Truth]]:
    """The cases to score. A missing PDF is an error, since the score would not be comparable."""
    kept = [case for case in cases if subset is None or in_subset(subset, case.pdf)]
    if not kept:
        sys.exit("error: --data has none of this measure's documents; see docs/measures.md")
    for case in kept:
        with case.pdf.open("rb") as pdf:
            if pdf.readline().startswith(b"version https://git-lfs"):
                sys.exit(f"error: {case.pdf} is only a pointer; run `git lfs pull` in its clone")
    return kept


def measured(args: argparse.Namespace) -> str:
    if args.measure == "tables":
        return tables.run(chosen(icdar.load(args.data), "icdar" if args.subset else None))
    if args.measure == "structure":
        return structure.run(chosen(dp_bench.load(args.data), "dp-bench" if args.subset else None))
    subset = "financebench" if args.questions == "filings" else "mmlongbench"
    cases = chosen(QUESTIONS[args.questions](args.data), subset if args.subset else None)
    return evidence.run(cases, args.context, args.config)


def main() -> None:
    args = arguments()
    if not os.access(binary := os.environ.get("ATTACHD_BIN", ""), os.X_OK):
        sys.exit(f"error: no program at {binary!r}; set ATTACHD_BIN")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that servers and files go too
    try:
        print(measured(args))
    except FileNotFoundError as error:
        sys.exit(f"error: {error.filename} is missing; see docs/measures.md")


if __name__ == "__main__":
    main()
