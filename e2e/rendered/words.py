"""Finds the words and numbers of a PDF that a Markdown text lacks."""

import re
import unicodedata

# Chinese, Japanese and Thai put no spaces between words, so each character counts as one.
UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
WORD = re.compile(rf"\d+(?:[.,]\d+)*|[{UNSPACED}]|[^\W\d_{UNSPACED}]+")
# What may stand inside a word in Markdown: `10^6`, `H_2O`, `un~~paid~~`, `2024[^1]`.
MARKUP = re.compile(r"\]\([^)\s]*\)|</?su[bp]>|[\^~*_\\\[\]{}()]")
MOST_LINES_OF_A_WORD = 12


def lacking(shown: str, text: str) -> list[str]:
    """Each word or number in `shown` that is nowhere in `text`, once, in order of appearance."""
    text = _fold(text)
    known = {*WORD.findall(text), *WORD.findall(MARKUP.sub("", text))}
    # A PDF holds right-to-left words as they are drawn.
    known |= {word[::-1] for word in known if unicodedata.bidirectional(word[0]) in ("R", "AL")}
    # A spreadsheet shows at most 15 significant digits.
    known |= {
        f"{float(word):.15g}"
        for word in known
        if re.fullmatch(r"\d+\.\d+", word) and len(word) > 16
    }
    lines = [line.strip() for line in _fold(shown).splitlines() if line.strip()]
    words = [WORD.findall(line) for line in lines]
    mended = _mended(lines, words, known)
    lost = [
        word
        for row, line in enumerate(words)
        for column, word in enumerate(line)
        if word not in known and (row, column) not in mended
    ]
    return list(dict.fromkeys(lost))


def _fold(text: str) -> str:
    """Without case, compatibility forms, or invisible characters such as the soft hyphen."""
    text = unicodedata.normalize("NFKC", text).casefold()
    # LibreOffice prints the Symbol font's mu as the private character that stores it.
    text = text.replace("\uf06d", "\N{GREEK SMALL LETTER MU}")
    return "".join(char for char in text if unicodedata.category(char) != "Cf")


def _mended(lines: list[str], words: list[list[str]], known: set[str]) -> set[tuple[int, int]]:
    """The places of the pieces that make a known word when joined across the ends of lines."""
    places: set[tuple[int, int]] = set()
    for first, line in enumerate(words):
        if not line:
            continue
        joined = lines[first][lines[first].rindex(line[-1]) :]
        pieces = [(first, len(line) - 1)]
        for row in range(first + 1, min(first + MOST_LINES_OF_A_WORD, len(lines))):
            joined = joined.removesuffix("-") + lines[row]
            pieces.append((row, 0))
            whole = WORD.findall(joined)[0]
            if len(whole) <= len(joined) - len(lines[row]):
                break
            if whole in known:
                places.update(pieces)
    return places
