"""Photos, faxes, data files, archives and recordings that other programs wrote, as a model gets
them. libheif, tesseract and ffmpeg are real, and the transcription service is a stand-in."""

import array
import base64
import io
import json
import sqlite3
import subprocess
import threading
import zipfile
from contextlib import closing
from datetime import UTC, date, datetime
from decimal import Decimal
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, HTTPServer

import pillow_heif
import pyarrow
import pyarrow.parquet
import pypdf
import pytest
from PIL import ExifTags, Image, ImageDraw, ImageFont

from harness import ApiError, make_pdf

pillow_heif.register_heif_opener()

PAGES = [
    "The ferry leaves the harbour every morning at seven.",
    "The orchard gave twelve baskets of pears this autumn.",
    "Dogs must stay with their owners throughout the journey.",
]
NO_PROGRAMS = {"PATH": "/nonexistent"}


def saved(write, *args, **options):
    buffer = io.BytesIO()
    write(buffer, *args, **options)
    return buffer.getvalue()


def send(chat, name, data):
    turn = chat.ask(chat.upload(name, data)["part"], "What is this?")
    assert turn.status == "complete", turn.events


def read(chat, name, data):
    """Uploads a file, and returns the text that was stored for it."""
    part = chat.upload(name, data)["part"]
    skey = chat.new_conversation()
    chat.send(skey, [part])
    link = part["extracted"]["text"]["ref"]["$link"]
    response = chat.request("GET", f"/api/conversations/{skey}/blobs/{link}")
    assert response.status == 200, response.body
    return response.body.decode()


def refusal(chat, name, data, status=422):
    with pytest.raises(ApiError) as caught:
        chat.upload(name, data)
    assert caught.value.response.status == status
    return caught.value.response.json()["message"]


def pictures_sent(model):
    messages = model.requests[-1]["messages"]
    parts = [part for it in messages if isinstance(it["content"], list) for part in it["content"]]
    urls = [part["image_url"]["url"] for part in parts if part["type"] == "image_url"]
    return [base64.b64decode(url.split(",")[1]) for url in urls]


# Photos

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


# Scans


def sheet(words, mode="L"):
    page = Image.new("L", (1400, 500), "white")
    ImageDraw.Draw(page).text((100, 200), words, font=ImageFont.load_default(40))
    return page.convert(mode, dither=Image.Dither.NONE)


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


# Data


def parquet(columns, **options):
    table = pyarrow.table(columns)
    return saved(lambda file: pyarrow.parquet.write_table(table, file, **options))


def only_cell(chat, value, kind):
    text = read(chat, "one.parquet", parquet({"value": pyarrow.array([value], kind)}))
    return text.strip().splitlines()[-1].strip("| ")


@pytest.mark.parametrize("compression", ["snappy", "zstd"])
def test_parquet_gives_its_columns_count_and_first_rows(chat, compression):
    columns = {
        "id": range(500),
        "port": ["Tromsø", None] * 250,
        "due": [date(2024, 3, 1)] * 500,
        "cost": pyarrow.array([Decimal("-0.05")] * 500, pyarrow.decimal128(9, 2)),
    }
    text = read(chat, "orders.parquet", parquet(columns, compression=compression, row_group_size=8))
    assert {
        "Rows: 500. Columns: 4.",
        "| port | string |",
        "| cost | decimal(9, 2) |",
        "| 0 | Tromsø | 2024-03-01 | -0.05 |",
        "| 19 |  | 2024-03-01 | -0.05 |",
    } <= set(text.splitlines()), text
    assert "| 20 |" not in text
    assert "Code can read the rest" in text


@pytest.mark.parametrize("zone", [None, UTC], ids=["local", "utc"])
@pytest.mark.parametrize("unit", ["ms", "us", "ns"])
def test_a_parquet_timestamp_has_a_zone_only_if_it_was_given_one(chat, unit, zone):
    moment = datetime(2024, 3, 1, 9, 30, 15, 250_000, zone)
    cell = only_cell(chat, moment, pyarrow.timestamp(unit, zone))
    assert datetime.fromisoformat(cell.replace(" +", "+").replace(" UTC", "Z")) == moment


def test_parquet_gives_nested_values(chat):
    columns = {
        "tags": [["rope", "tar"]],
        "ship": [{"name": "Fram", "crew": [12, 16]}],
        "stock": pyarrow.array([[("nails", 40)]], pyarrow.map_(pyarrow.string(), pyarrow.int32())),
    }
    text = read(chat, "ships.parquet", parquet(columns))
    for fact in ["| tags | list", "| ship | struct", '["rope", "tar"]', "Fram", "[12, 16]", "40"]:
        assert fact in text


def test_a_timestamp_within_a_parquet_struct_is_a_time(chat):
    kind = pyarrow.struct({"sailed": pyarrow.timestamp("ns")})
    assert "2024-03-01" in only_cell(chat, {"sailed": datetime(2024, 3, 1, 9, 30)}, kind)


