"""attachd signs a request to Bedrock as botocore does."""

from dataclasses import replace

import pytest

from providers import aws
from providers.recordings import recordings

SIGNED = [
    each
    for each in recordings()
    if each.wire == "bedrock"
    and each.headers.get("authorization", "").startswith("AWS4-HMAC-SHA256")
]


@pytest.mark.parametrize("recording", SIGNED, ids=repr)
def test_the_signature_is_botocores(recording):
    assert recording.headers["authorization"] == aws.authorization(recording)


def test_another_body_has_another_signature():
    changed = replace(SIGNED[0], body=SIGNED[0].body + " ")
    assert aws.authorization(changed) != aws.authorization(SIGNED[0])


def test_models_whose_ids_need_escaping_were_recorded():
    models = {aws.model_id(each) for each in SIGNED}
    arns = {model for model in models if model.startswith("arn:")}
    assert arns
    assert any(":" in model for model in models - arns)
