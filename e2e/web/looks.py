"""The check that a state of the page fits a desktop and a phone, and passes axe.

With E2E_SHOTS set to a directory, each is also saved there as a picture, light and dark.
"""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

SIZES = {"desktop": {"width": 1280, "height": 940}, "phone": {"width": 375, "height": 740}}
SCHEMES = {"desktop": "light", "phone": "dark"}
VIOLATIONS = """async () => (await axe.run({preload: false, resultTypes: ["violations"]}))
    .violations.filter(({impact}) => ["serious", "critical"].includes(impact))
    .flatMap(({id, nodes}) => nodes.map(node => `${id}: ${node.html}`))"""
UNNAMED = re.compile(r"- (button|link|textbox|combobox|progressbar|dialog)(:.*| \[.*)?$", re.M)
# A page hears of its new size only when it is next drawn.
NEXT_FRAME = "() => new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"
OVERFLOWING = """() => [...document.querySelectorAll("html, #scroller, #tray, dialog")]
    .filter(box => box.scrollWidth > box.clientWidth).map(box => box.id || box.tagName)"""


def look(ui: Any, state: str, sizes: Sequence[str] = ("phone", "desktop")) -> None:
    for size in sizes:
        ui.page.set_viewport_size(SIZES[size])
        ui.page.evaluate(NEXT_FRAME)
        assert ui.page.evaluate(OVERFLOWING) == [], (state, size)
        assert not UNNAMED.search(ui.page.locator("body").aria_snapshot()), (state, size)
        if shots := os.environ.get("E2E_SHOTS"):
            for scheme in SCHEMES.values():
                ui.page.emulate_media(color_scheme=scheme, reduced_motion="reduce")
                ui.page.screenshot(path=Path(shots, f"{state}-{size}-{scheme}.png"))
        ui.page.emulate_media(color_scheme=SCHEMES[size], reduced_motion="reduce")
        if not ui.page.evaluate("'axe' in window"):
            ui.page.evaluate(Path(os.environ["E2E_AXE"]).read_text())
        violations = ui.page.evaluate(VIOLATIONS)
        assert violations == [], (state, size, violations)
