"""Pictures in other libraries' files reach the model, or their text by a real tesseract."""

import base64
import io
from email.message import EmailMessage

import docx
import openpyxl
import pptx
import pytest
from odf import draw, opendocument
from odf import text as odf_text
from openpyxl.drawing.image import Image as SheetImage
from PIL import Image, ImageDraw, ImageFont

from harness import make_png

WORDS = "The boiler pressure is 47 bar"
SIZE = (900, 300)


def saved(write):
    buffer = io.BytesIO()
    write(buffer)
    return buffer.getvalue()


def screenshot():
    picture = Image.new("RGB", SIZE, "white")
    ImageDraw.Draw(picture).text((40, 120), WORDS, fill="black", font=ImageFont.load_default(48))
    return saved(lambda file: picture.save(file, "PNG"))


def word():
    document = docx.Document()
    document.add_paragraph("Before")
    for picture in (screenshot(), make_png(16, 16), screenshot()):
        document.add_picture(io.BytesIO(picture))
    return saved(document.save)


def slides():
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[5])
    slide.shapes.title.text = "Before"
    slide.shapes.add_picture(io.BytesIO(screenshot()), 0, 2_000_000)
    return saved(deck.save)


def workbook():
    book = openpyxl.Workbook()
    book.active["A1"] = "Before"
    book.active.add_image(SheetImage(io.BytesIO(screenshot())), "B3")
    return saved(book.save)


def open_text():
    document = opendocument.OpenDocumentText()
    paragraph = odf_text.P(text="Before")
    frame = draw.Frame(width="9cm", height="3cm", anchortype="as-char")
    href = document.addPicture("Pictures/a.png", "image/png", screenshot())
    frame.addElement(draw.Image(href=href))
    paragraph.addElement(frame)
    document.text.addElement(paragraph)
    return saved(document.write)


def mail():
    message = EmailMessage()
    message["From"], message["To"], message["Subject"] = "a@example.org", "b@example.org", "Boiler"
    message.set_content('<p>Before</p><img src="cid:gauge">', subtype="html")
    message.add_related(screenshot(), "image", "png", cid="<gauge>")
    return message.as_bytes()


FILES = {"a.docx": word, "a.pptx": slides, "a.xlsx": workbook, "a.odt": open_text, "a.eml": mail}


def sizes_sent(model):
    messages = model.requests[-1]["messages"]
    parts = [part for it in messages if isinstance(it["content"], list) for part in it["content"]]
    urls = [part["image_url"]["url"] for part in parts if part["type"] == "image_url"]
    return [Image.open(io.BytesIO(base64.b64decode(url.split(",")[1]))).size for url in urls]


def notices(turn):
    return [notice["code"] for notice in turn.of_type("notice")]


@pytest.fixture
def blind(start_attachd, model):
    return start_attachd({"models": [model.config(vision=False)]})


@pytest.mark.parametrize("name", FILES)
def test_a_picture_goes_once_and_the_text_marks_its_place(chat, model, name):
    turn = chat.ask(chat.upload(name, FILES[name]())["part"], "What is the pressure?")
    assert (notices(turn), sizes_sent(model)) == ([], [SIZE])
    assert "[Picture 1]" in model.prompt().split("Before")[1]


def test_a_model_without_vision_gets_the_text_of_a_picture_in_a_file(blind, model):
    chat = blind.client()
    turn = chat.ask(chat.upload("a.docx", word())["part"], "What is the pressure?")
    assert (notices(turn), sizes_sent(model)) == (["pictures_left_out"], [])
    assert WORDS in model.prompt()


def test_a_new_image_fails_such_a_model_unless_it_is_uploaded_as_text(blind, model):
    chat = blind.client()
    skey = chat.new_conversation()
    assert chat.ask(chat.upload("a.png", screenshot())["part"], skey=skey).status == "error"
    assert not model.requests
    assert notices(chat.ask("And now?", skey=skey)) == ["image_as_text"]
    assert WORDS in model.prompt()

    part = chat.call("POST", "/api/attachments?as=text", screenshot())["part"]
    assert part["extracted"]["method"] == "ocr"
    assert chat.ask(part, "What is the pressure?").status == "complete"
    assert WORDS in model.prompt()
    assert chat.request("POST", "/api/attachments?as=text", make_png()).status == 422


def test_on_the_openai_door_the_text_stands_in_if_there_is_any(blind, model):
    chat = blind.client()

    def complete(image):
        url = "data:image/png;base64," + base64.b64encode(image).decode()
        content = [{"type": "image_url", "image_url": {"url": url}}]
        body = {"model": "scripted", "messages": [{"role": "user", "content": content}]}
        return chat.request("POST", "/v1/chat/completions", body)

    answer = complete(screenshot()).json()
    assert [notice["code"] for notice in answer["attachd"]["notices"]] == ["image_as_text"]
    assert WORDS in model.prompt()
    assert complete(make_png()).status == 400


def test_extract_prints_an_images_text(server, tmp_path):
    (tmp_path / "a.png").write_bytes(screenshot())
    assert server.cli("extract", tmp_path / "a.png").strip() == WORDS
