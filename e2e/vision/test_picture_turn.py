"""An uploaded picture reaches a real vision model, which `.ci/vision.sh` installs."""

import io
import os
import re
import time

import pytest
from PIL import Image, ImageDraw, ImageFont

from harness import make_drawn_pdf
from harness.hub import serve_transformers

QUESTION = "What number is written in this image?"


@pytest.fixture(scope="module")
def vision_model(tmp_path_factory):
    """An entry for the configuration's `models`, served by a running `transformers serve`."""
    root = tmp_path_factory.mktemp("transformers")
    service, url = serve_transformers(root, os.environ["E2E_VISION_HUB"])
    yield {
        "id": "smolvlm",
        "provider": "openai",
        "model": os.environ["E2E_VISION_MODEL"],
        "base_url": f"{url}/v1",
        "vision": True,
        "tools": False,
        "context_tokens": 8192,
        "max_output_tokens": 20,
    }
    service.stop()
    print(service.log())  # pytest shows it if the test failed


def picture_of(number):
    picture = Image.new("RGB", (512, 256), "white")
    font = ImageFont.load_default(size=140)
    ImageDraw.Draw(picture).text((256, 128), number, fill="black", font=font, anchor="mm")
    png = io.BytesIO()
    picture.save(png, "PNG")
    return png.getvalue()


def test_a_real_model_reads_the_number_in_a_picture(vision_model, start_attachd):
    chat = start_attachd({"models": [vision_model]}).client()
    part = chat.upload("picture.png", picture_of("4729"), "image/png")["part"]

    started = time.monotonic()
    turn = chat.ask(part, QUESTION)
    print(f"{turn.text!r} in {time.monotonic() - started:.1f} s")

    assert turn.status == "complete", turn.events[-1]
    assert turn.record["status"] == "complete"
    assert re.findall(r"\d+", turn.text) == ["4729"]


def chart_of(number):
    """A page with a bar chart, whose one figure is drawn as shapes and is not in the text."""
    mask = Image.new("1", (200, 70))
    ImageDraw.Draw(mask).text((100, 35), number, 1, ImageFont.load_default(size=64), anchor="mm")
    dots = [(x, y) for x in range(200) for y in range(70) if mask.getpixel((x, y))]
    figure = "".join(f"{106 + 2 * x} {640 - 2 * y} 2 2 re " for x, y in dots)
    bars = "0.2 0.4 0.8 rg 90 100 90 120 re f 260 100 90 380 re f 430 100 90 200 re f"
    title = "BT /F1 18 Tf 72 720 Td (Figure 1. Tonnes shipped) Tj ET"
    return make_drawn_pdf(f"{title} {figure} f {bars}".encode())


def test_a_real_model_reads_a_number_that_is_only_in_a_pdfs_chart(vision_model, start_attachd):
    chat = start_attachd({"models": [vision_model], "ingest": {"ocr": "off"}}).client()
    part = chat.upload("shipping.pdf", chart_of("8163"))["part"]
    assert part["extracted"]["text"]["size"] < 35, "the text has more than the title"

    turn = chat.ask(part, "What large number is written above the tallest bar?")
    print(repr(turn.text))
    assert "8163" in re.findall(r"\d+", turn.text)
