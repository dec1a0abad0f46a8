"""Has one user load the server while another is timed, and prints a Markdown table."""

import argparse
import signal
import sys
import tempfile
import time
import traceback
from contextlib import ExitStack
from pathlib import Path

from .. import machine
from ..rig import CACHE, Rig
from ..rows import note
from .cases import CASES
from .measure import HEADER, measure


def multiples(text: str) -> list[int]:
    numbers = [int(number) for number in text.split(",")]
    if min(numbers) < 1:
        raise argparse.ArgumentTypeError("each must be at least 1")
    return numbers


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/run.sh --load", description=__doc__)
    add = parser.add_argument
    add("--only", default=",".join(CASES), metavar="NAME,...", help=", ".join(CASES))
    add("--times", type=multiples, default=[1, 10], metavar="N,...", help="sizes; by default, 1,10")
    add("--seconds", type=float, default=8, metavar="N", help="the longest that a load lasts")
    add("--scratch", type=Path, default=CACHE, metavar="DIR", help="where everything writes")
    args = parser.parse_args()
    args.only = args.only.split(",")
    if unknown := [name for name in args.only if name not in CASES]:
        parser.error(f"no case {unknown[0]}; there are {', '.join(CASES)}")
    return args


def main() -> None:
    """Exits 1 if a case could not be measured. A missed target is a result, not a failure."""
    args = arguments()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that servers and files go too
    print(machine.hardware(args.scratch), HEADER, sep="\n\n", flush=True)
    failed = False
    for name in args.only:
        for times in args.times:
            began = time.monotonic()
            try:
                with ExitStack() as stack:
                    root = tempfile.TemporaryDirectory(prefix="bench-run-", dir=args.scratch)
                    work = Path(stack.enter_context(root)).resolve()
                    rig = Rig(work, stack, papers=None, office=None, tables=None, repeats=None)
                    cells = measure(rig, CASES[name], times, args.seconds)
            except Exception:
                traceback.print_exc()
                cells, failed = ["could not be measured", *[""] * 7, "failed"], True
            print(f"| `{name}` | {' | '.join(cells)} |", flush=True)
            note(f"{name} took {time.monotonic() - began:.0f} s")
    sys.exit(failed)


if __name__ == "__main__":
    main()
