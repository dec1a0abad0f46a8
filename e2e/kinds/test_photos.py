"""HEIC and AVIF, with a real libheif."""

import io

import pillow_heif
import pytest
from PIL import ExifTags, Image

from kinds.trying import NO_PROGRAMS, pictures_sent, refusal, saved, send, zipped

pillow_heif.register_heif_opener()

PHOTOS = {"photo.heic": "HEIF", "photo.avif": "AVIF"}
CAMERA = "Harbourcam"
# How a camera stores an upright scene, for each EXIF orientation.
STORED = {
    3: Image.Transpose.ROTATE_180,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
}


def photo(name, orientation=6):
    """Upright, it is tall and white, with red at the top left."""
    scene = Image.new("RGB", (240, 320), "white")
    scene.paste("red", (0, 0, 120, 160))
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    exif[ExifTags.Base.Make] = CAMERA
    exif[ExifTags.IFD.GPSInfo] = {ExifTags.GPS.GPSLatitude: (51.0, 30.0, 12.0)}
    data = saved(scene.transpose(STORED[orientation]).save, PHOTOS[name], exif=exif.tobytes())
    assert Image.open(io.BytesIO(data)).getexif().get_ifd(ExifTags.IFD.GPSInfo)
    return data


def assert_is_upright_and_bare(data):
    copy = Image.open(io.BytesIO(data))
    assert copy.format in {"JPEG", "PNG"}
    assert copy.size == (240, 320)
    assert copy.convert("RGB").getpixel((60, 80)) == pytest.approx((255, 0, 0), abs=30)
    assert not copy.getexif()
    assert CAMERA.encode() not in data


@pytest.mark.parametrize("orientation", STORED)
@pytest.mark.parametrize("name", PHOTOS)
def test_a_photo_reaches_the_model_upright_and_without_metadata(chat, model, name, orientation):
    send(chat, name, photo(name, orientation))
    (copy,) = pictures_sent(model)
    assert_is_upright_and_bare(copy)


@pytest.mark.parametrize("name", PHOTOS)
def test_so_does_a_photo_in_a_zip(chat, model, name):
    send(chat, "photos.zip", zipped({name: photo(name)}))
    (copy,) = pictures_sent(model)
    assert_is_upright_and_bare(copy)


@pytest.mark.parametrize("name", PHOTOS)
def test_black_on_a_transparent_ground_stays_visible(chat, model, name):
    cutout = Image.new("RGBA", (240, 320), (0, 0, 0, 0))
    cutout.paste("black", (0, 0, 120, 160))
    send(chat, name, saved(cutout.save, PHOTOS[name]))
    copy = Image.open(io.BytesIO(pictures_sent(model)[0])).convert("L")
    assert [copy.getpixel((60, 80)), copy.getpixel((180, 240))] == pytest.approx([0, 255], abs=30)


@pytest.mark.parametrize("name", PHOTOS)
def test_a_photo_that_is_cut_off_is_refused(chat, name):
    assert "cut off" in refusal(chat, name, photo(name)[:-40])


def test_without_libheif_the_refusal_and_doctor_name_its_package(start_attachd, model):
    server = start_attachd({"models": [model.config()]}, NO_PROGRAMS)
    chat = server.client()
    for name in PHOTOS:
        assert "libheif-examples" in refusal(chat, name, photo(name), 415)
    assert "libheif-examples" in server.cli("doctor")


def test_of_several_pictures_the_primary_is_sent_and_the_rest_are_named(chat, model):
    red, blue = (Image.new("RGB", (64, 64), colour) for colour in ["red", "blue"])
    data = saved(red.save, "HEIF", save_all=True, append_images=[blue], primary_index=1)
    upload = chat.upload("burst.heic", data)
    assert upload["omissions"] == ["the file holds 2 pictures, and only its main one is shown"]
    turn = chat.ask(upload["part"], "What is it?")
    copy = Image.open(io.BytesIO(pictures_sent(model)[0])).convert("RGB")
    assert copy.getpixel((30, 30)) == pytest.approx((0, 0, 255), abs=30)
    assert "only its main one" in turn.of_type("notice")[0]["message"]
