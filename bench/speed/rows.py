"""The rows of the table."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass

HEADER = (
    "| Case | Work | attachd | Compared with | Ratio | Target | Result |\n"
    "|---|---|---|---|---|---|---|"
)
TIMES = "\N{MULTIPLICATION SIGN}"
# For ten times the work.
MOST_GROWTH = 12


@dataclass(frozen=True)
class Row:
    """A row with no `target` is there to explain the others."""

    work: str
    ours: str
    theirs: str = ""
    ratio: str = ""
    target: str = ""
    met: bool = False

    def markdown(self, case: str) -> str:
        result = self.target and ("met" if self.met else "**missed**")
        cells = [f"`{case}`", self.work, self.ours, self.theirs, self.ratio, self.target, result]
        return f"| {' | '.join(cells)} |"


def note(text: str) -> None:
    print(f"  {text}", file=sys.stderr, flush=True)


def ms(seconds: float) -> str:
    return f"{seconds * 1000:,.{1 if abs(seconds) < 0.1 else 0}f} ms"


def mb(size: float) -> str:
    return f"{size / 1e6:,.1f} MB"


def speed(work: str, ours: str, theirs: str, ratio: float, least: float) -> Row:
    return Row(work, ours, theirs, f"{ratio:.2f}{TIMES}", f"≥ {least:g}{TIMES}", ratio >= least)


def race(work: str, ours: float, peer: str, theirs: float, least: float) -> Row:
    """Two times, in seconds. attachd must be `least` times as fast."""
    return speed(work, ms(ours), f"{peer}: {ms(theirs)}", theirs / ours, least)


def at_most(work: str, seconds: float, most: float, remark: str) -> Row:
    return Row(work, f"{ms(seconds)} ({remark})", target=f"≤ {ms(most)}", met=seconds <= most)


def added_time(work: str, laden: float, bare: float, most: float) -> Row:
    """A turn's seconds with files and without. The files may add `most`."""
    added = laden - bare
    target = f"≤ {most * 1000:g} ms more"
    return Row(work, ms(laden), f"no files: {ms(bare)}", f"{ms(added)} more", target, added <= most)


def time_growth(work: str, seconds: Sequence[float]) -> Row:
    """The times of the usual size and of ten times that."""
    return _growth(work, seconds[1] / seconds[0], ms(seconds[0]), ms(seconds[1]))


def memory_growth(work: str, sizes: Sequence[float]) -> Row:
    return _growth(work, sizes[1] / sizes[0], mb(sizes[0]), mb(sizes[1]))


def _growth(work: str, ratio: float, usual: str, tenfold: str) -> Row:
    shown, target = f"{ratio:.2f}{TIMES}", f"≤ {MOST_GROWTH}{TIMES}"
    return Row(work, tenfold, f"a tenth of the size: {usual}", shown, target, ratio <= MOST_GROWTH)
