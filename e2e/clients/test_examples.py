"""The examples in docs/clients.md, as they are written."""

import re
import sys
from pathlib import Path

import pytest

from .errand import FACT

PAGE = (Path(__file__).parents[2] / "docs/clients.md").read_text()


def each_example(language):
    examples = re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)
    assert examples
    return pytest.mark.parametrize("example", examples, ids=range(len(examples)))


@each_example("python")
def test_a_python_example_sends_the_pdf(run_program, example):
    assert FACT in run_program(sys.executable, "-c", example)


@each_example("js")
def test_a_node_example_sends_the_pdf(run_node, example):
    assert FACT in run_node(example)
