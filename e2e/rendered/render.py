"""The text of the PDF that LibreOffice makes of an Office file."""

import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from .layout import without_layout_text
from .office import Office

# The flat OpenDocument format that each kind of file goes through, where its layout can be edited.
FLAT = {
    **dict.fromkeys([".docx", ".doc", ".odt", ".rtf"], "fodt"),
    **dict.fromkeys([".pptx", ".ppt", ".odp"], "fodp"),
    **dict.fromkeys([".xlsx", ".xlsm", ".xls", ".ods"], "fods"),
}


def render(files: Sequence[Path]) -> dict[Path, str | None]:
    """What each file shows, or None for one that LibreOffice could not render."""
    with tempfile.TemporaryDirectory() as directory:
        work = Path(directory)
        office = Office(work / "profile")
        # Numbered, since files may share a stem.
        copies = {file: work / f"{n}{file.suffix.lower()}" for n, file in enumerate(files)}
        for file, copy in copies.items():
            shutil.copyfile(file, copy)
        for kind in sorted(set(FLAT.values())):
            office.convert([c for c in copies.values() if FLAT[c.suffix] == kind], kind, work)
        flats = sorted(work.glob("*.fod?"))
        for flat in flats:
            flat.write_text(without_layout_text(flat.read_text("utf-8")), "utf-8")
        office.convert(flats, "pdf", work)
        return {file: _pdf_text(copy.with_suffix(".pdf")) for file, copy in copies.items()}


def _pdf_text(pdf: Path) -> str | None:
    # In drawing order, so that the pieces of a wrapped word are on consecutive lines.
    command = ["pdftotext", "-raw", "-enc", "UTF-8", str(pdf), "-"]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")
    return None if done.returncode else done.stdout
