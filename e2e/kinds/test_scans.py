"""TIFF as scanners and faxes write it, with a real tesseract."""

import io

import pytest
from PIL import ExifTags, Image

from kinds.trying import PAGES, pictures_sent, read, saved, send, sheet


@pytest.mark.parametrize(
    ("mode", "compression"),
    [("L", "tiff_lzw"), ("1", "group4")],
)
def test_each_page_of_a_tiff_is_read_and_shown(chat, model, mode, compression):
    first, *rest = (sheet(words, mode) for words in PAGES)
    data = saved(first.save, "TIFF", save_all=True, append_images=rest, compression=compression)

    pages = read(chat, "fax.tiff", data).split("\f")
    assert [page.strip().splitlines()[-1] for page in pages] == PAGES
    send(chat, "fax.tiff", data)
    shown = [Image.open(io.BytesIO(it)).convert("L") for it in pictures_sent(model)]
    assert [page.size for page in shown] == [first.size] * len(PAGES)
    assert all(page.getpixel((5, 5)) > 240 for page in shown)


@pytest.mark.parametrize(
    ("mode", "options"),
    [
        ("RGB", {"compression": "jpeg"}),
        ("1", {"compression": "group3"}),
        ("1", {"compression": "group4", "tiffinfo": {ExifTags.Base.FillOrder: 2}}),
    ],
    ids=["jpeg", "group3", "group4-low-bit-first"],
)
def test_a_tiff_is_read_as_scanners_and_faxes_pack_it(chat, mode, options):
    assert PAGES[0] in read(chat, "fax.tiff", saved(sheet(PAGES[0], mode).save, "TIFF", **options))


@pytest.mark.parametrize(("mode", "compression"), [("YCbCr", "jpeg"), ("P", "tiff_lzw")])
def test_a_tiff_that_is_not_read_is_not_called_damaged(chat, mode, compression):
    data = saved(sheet(PAGES[0], mode).save, "TIFF", compression=compression)
    with pytest.raises(Exception, match="Save it as PNG or PDF"):
        chat.upload("scan.tiff", data)
