"""What a model is told of a scan, and scans that take long."""

import os
import shutil

import pytest
from PIL import ImageFilter

from harness import Attachd, make_pdf, wait_until
from scans.pages import NOTICE, printed, scanned

NOTE = "was read by OCR, and may have mistakes"
# It counts the pages that it is given. The first two outlast a stretch each, and the rest wait
# while there is a file `hold`.
SLOW_TESSERACT = """#!/bin/sh
cd "{folder}"
case "$*" in *"--psm 6"*)
  echo >>pages
  if [ "$(wc -l <pages)" -le 2 ]; then sleep 2; else while [ -e hold ]; do sleep 0.1; done; fi
esac
exec "{tesseract}" "$@"
"""


@pytest.mark.parametrize("engine", ["pp-ocr", "tesseract"])
def test_the_model_is_told_which_file_is_ocr(start_attachd, model, engines, engine):
    chat = start_attachd({"models": [model.config()]}, engines[engine]).client()
    scan = chat.upload("scan.pdf", scanned(printed(NOTICE[:2])))["part"]
    typed = chat.upload("typed.pdf", make_pdf(NOTICE[2]))["part"]
    assert [it["extracted"]["method"] for it in (scan, typed)] == ["ocr", "text"]

    assert chat.ask(scan, typed, "What is a ticket?").status == "complete"
    assert "1,190 pounds" in model.prompt()
    assert f"scan.pdf {NOTE}" in model.prompt() and model.prompt().count(NOTE) == 1


@pytest.mark.parametrize("engine", ["tesseract"])
def test_a_smudged_figure_is_marked_and_its_page_is_shown(start_attachd, model, engines, engine):
    page, figure = printed(NOTICE), (306, 86, 382, 118)
    page.paste(page.crop(figure).filter(ImageFilter.GaussianBlur(2)), figure)
    chat = start_attachd({"models": [model.config()]}, engines[engine]).client()
    assert (
        chat.ask(chat.upload("scan.pdf", scanned(page))["part"], "How much?").status == "complete"
    )
    assert "[?] pounds" in model.prompt() and "[?]" not in model.prompt().split("pounds")[1][:100]
    assert "image_url" in str(model.requests[-1]["messages"])


class LongScan:
    """A server that has read and saved two pages of a scan, and is held at the third."""

    def __init__(self, root, model):
        self.folder = root / "programs"
        self.folder.mkdir()
        script = SLOW_TESSERACT.format(folder=self.folder, tesseract=shutil.which("tesseract"))
        (self.folder / "tesseract").write_text(script)
        (self.folder / "tesseract").chmod(0o755)
        (self.folder / "pages").touch()
        (self.folder / "hold").touch()
        # A stretch is a quarter of the timeout. On one core it is then one page.
        ingest = {"timeout_seconds": 8, "writable": [str(self.folder)]}
        config = {"models": [model.config(vision=False)], "ingest": ingest}
        self.server = Attachd(root, config, {"PATH": f"{self.folder}:{os.environ['PATH']}"})
        self.server.argv[:0] = ["taskset", "--cpu-list", str(max(os.sched_getaffinity(0)))]
        self.chat = self.server.client()
        self.pdf = scanned(*(printed([line]) for line in NOTICE))

    def upload(self):
        headers = {"X-Filename": "log.pdf", "Prefer": "respond-async"}
        self.file_id = self.chat.call("POST", "/api/attachments", self.pdf, headers)["fileId"]
        wait_until(lambda: self.pages_begun() == 3, "the third page", timeout=60)

    def pages_begun(self):
        return len((self.folder / "pages").read_text())

    def progress(self):
        return self.chat.call("GET", f"/api/attachments/{self.file_id}/progress")

    def finish(self):
        (self.folder / "hold").unlink()
        wait_until(lambda: "part" in self.progress(), "the reading's end", timeout=60)
        return self.progress()


@pytest.fixture
def long_scan(tmp_path, model):
    scan = LongScan(tmp_path, model)
    scan.server.start()
    try:
        scan.upload()
        yield scan
    finally:
        scan.server.kill()
        print(scan.server.log())


def test_a_long_scan_goes_on_after_a_crash_and_reads_no_saved_page_again(long_scan, model):
    wait_until(lambda: long_scan.progress().get("done") == 2, "progress")
    assert long_scan.progress()["total"] == len(NOTICE)

    long_scan.server.kill()
    long_scan.server.start()
    wait_until(lambda: long_scan.pages_begun() == 4, "the third page again, unasked", timeout=60)
    upload = long_scan.finish()
    assert long_scan.pages_begun() == len(NOTICE) + 1
    assert not upload.get("omissions")
    long_scan.chat.ask(upload["part"], "What does it say?")
    assert all(line in model.prompt() for line in NOTICE)


def test_an_early_turn_has_the_pages_so_far_and_a_later_one_has_all(long_scan, model):
    part = long_scan.chat.upload("log.pdf", long_scan.pdf)["part"]
    turn = long_scan.chat.ask(part, "What does it say?")
    assert [line in model.prompt() for line in NOTICE] == [True, True, False, False]
    assert "OCR has not reached it yet" in model.prompt()
    assert "OCR has not reached it yet" in str(turn.of_type("notice"))

    long_scan.finish()
    long_scan.chat.ask(part, "And now?")
    assert all(line in model.prompt() for line in NOTICE)
    assert "OCR has not reached it yet" not in model.prompt()
