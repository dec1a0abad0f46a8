"""Each state of the page fits a desktop and a phone, light and dark, and passes axe."""

import io

from matplotlib.figure import Figure
from playwright.sync_api import expect

from harness import HttpError, make_drawn_pdf
from harness.sandbox import python_call, sandbox_config
from web.looks import SIZES, look

REGIONS = [
    ("Region", "Q2", "Q3", "Orders"),
    ("North", "371", "412", "1,840"),
    ("West", "298", "356", "1,515"),
    ("South", "244", "231", "1,020"),
]


def sheet(title, lines, rows=()):
    """A page's content: a title, some lines, and a ruled table."""

    def text(size, x, y, words):
        return f"BT /F1 {size} Tf {x} {y} Td ({words}) Tj ET"

    parts = [text(26, 60, 710, title)]
    parts += [text(15, 60, 670 - 22 * index, line) for index, line in enumerate(lines)]
    for index, row in enumerate(rows):
        y = 580 - 36 * index
        parts += [text(15, 66 + 135 * column, y, cell) for column, cell in enumerate(row)]
        parts.append(f"0.7 G 60 {y - 13} m 552 {y - 13} l S")
    return "\n".join(parts).encode()


REPORT = make_drawn_pdf(
    sheet("Third-quarter report", ["Revenue grew in every region but the south."]),
    sheet(
        "Revenue by region",
        ["Revenue is in thousands of dollars, after returns.", "Orders are those that shipped."],
        REGIONS,
    ),
    sheet("Outlook", ["The southern warehouse was closed for five weeks."]),
)
CHART = """
import matplotlib.pyplot as plt, pandas as pd

table = pd.DataFrame({"Q3": [412, 356, 231], "Target": [390, 320, 260]}, ["North", "West", "South"])
axes = table.plot.bar(rot=0, color=["#0f766e", "#c5d3d0"], figsize=(5.6, 2.1), fontsize=9)
axes.spines[["top", "right"]].set_visible(False)
axes.legend(frameon=False, ncols=2, fontsize=9)
plt.tight_layout()
plt.savefig("revenue-vs-target.png", dpi=200)
print(table.assign(Difference=100 * (table.Q3 / table.Target - 1)))
"""
ANSWER = """**North and West beat their targets** [q3-report.pdf, p. 2]. South fell short while \
its warehouse was closed for five weeks [q3-report.pdf, p. 3].

| Region | Q3 | Target | Difference |
|---|--:|--:|--:|
| North | $412k | $390k | +5.6% |
| West | $356k | $320k | +11.3% |
| South | $231k | $260k | -11.2% |
"""
FOLLOW_UP = """## Next steps

1. Ask for the *southern* order book
2. Run this on the export:

```python
orders = pd.read_csv("orders.csv", parse_dates=["placed"]).query("region == 'South'").resample("W")
```

Growth is $g = \\frac{q_3 - q_2}{q_2}$ [q3-report.pdf, p. 9].

> The scan is hard to read <pause> in places.
"""


def slide():
    figure = Figure(figsize=(3, 3), facecolor="#fdf3dc")
    shares = {"North 390": 390, "West 320": 320, "South 260": 260}
    colours = ["#e9a23b", "#3569c4", "#0f766e"]
    figure.add_axes((0, 0, 1, 1)).pie(
        shares.values(), labels=shares, colors=colours, labeldistance=0.3
    )
    file = io.BytesIO()
    figure.savefig(file, format="png")
    return file.getvalue()


def test_the_first_visit(visit, atproto_server):
    ui = visit(atproto_server)
    ui.expect_errors("status of 400")
    ui.page.goto(ui.server.url)
    expect(ui.page.get_by_label("Token")).to_be_visible()
    look(ui, "sign-in")
    ui.page.get_by_label("handle or DID").fill("no handle")
    ui.button("Continue").click()
    expect(ui.page.get_by_role("heading")).to_have_text("Sign-in failed")
    look(ui, "error-page")
    ui.sign_in("demo")
    look(ui, "welcome")
    for scheme, colour in [("dark", "rgb(23, 25, 27)"), ("light", "rgb(255, 255, 255)")]:
        ui.page.emulate_media(color_scheme=scheme)
        expect(ui.page.locator("body")).to_have_css("background-color", colour)
    ui.attach("q3-report.pdf", REPORT)
    ui.ask("What happened in the south?")
    look(ui, "preview")


