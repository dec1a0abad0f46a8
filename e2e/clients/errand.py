"""What every client is given to do: send a PDF, run a tool of its own, and stream the answer."""

import base64

from harness import ScriptedModel, ToolCall, make_pdf

FACT = "The harbour froze in January."
PDF = make_pdf("Harbour report", FACT)
PDF_BASE64 = base64.b64encode(PDF).decode()
PDF_URL = f"data:application/pdf;base64,{PDF_BASE64}"
QUESTION = "When did it freeze, and how high is the tide?"
THINKING = "The report has no tides."
ANSWER = "In January [report.pdf, p. 2]. The tide is 4 metres."


def tide(port: str) -> str:
    """The height of the tide at a port."""
    return f"4 metres at {port}"


class Errand:
    """The model thinks, searches with attachd's tool, calls the client's `tide`, and answers."""

    def __init__(self, model: ScriptedModel) -> None:
        self._model = model
        search = ToolCall("search_files", {"query": "harbour"})
        model.script(search, ToolCall("tide", {"port": "Oban"}, THINKING), ANSWER)

    def check(self, deltas: list[str], keeps_state: bool = True) -> None:
        """`deltas` is the text that the client streamed."""
        assert "".join(deltas) == ANSWER
        assert len(deltas) > 1
        assert len(self._model.requests) == 3
        assert FACT in self._model.prompt(0)
        *_, found, call, result = self._model.requests[-1]["messages"]
        assert result["content"] == tide("Oban")
        if keeps_state:  # which has the search and the thinking, both hidden from the client
            assert call.get("reasoning_content") == THINKING
            assert found["role"] == "tool"
            assert FACT in found["content"]
