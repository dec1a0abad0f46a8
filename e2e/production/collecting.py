"""A collection of numbered logs, each of which one word finds."""

from collections.abc import Iterable
from pathlib import Path

from harness import Attachd, ChatClient, Json, wait_until

# Enough that their indexes are merged, and that a search must choose among them.
MANY = 40


def word(number: int) -> str:
    """All in letters, since a search takes digits for a word of their own."""
    return "Quay" + "".join("bcdfghjklm"[int(digit)] for digit in f"{number:03}")


def fact(number: int) -> str:
    return f"{word(number)} has a payroll of its own."


def name(number: int) -> str:
    return f"log{number}.txt"


def add_folder(server: Attachd, folder: Path, count: int = MANY) -> str:
    """Alice's new collection, as its path in the API. Its files are read and merged."""
    folder.mkdir()
    for number in range(count):
        (folder / name(number)).write_text(fact(number))
    made = server.cli("collection", "add", "Payroll", folder, "--user", "alice")
    return f"/api/collections/{made.strip()}"


def create(client: ChatClient) -> str:
    """An empty collection, as its path in the API."""
    return f"/api/collections/{client.call('POST', '/api/collections', {'name': 'Payroll'})['id']}"


def upload(client: ChatClient, path: str, number: int) -> Json:
    return client.call("POST", f"{path}/files", fact(number).encode(), {"X-Filename": name(number)})


def wait_until_read(client: ChatClient, path: str) -> Json:
    """Its counts, once no file waits."""
    wait_until(lambda: not client.call("GET", path)["counts"]["waiting"], path, timeout=180)
    return dict(client.call("GET", path)["counts"])


def found(client: ChatClient, path: str, number: int) -> list[str]:
    """The texts that a search for one log's word gives."""
    results = client.call("GET", f"{path}/search?q={word(number)}")["results"]
    return [result["text"] for result in results]


def assert_found(client: ChatClient, path: str, numbers: Iterable[int]) -> None:
    for number in numbers:
        assert found(client, path, number) == [fact(number)], number
