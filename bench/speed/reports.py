"""Generated reports of 20 pages, whose words are as unevenly common as those of real text."""

from functools import cache
from pathlib import Path
from random import Random

from harness import make_pdf

PAGES, LINES, WORDS_A_LINE = 20, 44, 10
VOCABULARY = 50_000
COMMONEST = "the of and to in a is that for it as was with be by on not this are or at from"
SYLLABLES = [start + vowel for start in "bdfgklmnprstv" for vowel in "aeiou"]


@cache
def _urn() -> list[str]:
    """Each word as often as Zipf's law has it."""
    random = Random(0)
    made = ["".join(random.choices(SYLLABLES, k=random.randint(2, 4))) for _ in range(VOCABULARY)]
    ranked = enumerate([*COMMONEST.split(), *made], start=1)
    return [word for rank, word in ranked for _ in range(max(1, 2 * VOCABULARY // rank))]


def words(random: Random, count: int) -> str:
    return " ".join(random.choices(_urn(), k=count))


def name(number: int) -> str:
    return f"report{number:05}.pdf"


def place(number: int) -> str:
    """A word that only this report has."""
    return "Skerry" + "".join("bcdfghjklm"[int(digit)] for digit in f"{number:05}")


def question(number: int) -> str:
    """Only this report answers it. Every report has all its words but one."""
    return f"How many ships did the keeper of {place(number)} count?"


def fact(number: int) -> str:
    return f"The keeper of {place(number)} counted {number % 89 + 2} ships."


def pdf(number: int) -> bytes:
    random = Random(number)
    pages = [
        [words(random, WORDS_A_LINE).capitalize() + "." for _ in range(LINES)] for _ in range(PAGES)
    ]
    random.choice(pages)[LINES // 2] = fact(number)
    return make_pdf(*map("\n".join, pages))


def write(folder: Path, count: int) -> list[Path]:
    paths = [folder / name(number) for number in range(count)]
    for number, path in enumerate(paths):
        path.write_bytes(pdf(number))
    return paths
