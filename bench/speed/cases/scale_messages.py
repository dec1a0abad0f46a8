"""A chat with ten times the messages."""

from collections.abc import Iterator
from functools import partial
from random import Random

from harness import ChatClient, text_part

from .. import resident, samples
from ..provider import Provider
from ..rig import Rig
from ..rows import Row, memory_growth, time_growth

MESSAGES = (200, 2000)


def run(rig: Rig) -> Iterator[Row]:
    provider, random = Provider(rig), Random(0)
    servers = [rig.attachd(provider.config) for _ in MESSAGES]
    users = [server.client() for server in servers]
    chats: dict[ChatClient, str] = {}

    def fill(user: ChatClient, count: int) -> float:
        chats[user] = user.new_conversation()
        connection, path = rig.connect(user), f"/api/conversations/{chats[user]}/messages"
        texts = (f"Entry {n}: {samples.sentence(random, 25)}" for n in range(count))
        return sum(connection.post(path, {"parts": [text_part(text)]}).seconds for text in texts)

    def read(user: ChatClient, count: int) -> float:
        answer = rig.connect(user).request("GET", f"/api/conversations/{chats[user]}")
        assert len(answer.json()["messages"]) == count
        return answer.seconds

    def turn(user: ChatClient, count: int) -> float:
        seconds = provider.turn(user, chats[user])
        assert provider.request.count(b"Entry ") == count, "messages were left out"
        return seconds

    work = f"A chat of {MESSAGES[1]:,} messages"
    steps = [("adding them all", fill, 3), ("reading it", read, 9), ("message to request", turn, 9)]
    for name, step, repeats in steps:
        sides = [partial(step, *pair) for pair in zip(users, MESSAGES, strict=True)]
        yield time_growth(f"{work}: {name}", rig.medians(repeats, *sides, warm=0))
    peaks = [resident.own(server.pid, "VmHWM") for server in servers]
    yield memory_growth(f"{work}: the server's peak", peaks)
