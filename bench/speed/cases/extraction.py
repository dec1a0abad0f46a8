"""From an upload to stored text, against a library's extraction alone."""

from collections.abc import Iterator
from itertools import count
from pathlib import Path
from statistics import median

from .. import peers, samples
from ..rig import Rig, extractions
from ..rows import Row, ms, note, race


def pymupdf(rig: Rig) -> Iterator[Row]:
    yield compare(rig, "text PDFs", samples.papers(rig), "PyMuPDF", repeats=5, least=2)


def tables(rig: Rig) -> Iterator[Row]:
    yield compare(rig, "PDFs with tables", samples.tables(rig), "pymupdf4llm", repeats=1, least=100)


def unpdf(rig: Rig) -> Iterator[Row]:
    yield compare(rig, "text PDFs", samples.papers(rig), "unpdf", repeats=3, least=6)


def office(rig: Rig) -> Iterator[Row]:
    yield compare(rig, "Office files", samples.office(rig), "markitdown", repeats=5, least=10)


def compare(rig: Rig, what: str, paths: list[Path], peer: str, repeats: int, least: float) -> Row:
    server, extract, users = rig.attachd(), peers.extractor(rig, peer), count()
    characters = {path: extract(path)[1] for path in paths}  # which also warms the peer
    if unread := [path.name for path in paths if not characters[path]]:
        note(f"left out, since {peer} finds no text: {', '.join(unread)}")
    files = {path: path.read_bytes() for path in paths if characters[path]}
    times: dict[Path, tuple[list[float], list[float]]] = {path: ([], []) for path in files}
    stored: dict[Path, int] = {}

    def ours() -> float:
        # Users share nothing, so to a new one every file is new. The count below proves it.
        connection = rig.connect(server.client(f"user{next(users)}"))
        connection.upload("first.jpg", samples.opaque(10_000))  # makes the user's directory
        before = extractions(server)
        for path, data in files.items():
            answer = connection.upload(path.name, data)
            stored[path] = answer.json()["part"]["extracted"]["text"]["size"]
            times[path][0].append(answer.seconds)
        assert extractions(server) - before == len(files), "not every file was extracted"
        return sum(each[0][-1] for each in times.values())

    def theirs() -> float:
        for path in files:
            times[path][1].append(extract(path)[0])
        return sum(each[1][-1] for each in times.values())

    ours()
    own, other = rig.medians(repeats, ours, theirs, warm=0)
    for path, (mine, its) in times.items():
        ours_made = f"{ms(median(mine[1:]))}, {stored[path]:,} bytes"
        note(f"{path.name}: {ours_made}; {peer} {ms(median(its))}, {characters[path]:,} characters")
    return race(f"{len(files)} {what}, upload to stored text", own, peer, other, least)
