"""Precision, recall and F1, each from 0 to 1."""

from dataclasses import dataclass
from statistics import harmonic_mean


@dataclass(frozen=True)
class Tally:
    correct: int
    expected: int
    found: int

    @property
    def precision(self) -> float:
        return self.correct / self.found if self.found else 0.0

    @property
    def recall(self) -> float:
        return self.correct / self.expected if self.expected else 0.0

    @property
    def f1(self) -> float | None:
        """None if there was nothing to find, and nothing was invented."""
        if not self.expected and not self.found:
            return None
        return harmonic_mean([self.precision, self.recall])


def percent(score: float | None) -> str:
    return "-" if score is None else f"{100 * score:.1f}"
