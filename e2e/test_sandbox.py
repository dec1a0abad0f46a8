"""What `run_python` does for a user: a scripted model, and a real bubblewrap."""

import io

import pytest
from PIL import Image

from harness import Attachd, wait_until
from harness.sandbox import Notebook, descendants, python_call, sandbox_config

SALES = b"region,amount\nnorth,1200\nsouth,34\nnorth,5\n"
CHART = """
import pandas
sales = pandas.read_csv("attachments/sales.csv")
sales.groupby("region").amount.sum().plot.bar(color="#ff0000").figure.savefig("chart.png")
print("total", sales.amount.sum())
"""


@pytest.fixture
def server(start_attachd, model):
    return start_attachd(sandbox_config(model))


@pytest.fixture
def notebook(server, model):
    return Notebook(server, model)


def assert_is_chart(data):
    image = Image.open(io.BytesIO(data))
    assert image.format == "PNG"
    colours = {colour: count for count, colour in image.convert("RGB").getcolors(1 << 20)}
    assert colours[255, 0, 0] > 1000


def offered(model):
    return {tool["function"]["name"]: tool["function"] for tool in model.requests[0]["tools"]}


def test_csv_is_summed_and_its_chart_downloads(notebook, model):
    run = notebook.run(CHART, attach={"sales.csv": SALES})

    assert "total 1239" in run.output
    assert list(run.files) == ["chart.png"]
    assert_is_chart(notebook.download(run.files["chart.png"]))
    for fact in ["attachments/sales.csv", "text/csv", f"{len(SALES)} bytes"]:
        assert fact in model.prompt(0)
    for library in ["pandas", "matplotlib"]:
        assert library in offered(model)["run_python"]["description"]


def test_a_file_of_any_type_is_for_code_to_open(notebook, model):
    data = bytes(range(256))
    headers = {"Content-Type": "application/octet-stream", "X-Filename": "probe.dat"}
    assert notebook.chat.request("POST", "/api/attachments", data, headers).status == 415
    part = notebook.chat.call("POST", "/api/attachments?as=file", data, headers)["part"]
    model.script(python_call("print(open('attachments/probe.dat', 'rb').read().hex())"), "Done.")

    turn = notebook.chat.ask(part, "What is in it?")

    assert (turn.status, turn.of_type("notice")) == ("complete", [])
    assert "attachments/probe.dat" in model.prompt(0)
    assert "Open it with run_python" in model.prompt(0)
    assert "not be read" not in model.prompt(0)
    assert model.requests[1]["messages"][-1]["content"].strip() == data.hex()


def test_ask_saves_the_chart_and_replaces_nothing(tmp_path, model):
    program = Attachd(tmp_path, sandbox_config(model))
    (tmp_path / "sales.csv").write_bytes(SALES)
    (tmp_path / "chart.png").write_text("mine")
    model.script(python_call(CHART), lambda request: request["messages"][-1]["content"])

    said = program.cli("ask", "Chart it.", tmp_path / "sales.csv", "--out-dir", tmp_path)

    assert "total 1239" in said
    assert (tmp_path / "chart.png").read_text() == "mine"
    assert_is_chart((tmp_path / "chart_1.png").read_bytes())


def test_variables_and_files_last_between_calls_and_turns(notebook):
    first = notebook.run("n = 20; open('a.txt', 'w').write('kept')", "n += 1; print(n)")
    second = notebook.run("print(n * 2, open('a.txt').read())")

    assert first.output == "21"
    assert second.output == "42 kept"
    assert (list(first.files), list(second.files)) == (["a.txt"], [])


def test_an_exception_goes_to_the_model_and_keeps_the_variables(notebook):
    run = notebook.run("n = 7; 1 / 0", "print(n)")

    assert "ZeroDivisionError" in run.outputs[0]
    assert run.output == "7"


@pytest.mark.parametrize("loss", ["restart", "idle"])
def test_a_lost_sandbox_is_staged_again(start_attachd, model, loss):
    server = start_attachd(sandbox_config(model, idle_seconds=1 if loss == "idle" else 600))
    notebook = Notebook(server, model)
    notebook.run("n = 1; open('made.txt', 'w').write('earlier')", attach={"in.txt": b"input"})

    if loss == "restart":
        server.restart()
    wait_until(lambda: "bwrap" not in descendants(server.pid).values(), "the sandbox's end")
    run = notebook.run(
        "print(open('attachments/in.txt').read(), open('made.txt').read(), 'n' in globals())"
    )

    assert "input earlier False" in run.output
    assert "variables of earlier calls are gone" in run.output
    assert not run.files


def test_a_second_file_of_the_same_name_is_numbered(notebook, model):
    notebook.run("pass", attach={"notes.txt": b"first"})
    run = notebook.run(
        "print(open('attachments/notes.txt').read(), open('attachments/notes_1.txt').read())",
        attach={"notes.txt": b"second"},
    )

    assert run.output == "first second"
    assert "attachments/notes_1.txt" in model.prompt(-2)


def test_files_past_the_count_or_size_are_named_and_not_returned(start_attachd, model):
    server = start_attachd(sandbox_config(model, max_files=2, max_file_bytes=100))
    run = Notebook(server, model).run(
        "for name, size in [('a', 101), ('b', 100), ('c', 1)]:\n"
        "    open(name + '.txt', 'w').write('x' * size)",
        "open('d.txt', 'w').write('x')",
    )

    assert list(run.files) == ["b.txt", "c.txt"]
    assert "a.txt is over the limit" in run.outputs[0]
    assert "d.txt is over the limit" in run.outputs[1]
    assert "output_left_out" in run.notices


def test_without_bubblewrap_no_code_runs(start_attachd, model, tmp_path):
    server = start_attachd(sandbox_config(model), {"PATH": str(tmp_path)})
    marker = tmp_path / "ran"
    run = Notebook(server, model).run(f"open({str(marker)!r}, 'w')", attach={"a.txt": b"text"})

    assert set(offered(model)) == {"read_file", "search_files", "view_page"}
    assert "no such tool" in run.output
    assert not marker.exists()
    assert "bubblewrap is not installed" in server.cli("doctor")