def test_uploads(visit, start_attachd, model, slow_reader):
    models = [model.config(), model.config(id="text-only", vision=False)]
    ui = visit(start_attachd({"models": models, "ingest": slow_reader.ingest})).sign_in("demo")
    # A file that is removed while its progress is being asked for gets one 404.
    ui.expect_errors("status of 4(04|15|22)")
    expect(ui.attach("q3-report.pdf", REPORT)).to_contain_text("Ready")
    expect(ui.attach("targets.png", slide())).to_contain_text("Ready")
    expect(ui.attach("orders.csv", b"region,amount\nnorth,1\n")).to_contain_text("Reading")
    full_speed = ui.slow_uploads()
    ui.attach("minutes of the " + "very " * 20 + "long meeting.txt", b"words " * 300_000)
    look(ui, "uploading")
    full_speed()
    slow_reader.release()
    for _ in range(4):
        ui.tray.first.get_by_role("button", name="Remove").click()

    ui.page.get_by_label("Model", exact=True).select_option("text-only")
    ui.attach("targets.png", slide(), "image/png")
    ui.attach("setup.bin", b"\x7fELF\x02\x01\x01" + bytes(200))
    ui.attach("contract.pdf", REPORT[:200])
    expect(ui.button("Attach as a file for code")).to_have_count(2)
    ui.text.press("Enter")
    look(ui, "refused")


def test_a_conversation(visit, start_attachd, model, scan):
    server = start_attachd(sandbox_config(model))
    ui = visit(server, device_scale_factor=1.5).sign_in("demo")
    for title in ["Summarise the lease", "Why does this build log fail?", "Total these receipts"]:
        ui.chat.send(ui.chat.new_conversation(), [title])
    model.script(python_call(CHART), ANSWER)
    ui.attach("q3-report.pdf", REPORT)
    ui.attach("targets.png", slide())
    ui.ask("Chart Q3 revenue against the targets on this slide")
    expect(ui.reply.locator("img")).to_have_js_property("naturalWidth", 1120)
    expect(ui.conversations).to_have_count(4)
    look(ui, "conversation")

    ui.reply.get_by_text("Ran Python").click()
    look(ui, "code")
    ui.reply.get_by_text("Ran Python").click()
    ui.reply.get_by_role("button", name="356").click()
    expect(ui.pane.locator("mark")).to_contain_text("356")
    expect(ui.pane.get_by_role("img", name="The place on the page")).to_be_visible()
    look(ui, "pages")
    ui.button("Close").click()
    model.script(python_call("open('south.csv', 'w').write('week,orders\\n')"), FOLLOW_UP)
    ui.attach("timetable-scan.pdf", scan)
    ui.attach("orders.log", b"An order was placed and shipped.\n" * 30_000)
    ui.send("What should I do next?")
    expect(ui.reply).to_contain_text("hard to read")
    look(ui, "streaming")
    ui.button("Stop").click()
    ui.finish()
    model.script(HttpError(400, "The account has no credit left."))
    ui.ask("Go on.")
    look(ui, "failed")

    ui.button("What the model sees").nth(1).click()
    expect(ui.page.get_by_role("dialog")).to_contain_text("ferry")
    look(ui, "extracted")
    ui.button("Close").click()
    ui.button("Edit").last.click()
    look(ui, "edit")
    ui.button("Send again").click()
    expect(ui.question).to_contain_text("2 / 2")
    ui.button("Rename").click()
    look(ui, "rename")
    ui.button("Cancel").click()
    ui.button("Share").click()
    ui.page.get_by_label("Anyone who is signed in").check()
    ui.button("Save").click()
    expect(ui.page.get_by_text("Saved.")).to_be_visible()
    look(ui, "share")
    ui.button("Done").click()
    ui.page.get_by_role("link", name="Files", exact=True).click()
    expect(ui.button("Delete orders.log")).to_be_visible()
    look(ui, "files")
    ui.button("Delete Summarise the lease").click()
    look(ui, "delete")
    ui.button("Cancel").click()
    ui.page.set_viewport_size(SIZES["phone"])
    ui.button("Show conversations").click()
    look(ui, "drawer", ["phone"])
