"""A zip with ten times the files."""

import io
from collections.abc import Iterator
from functools import partial
from uuid import uuid4
from zipfile import ZIP_DEFLATED, ZipFile

from ..rig import Rig
from ..rows import Row, time_growth

MEMBERS = (1000, 10_000)
LINES = 10


def run(rig: Rig) -> Iterator[Row]:
    user = rig.attachd().client()

    def upload(count: int) -> float:
        data, unpacked = _logs(count)
        answer = rig.connect(user).upload("logs.zip", data)
        assert answer.json()["part"]["extracted"]["text"]["size"] > unpacked
        return answer.seconds

    work = f"A zip of {MEMBERS[1]:,} small files: upload to stored text"
    yield time_growth(work, rig.medians(5, *(partial(upload, count) for count in MEMBERS)))


def _logs(count: int) -> tuple[bytes, int]:
    """A zip whose bytes are new each time, and its size unpacked."""
    buffer = io.BytesIO()
    unpacked = 0
    with ZipFile(buffer, "w", ZIP_DEFLATED) as archive:
        for index in range(count):
            job = uuid4()
            log = "".join(f"INFO job {job} finished step {step}\n" for step in range(LINES))
            archive.writestr(f"host-{index // 100}/job-{index}.log", log)
            unpacked += len(log)
    return buffer.getvalue(), unpacked
