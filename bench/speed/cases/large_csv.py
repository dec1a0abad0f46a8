"""A CSV that goes to the model as a description, against one of a tenth the size."""

from collections.abc import Iterator

from ..provider import Provider
from ..resident import Peaks
from ..rig import Rig
from ..rows import Row, mb, memory_growth, ms, note, time_growth

ROWS = (100_000, 1_000_000)
STREAMED_BYTES = 500_000_000
FORM_START = (
    b'--edge\r\nContent-Disposition: form-data; name="purpose"\r\n\r\nuser_data\r\n'
    b'--edge\r\nContent-Disposition: form-data; name="file"; filename="orders.csv"\r\n\r\n'
)


def run(rig: Rig) -> Iterator[Row]:
    uploads, turns, peaks = [], [], []
    for rows in ROWS:
        provider, data = Provider(rig), _table(rows)
        server = rig.attachd(provider.config)
        user = server.client()
        with Peaks(server.pid) as peak:
            answer = rig.connect(user).upload("orders.csv", data)
            turns.append(provider.turn(user, user.new_conversation(), answer.json()["part"]))
        assert f"A table of {rows} rows".encode() in provider.request, "it was not described"
        note(f"{rows:,} rows: {mb(len(data))}, a request of {len(provider.request):,} bytes")
        uploads.append(answer.seconds)
        peaks.append(peak)
    work = f"A CSV of {ROWS[1]:,} rows"
    yield time_growth(f"{work}: upload to stored text", uploads)
    yield time_growth(f"{work}: first message to request", turns)
    yield memory_growth(f"{work}: the server's peak", [peak.server for peak in peaks])
    yield memory_growth(f"{work}: the workers' peak", [peak.workers for peak in peaks])
    yield _streamed(rig)


def _table(rows: int) -> bytes:
    lines = (
        f"{n},2024-{n % 12 + 1:02}-{n % 28 + 1:02},Town {n % 50},{n % 977},{n / 8}\n"
        for n in range(rows)
    )
    return ("Order,Day,Town,Units,Amount\n" + "".join(lines)).encode()


def _streamed(rig: Rig) -> Row:
    """It is too large for a chat's upload, and to keep as text."""
    provider = Provider(rig)
    server = rig.attachd(provider.config)
    connection = rig.connect(server.client())
    header, _, rows = _table(ROWS[0]).partition(b"\n")
    copies = STREAMED_BYTES // len(rows) + 1
    form = b"".join([FORM_START, header, b"\n", *[rows] * copies, b"\r\n--edge--\r\n"])
    with Peaks(server.pid) as peak:
        kind = {"Content-Type": "multipart/form-data; boundary=edge"}
        stored = connection.request("POST", "/v1/files", form, kind)
        file = {"type": "file", "file": {"file_id": stored.json()["id"]}}
        message = {"role": "user", "content": [file, {"type": "text", "text": "How many?"}]}
        asked = connection.post("/v1/chat/completions", {"model": "m", "messages": [message]})
    assert f"A table of {copies * ROWS[0]} rows".encode() in provider.request, "not described"
    peaks = f"a peak of {mb(peak.server)} (workers: {mb(peak.workers)})"
    return Row(
        f"A CSV of {mb(len(form))}: upload to reply",
        f"{ms(stored.seconds + asked.seconds)}, {peaks}",
    )
