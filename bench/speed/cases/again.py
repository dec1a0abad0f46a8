"""The same files again, from the same user."""

from collections.abc import Iterator
from statistics import median

from .. import samples
from ..rig import Rig, extractions
from ..rows import TIMES, Row, ms


def run(rig: Rig) -> Iterator[Row]:
    server = rig.attachd()
    files = {path.name: path.read_bytes() for path in samples.papers(rig)}
    seconds: tuple[list[float], list[float]] = ([], [])
    counts = [0, 0]
    for number in range(rig.repeats or 5):
        connection = rig.connect(server.client(f"user{number}"))
        for sight in (0, 1):
            before = extractions(server)
            answers = [connection.upload(name, data) for name, data in files.items()]
            seconds[sight].append(sum(answer.seconds for answer in answers))
            counts[sight] += extractions(server) - before
    assert counts[0] == len(files) * len(seconds[0]), "the count misses first extractions"
    first, second = map(median, seconds)
    yield Row(
        f"The {len(files)} PDFs again",
        f"{ms(second)}, {counts[1]} extractions",
        f"their first uploads: {ms(first)}, {counts[0]} extractions",
        f"{first / second:.2f}{TIMES}",
        "no extraction",
        counts[1] == 0,
    )
