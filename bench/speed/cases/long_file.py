"""What a very long file adds to a turn, once it has its index."""

from collections.abc import Iterator
from random import Random

from .. import samples
from ..provider import Provider
from ..rig import Rig
from ..rows import Row, added_time, mb, ms

MOST = 0.05
SIZE = 49_900_000


def run(rig: Rig) -> Iterator[Row]:
    provider, random = Provider(rig), Random(0)
    user = rig.attachd(provider.config).client()
    lines = (f"log {number} {samples.sentence(random)}\n" for number in range(SIZE // 60))
    text = "".join(lines).encode()[:SIZE]
    laden, bare = user.new_conversation(), user.new_conversation()
    first = provider.turn(user, laden, user.upload("log.txt", text)["part"])

    def with_file() -> float:
        seconds = provider.turn(user, laden)
        assert b"Excerpts of log.txt" in provider.request, "no passages were sent"
        return seconds

    own, other = rig.medians(15, with_file, lambda: provider.turn(user, bare))
    work = f"Message to request, with {mb(len(text))} of text in the history"
    yield added_time(work, own, other, MOST)
    yield Row("The message that first attaches it, which builds its index", ms(first))
