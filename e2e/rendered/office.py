"""Runs LibreOffice, with a profile of its own."""

import os
import signal
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

SECONDS_FOR_A_FILE = 120

# No macros, no pictures fetched from links, and a workbook's saved values rather than new ones.
SETTINGS = [
    ("Common/Security/Scripting", "DisableMacrosExecution", "true"),
    ("Common/Security/Scripting", "BlockUntrustedRefererLinks", "true"),
    ("Calc/Formula/Load", "OOXMLRecalcMode", "1"),
    ("Calc/Formula/Load", "ODFRecalcMode", "1"),
]


class Office:
    def __init__(self, profile: Path) -> None:
        self.profile = profile
        items = "".join(
            f'<item oor:path="/org.openoffice.Office.{path}">'
            f'<prop oor:name="{name}" oor:op="fuse"><value>{value}</value></prop></item>'
            for path, name, value in SETTINGS
        )
        (profile / "user").mkdir(parents=True)
        (profile / "user/registrymodifications.xcu").write_text(
            f'<oor:items xmlns:oor="http://openoffice.org/2001/registry">{items}</oor:items>'
        )

    def convert(self, files: Sequence[Path], extension: str, out: Path) -> None:
        """Writes STEM.extension in `out` for each of the files that LibreOffice can convert."""
        pending = list(files)
        while pending:
            self._run(pending, extension, out)
            left = [file for file in pending if not (out / f"{file.stem}.{extension}").exists()]
            # A crash ends the batch, so go on after the first file that failed.
            pending = left[1:]

    def _run(self, files: Sequence[Path], extension: str, out: Path) -> None:
        command = ["soffice", f"-env:UserInstallation={self.profile.as_uri()}", "--headless"]
        command += ["--norestore", "--convert-to", extension, "--outdir", str(out)]
        with subprocess.Popen(
            [*command, *files],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env={**os.environ, "LC_ALL": "C.UTF-8"},
            start_new_session=True,
        ) as process:
            try:
                # Waits for as long as files keep appearing.
                written = None
                while process.poll() is None and written != set(out.glob(f"*.{extension}")):
                    written = set(out.glob(f"*.{extension}"))
                    with suppress(subprocess.TimeoutExpired):
                        process.wait(SECONDS_FOR_A_FILE)
            finally:
                if process.poll() is None:
                    os.killpg(process.pid, signal.SIGKILL)
