"""Attaching files, the refusals, and looking at what was sent."""

from playwright.sync_api import expect

from harness import make_pdf, make_png, wait_until


def test_files_are_dropped_and_pasted(ui, model, tmp_path):
    (tmp_path / "dropped.txt").write_text("Came by drop.")
    (tmp_path / "folder").mkdir()
    devtools = ui.page.context.new_cdp_session(ui.page)
    paths = [str(tmp_path / name) for name in ("dropped.txt", "folder")]
    drag = {"x": 700, "y": 300, "data": {"items": [], "files": paths, "dragOperationsMask": 1}}
    for step in ("dragEnter", "dragOver"):
        devtools.send("Input.dispatchDragEvent", {"type": step, **drag})
    expect(ui.page.get_by_text("Drop files to attach them")).to_be_visible()
    devtools.send("Input.dispatchDragEvent", {"type": "drop", **drag})
    expect(ui.card("dropped.txt")).to_contain_text("Ready")
    expect(ui.card("folder")).to_contain_text("This is a folder")
    expect(ui.page.get_by_text("Drop files to attach them")).to_be_hidden()
    ui.button("Remove folder").click()

    ui.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    copy = """bytes => navigator.clipboard.write([new ClipboardItem({
        "image/png": new Blob([new Uint8Array(bytes)], {type: "image/png"})})])"""
    ui.page.evaluate(copy, list(make_png()))
    ui.text.press("Control+V")
    expect(ui.card("image.png")).to_contain_text("Ready")
    ui.ask("Both?")
    assert "Came by drop." in model.prompt()
    assert "image.png" in model.prompt()


def test_an_upload_shows_its_steps_and_sending_waits(visit, start_attachd, model, slow_reader):
    ui = visit(start_attachd({"models": [model.config()], "ingest": slow_reader.ingest})).sign_in()
    full_speed = ui.slow_uploads()
    card = ui.attach("big.csv", b"region,amount\n" + (b"north," + b"1" * 993 + b"\n") * 3000)
    expect(card).to_contain_text("3 MB · Uploading…")
    bar = card.get_by_role("progressbar")
    wait_until(lambda: 0 < bar.evaluate("bar => bar.value") < 1, "some progress")
    ui.text.fill("Sum it.")
    ui.text.press("Enter")
    full_speed()
    expect(card).to_contain_text("Reading…")
    expect(ui.page.get_by_text("Sending once the files are ready")).to_be_visible()
    assert ui.chat.call("GET", "/api/conversations")["conversations"] == []

    slow_reader.release()
    expect(ui.question).to_contain_text("big.csv")
    ui.finish()
    assert "region,amount" in model.prompt()


def test_the_servers_refusals_are_shown_and_hold_the_message_back(ui, model, tmp_path):
    ui.expect_errors("status of (413|415|422)")
    refused = [
        # The name hides from the page that the limit for images applies.
        ("huge.dat", make_png() + bytes(20_000_000), 413, "The image is too large"),
        ("tool.bin", b"\x7fELF\x02\x01\x01" + bytes(200), 415, "not supported"),
        ("torn.pdf", make_pdf("Half of it.")[:200], 422, "truncated"),
    ]
    for name, data, status, words in refused:
        answer = ui.chat.request("POST", "/api/attachments", data, {"X-Filename": name})
        assert answer.status == status
        (tmp_path / name).write_bytes(data)
        ui.page.locator("#files").set_input_files(tmp_path / name)
        expect(ui.card(name).get_by_role("status")).to_have_text(answer.json()["message"])
        expect(ui.card(name)).to_contain_text(words)
        expect(ui.button(f"Retry {name}")).to_be_hidden()

    ui.text.fill("Read these.")
    ui.text.press("Enter")
    for name, *_ in refused:
        expect(ui.page.get_by_role("alert")).to_contain_text(f"Not sent: fix or remove {name}")
        ui.button(f"Remove {name}").click()
    expect(ui.page.get_by_role("alert")).to_be_hidden()
    assert model.requests == []
    ui.ask("Never mind.")
    expect(ui.question).to_have_text("Never mind.")


def test_a_file_over_quota_gets_the_servers_message(visit, start_attachd):
    ui = visit(start_attachd({"storage": {"quota_bytes": 1000}})).sign_in()
    ui.expect_errors("status of 413")
    expect(ui.attach("long.txt", b"words " * 1_000_000)).to_contain_text("quota")


def test_size_is_checked_before_the_upload(ui, tmp_path):
    posts = []
    ui.page.on("request", lambda request: request.method == "POST" and posts.append(request.url))
    for name, size, limit in [("a.pdf", 50_000_001, "50 MB"), ("b.png", 20_000_001, "20 MB")]:
        with (tmp_path / name).open("wb") as file:
            file.truncate(size)
        ui.page.locator("#files").set_input_files(tmp_path / name)
        expect(ui.card(name)).to_contain_text(f"too large: the limit is {limit}.")
    assert posts == []


def test_a_failed_upload_is_retried(ui):
    ui.expect_errors("ERR_INTERNET_DISCONNECTED")
    ui.page.context.set_offline(True)
    card = ui.attach("note.txt", b"Second time lucky.")
    expect(card).to_contain_text("could not be reached")
    ui.page.context.set_offline(False)
    ui.button("Retry note.txt").click()
    expect(card).to_contain_text("Ready")


def test_images_need_a_model_with_vision(visit, start_attachd, model):
    models = [model.config(id="blind", vision=False), model.config(id="sighted", model="eyes")]
    ui = visit(start_attachd({"models": models})).sign_in()
    picker, rule = ui.page.get_by_label("Model", exact=True), ui.page.get_by_text("Images are off")
    expect(rule).to_have_text("Images are off: blind has no vision.")
    card = ui.attach("photo.png", make_png(), "image/png")
    expect(card).to_contain_text("blind cannot see images")
    expect(ui.attach("disguised.dat", make_png())).to_contain_text("blind cannot see images")
    ui.text.press("Enter")
    expect(ui.page.get_by_role("alert")).to_contain_text("Not sent")

    picker.select_option("sighted")
    expect(card).to_contain_text("Ready")
    expect(rule).to_be_hidden()
    expect(ui.page.get_by_role("alert")).to_be_hidden()
    ui.ask("What is this?")
    assert [request["model"] for request in model.requests] == ["eyes"]
    ui.page.reload()
    expect(picker).to_have_value("sighted")


def test_a_pdfs_name_opens_it_in_the_browsers_viewer(ui):
    ui.attach("report.pdf", make_pdf("One.", "Two.", "Three."))
    ui.ask("Which?")
    with ui.page.context.expect_page() as opened:
        ui.question.get_by_role("link", name="report.pdf", exact=True).click()
    tab = opened.value

    def viewer():
        tab.wait_for_timeout(50)  # lets Playwright hear of new frames
        return next((f for f in tab.frames if f.url.startswith("chrome-extension:")), None)

    wait_until(viewer, "Chromium's PDF viewer")
    expect(viewer().locator("#pagelength")).to_have_text("3")


def test_an_upload_needs_no_file_id(ui):
    """As for a user whose files are on a PDS. The upload's answer is a stand-in."""
    image = make_png(32, 32)
    part = ui.chat.upload("photo.png", image)["part"]
    ui.page.route(
        "**/api/attachments", lambda route: route.fulfill(status=201, json={"part": part})
    )
    expect(ui.attach("photo.png", image).locator("img")).to_have_js_property("naturalWidth", 32)
    ui.ask("Look.")
    expect(ui.question.locator("img")).to_have_js_property("naturalWidth", 32)
