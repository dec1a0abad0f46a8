"""What files in the history add to the time from a message to the provider's request."""

from collections.abc import Iterator

from .. import samples
from ..provider import Provider
from ..rig import Rig
from ..rows import Row, added_time, mb, ms, note

MOST = 0.025


def run(rig: Rig) -> Iterator[Row]:
    provider = Provider(rig)
    user = rig.attachd(provider.config).client()
    files = {"log.pdf": samples.pdf(100)} | {f"{n}.jpg": samples.photo() for n in range(5)}
    note(", ".join(f"{name}: {mb(len(data))}" for name, data in files.items()))
    parts = [user.upload(name, data)["part"] for name, data in files.items()]
    laden, bare = user.new_conversation(), user.new_conversation()
    provider.turn(user, bare)
    first = provider.turn(user, laden, *parts)
    size = len(provider.request)

    def with_files() -> float:
        seconds = provider.turn(user, laden)
        assert provider.request.count(b"data:image/") == 5, "photos were left out"
        assert provider.request.count(b"This is leaf") == 100, "pages were left out"
        return seconds

    own, other = rig.medians(15, with_files, lambda: provider.turn(user, bare))
    work = f"Message to a request of {mb(size)}, with a 100-page PDF and five photos in the history"
    yield added_time(work, own, other, MOST)
    yield Row("The message that first attaches them, once", ms(first))
