"""A deck of diagrams, drawn for the prompt, against LibreOffice's own conversion to PDF."""

import subprocess
from collections.abc import Iterator
from importlib import import_module
from io import BytesIO
from random import Random
from time import perf_counter

from harness import Json, clean_env

from .. import samples
from ..provider import Provider
from ..rig import Rig
from ..rows import Row, ms

SLIDES = 20
BARS = 6
INCH = 914_400


def run(rig: Rig) -> Iterator[Row]:
    provider = Provider(rig)
    # A model with tools is sent only the likeliest slides.
    provider.config["models"][0]["tools"] = False
    user = rig.attachd(provider.config).client()
    skey = ""
    files: list[Json] = []

    def turn() -> float:
        seconds = provider.turn(user, skey, *files)
        assert provider.request.count(b"data:image/") == SLIDES, "not every slide was drawn"
        return seconds

    def upload() -> float:
        return rig.connect(user).upload("plan.pptx", _deck()).seconds

    def first() -> float:
        nonlocal skey, files
        skey, files = user.new_conversation(), [user.upload("plan.pptx", _deck())["part"]]
        return turn()

    def alone() -> float:
        folder = rig.directory()
        (folder / "plan.pptx").write_bytes(_deck())
        argv = ["soffice", "--headless", "--convert-to", "pdf", "plan.pptx"]
        began = perf_counter()
        subprocess.run(argv, cwd=folder, env=clean_env(folder), capture_output=True, check=True)
        assert (folder / "plan.pdf").exists()
        return perf_counter() - began

    stored, drawn, converted = rig.medians(3, upload, first, alone)
    files = []
    (later,) = rig.medians(5, turn, warm=0)
    work = f"A deck of {SLIDES} diagrams"
    yield Row(f"{work}: upload to stored text", ms(stored))
    peer = f"LibreOffice, to PDF alone: {ms(converted)}"
    yield Row(f"{work}: first message to request, with every slide drawn", ms(drawn), peer)
    yield Row(f"{work}: a later message to request", ms(later))


def _deck() -> bytes:
    """A deck like no other, with a Gantt chart on each slide."""
    random, deck, out = Random(), import_module("pptx").Presentation(), BytesIO()
    arrow = import_module("pptx.enum.shapes").MSO_SHAPE.PENTAGON
    for _ in range(SLIDES):
        slide = deck.slides.add_slide(deck.slide_layouts[5])
        slide.shapes.title.text = samples.sentence(random, 4)
        for row in range(BARS):
            corner = (random.randrange(INCH, 6 * INCH), 2 * INCH + row * INCH * 3 // 4)
            bar = slide.shapes.add_shape(arrow, *corner, 3 * INCH, INCH // 2)
            bar.text = samples.sentence(random, 2)
    deck.save(out)
    return out.getvalue()