def test_a_database_in_wal_mode_gives_its_tables_and_does_not_run_its_view(chat, tmp_path):
    path = tmp_path / "stores.db"
    with closing(sqlite3.connect(path)) as database:
        database.executescript("""
            PRAGMA journal_mode = WAL;
            CREATE TABLE "odd ""name""; --" ("select" INTEGER, "größe | cm" REAL, photo BLOB);
            INSERT INTO "odd ""name""; --" VALUES (7, 2.5, x'000102');
            CREATE TABLE "order" (item TEXT PRIMARY KEY) WITHOUT ROWID;
            INSERT INTO "order" VALUES ('Rope');
            CREATE VIEW endless AS
                WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n;
        """)

    odd, order, views = read(chat, path.name, path.read_bytes()).split("\f")
    assert {
        '## odd "name"; --',
        "| größe \\| cm | REAL |",
        "| 7 | 2.5 | [3 bytes] |",
    } <= set(odd.splitlines()), odd
    assert {"## order", "Rows: 1. Columns: 1.", "| Rope |"} <= set(order.splitlines()), order
    assert "CREATE VIEW endless" in views


def test_a_table_whose_index_has_an_apps_own_collation_is_read(chat, tmp_path):
    path = tmp_path / "contacts.db"
    with closing(sqlite3.connect(path)) as database:
        database.create_collation("LOCALIZED", lambda one, other: (one > other) - (one < other))
        database.executescript("""
            CREATE TABLE people (name TEXT COLLATE LOCALIZED, note TEXT);
            CREATE INDEX by_name ON people (name);
            INSERT INTO people VALUES ('Ada', 'Pilot');
        """)
    assert "| Ada | Pilot |" in read(chat, path.name, path.read_bytes())


# Members


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for path, data in members.items():
            archive.writestr(path, data)
    return buffer.getvalue()


def with_embedded(pdf, name, data):
    writer = pypdf.PdfWriter(clone_from=io.BytesIO(pdf))
    writer.add_attachment(name, data)
    return saved(writer.write)


def scan(words):
    return saved(sheet(words).save, "PDF", resolution=200)


def test_an_encrypted_member_is_named_and_the_rest_is_read(chat, model, tmp_path):
    (tmp_path / "locked.txt").write_text(PAGES[0])
    (tmp_path / "open.txt").write_text(PAGES[1])
    archive = tmp_path / "notes.zip"

    subprocess.run(["zip", "-qjP", "secret", archive, tmp_path / "locked.txt"], check=True)
    assert "password" in refusal(chat, archive.name, archive.read_bytes())

    subprocess.run(["zip", "-qj", archive, tmp_path / "open.txt"], check=True)
    send(chat, archive.name, archive.read_bytes())
    assert PAGES[1] in model.prompt()
    assert "locked.txt (it is encrypted)" in model.prompt()


def test_a_name_in_the_zip_formats_own_code_page_is_read(chat):
    # zipfile would write such a name in UTF-8, where Windows does not.
    data = zipped({"Gr??e.txt": PAGES[0]}).replace(b"Gr??e", "Größe".encode("cp437"))
    assert "# File: Größe.txt" in read(chat, "notes.zip", data)


@pytest.mark.parametrize("make", [make_pdf, scan], ids=["typed", "scanned"])
def test_a_file_embedded_in_a_pdf_follows_its_pages(chat, make):
    data = with_embedded(make(PAGES[0]), "lines.csv", b"item,count\nRope,12\n")
    own, listing, member = read(chat, "invoice.pdf", data).split("\f")
    assert own.strip() == PAGES[0]
    assert "| lines.csv | text/csv |" in listing
    assert {"# File: lines.csv", "| Rope | 12 |"} <= set(member.splitlines()), member


def test_a_scan_in_a_zip_is_read_and_shown(chat, model):
    send(chat, "post.zip", zipped({"march/letter.pdf": scan(PAGES[0])}))
    assert PAGES[0] in model.prompt().split("# File: march/letter.pdf")[1]
    assert len(pictures_sent(model)) == 1


# Speech

RECORDINGS = ["m4a", "ogg", "flac", "webm", "mp3", "wav"]
KEY = "transcription-test-key"
HERTZ = 8000
BEEPS = ["[0:05] Beep.", "[1:10] Beep.", "[2:15] Beep."]


def ffmpeg(*args):
    command = ["ffmpeg", "-nostdin", "-v", "error", "-y", *args]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout


@pytest.fixture(scope="module")
def recordings(tmp_path_factory):
    """140 seconds of hum with the three `BEEPS`, by its type."""
    folder = tmp_path_factory.mktemp("recordings")
    sound = "sin(2*PI*440*t)*(0.02+0.8*between(mod(t,65),5.4,5.6))"
    paths = {kind: folder / f"call.{kind}" for kind in RECORDINGS}
    ffmpeg("-f", "lavfi", "-i", f"aevalsrc='{sound}':s=16000:d=140", *paths.values())
    return {kind: path.read_bytes() for kind, path in paths.items()}


