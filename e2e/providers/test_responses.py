"""The stand-ins answer as the real services do: each maker's SDK reads what they meant."""

import openai
import pytest

from providers.readers import SDKS
from providers.recordings import WIRES, recordings

# The Gemini SDK only warns of a value that its enums lack.
pytestmark = pytest.mark.filterwarnings("error:.* is not a valid ")

GENERATIONS = [each for each in recordings() if each.generates]
FAILURES = [each for each in GENERATIONS if each.expect == {"error": True}]
REPLIES = [each for each in GENERATIONS if each.expect != {"error": True}]
DESCRIPTIONS = [each for each in recordings() if not each.generates and each.status == 200]


@pytest.mark.parametrize("recording", REPLIES, ids=repr)
def test_the_sdk_reads_the_reply(recording, replay):
    assert SDKS[recording.wire].generate(replay(recording)) == recording.expect


@pytest.mark.parametrize("recording", FAILURES, ids=repr)
def test_the_sdk_reports_the_error(recording, replay):
    sdk = SDKS[recording.wire]
    with pytest.raises(sdk.errors) as raised:
        sdk.generate(replay(recording))
    # These share a base with the provider's errors, but mean that the SDK could not read it.
    assert raised.type not in (openai.APIResponseValidationError, openai.APIConnectionError)


@pytest.mark.parametrize("recording", DESCRIPTIONS, ids=repr)
def test_the_sdk_reads_the_description(recording, replay):
    assert SDKS[recording.wire].describe(replay(recording))


@pytest.mark.parametrize("wire", WIRES)
def test_text_a_call_and_an_error_were_recorded(wire):
    replies = [each.expect for each in REPLIES if each.wire == wire]
    assert any(reply["text"] for reply in replies)
    assert any(reply["calls"] for reply in replies)
    assert any(each.wire == wire for each in FAILURES)


def test_descriptions_were_recorded():
    assert {each.wire for each in DESCRIPTIONS} >= {"anthropic", "gemini", "bedrock", "ollama"}