class Transcriber(HTTPServer):
    """OpenAI's `POST /v1/audio/transcriptions`, which decodes each file and hears only beeps."""

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), TranscriptionHandler)
        self.folder = folder
        self.max_bytes = 25_000_000
        self.seconds_heard = []

    def answer(self, path, headers, body):
        if path != "/v1/audio/transcriptions":
            return 404, "no such route"
        if headers["Authorization"] != f"Bearer {KEY}":
            return 401, "wrong key"
        head = f"Content-Type: {headers['Content-Type']}\r\n\r\n".encode()
        parts = list(message_from_bytes(head + body, policy=policy.HTTP).iter_parts())
        form = {part.get_param("name", header="Content-Disposition"): part for part in parts}
        if len(parts) != 3 or set(form) != {"file", "model", "response_format"}:
            return 400, "wrong fields"
        if form["model"].get_content() != "whisper-1":
            return 404, "no such model"
        if form["response_format"].get_content() != "verbose_json":
            return 400, "this format has no times"
        audio = form["file"].get_payload(decode=True)
        if len(audio) > self.max_bytes:
            return 413, "too large"
        kind = form["file"].get_filename("").rpartition(".")[2]
        if kind not in RECORDINGS:
            return 400, "invalid file format"
        return self.hear(kind, audio)

    def hear(self, kind, audio):
        path = self.folder / "heard"
        path.write_bytes(audio)
        try:
            # The name decides the format, so a file that is misnamed is not decoded.
            raw = ffmpeg("-f", kind, "-i", path, "-ac", "1", "-ar", str(HERTZ), "-f", "s16le", "-")
        except subprocess.CalledProcessError:
            return 400, "the file could not be decoded"
        samples = array.array("h", raw)
        seconds = len(samples) / HERTZ
        if seconds < 0.1:
            return 400, "the file is too short"
        self.seconds_heard.append(seconds)
        segments = []
        for start in (index / HERTZ for index, sample in enumerate(samples) if sample > 10_000):
            if not segments or start > segments[-1]["end"]:
                segments.append({"start": start, "end": start + 1, "text": " Beep."})
        text = "".join(segment["text"] for segment in segments)
        return 200, {"language": "english", "duration": seconds, "text": text, "segments": segments}


class TranscriptionHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        status, answer = self.server.answer(self.path, self.headers, body)
        self.log_message("%s", answer)
        reply = json.dumps(answer if status == 200 else {"error": {"message": answer}}).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)


@pytest.fixture
def transcriber(tmp_path):
    with Transcriber(tmp_path) as service:
        threading.Thread(target=service.serve_forever, args=(0.05,), daemon=True).start()
        yield service
        service.shutdown()


@pytest.fixture
def start_listener(start_attachd, model, transcriber):
    """`start_listener(env)` returns a server that knows `transcriber` and its present limit."""

    def start(env=None):
        transcription = {
            "model": "whisper-1",
            "base_url": f"http://127.0.0.1:{transcriber.server_port}/v1",
            "api_key_env": "SPEECH_KEY",
            "max_bytes": transcriber.max_bytes,
        }
        config = {"models": [model.config()], "ingest": {"transcription": transcription}}
        return start_attachd(config, {"SPEECH_KEY": KEY, **(env or {})})

    return start


def last_lines(text):
    return [page.strip().splitlines()[-1] for page in text.split("\f")]


@pytest.mark.parametrize("kind", RECORDINGS)
def test_a_recording_is_heard_once(start_listener, transcriber, model, recordings, kind):
    chat = start_listener().client()
    assert last_lines(read(chat, f"call.{kind}", recordings[kind])) == BEEPS
    send(chat, f"call.{kind}", recordings[kind])
    assert all(line in model.prompt() for line in BEEPS)
    assert transcriber.seconds_heard == [pytest.approx(140, abs=0.2)]


@pytest.mark.parametrize("kind", RECORDINGS)
def test_a_split_recording_keeps_its_times(start_listener, transcriber, recordings, kind):
    transcriber.max_bytes = len(recordings[kind]) * 2 // 5
    text = read(start_listener().client(), f"call.{kind}", recordings[kind])
    assert (last_lines(text), text.count("Beep.")) == (BEEPS, len(BEEPS))
    assert len(transcriber.seconds_heard) > 1
    assert sum(transcriber.seconds_heard) == pytest.approx(140, abs=1)


def test_a_split_leaves_no_piece_too_short_to_hear(start_listener, transcriber, recordings):
    transcriber.max_bytes = len(recordings["wav"]) - 1000
    assert last_lines(read(start_listener().client(), "call.wav", recordings["wav"])) == BEEPS


def test_without_ffmpeg_the_refusal_and_doctor_name_it(start_listener, transcriber, recordings):
    transcriber.max_bytes = len(recordings["m4a"]) // 2
    server = start_listener(NO_PROGRAMS)
    assert "apt install ffmpeg" in refusal(server.client(), "call.m4a", recordings["m4a"])
    assert "apt install ffmpeg" in server.cli("doctor")


def test_without_a_service_the_refusal_names_the_setting(chat, recordings):
    assert "ingest.transcription" in refusal(chat, "call.m4a", recordings["m4a"], 415)
