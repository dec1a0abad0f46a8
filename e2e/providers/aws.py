"""Bedrock's requests and signatures, according to botocore."""

# mypy: disable-error-code="import-untyped"

import binascii
import re
from collections.abc import Iterator
from datetime import datetime
from functools import cache
from hashlib import sha256
from typing import Any
from unittest.mock import patch
from urllib.parse import unquote

from botocore.auth import SIGV4_TIMESTAMP, SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.config import Config
from botocore.credentials import Credentials
from botocore.session import Session
from botocore.validate import ParamValidator

from harness import Json

from .recordings import Recording

ACCESS_KEY = "AKIDSTANDIN"
SECRET_KEY = "stand-in-secret"
CONTENT_HASH = "x-amz-content-sha256"


def client(service: str, url: str) -> Any:
    return _session().create_client(
        service,
        region_name="us-east-1",
        endpoint_url=url,
        aws_access_key_id=ACCESS_KEY,
        aws_secret_access_key=SECRET_KEY,
        config=Config(retries={"total_max_attempts": 1}),
    )


def model_id(recording: Recording) -> str:
    """The model in `/model/ID/converse-stream` or `/foundation-models/ID`."""
    return unquote(recording.path.removesuffix("/converse-stream").rpartition("/")[2])


def request_faults(body: Json) -> Iterator[str]:
    """The faults in the body of a ConverseStream request."""
    operation = _session().get_service_model("bedrock-runtime").operation_model("ConverseStream")
    if "modelId" in body:
        yield "$.modelId: belongs in the path"
    report = ParamValidator().validate({**body, "modelId": "any"}, operation.input_shape)
    if report.has_errors():
        yield report.generate_report()
    else:
        yield from constraint_faults(body, operation.input_shape, "$")


def constraint_faults(value: Any, shape: Any, path: str) -> Iterator[str]:
    """`ParamValidator` checks types, unions and minima, and leaves these to the service."""
    limits = shape.metadata
    if limits.get("document"):
        return
    if shape.type_name == "blob":
        try:
            value = binascii.a2b_base64(value, strict_mode=True)
        except ValueError:
            yield f"{path}: is not base64"
    if "enum" in limits and value not in limits["enum"]:
        yield f"{path}: {value!r:.60} is not one of {limits['enum']}"
    if "pattern" in limits and not re.fullmatch(limits["pattern"], value):
        yield f"{path}: {value!r:.60} does not match {limits['pattern']}"
    size = value if isinstance(value, int | float) else len(value)
    if not limits.get("min", size) <= size <= limits.get("max", size):
        yield f"{path}: {size} is outside {limits.get('min', '')}..{limits.get('max', '')}"

    if shape.type_name == "structure":
        for name, member in value.items():
            yield from constraint_faults(member, shape.members[name], f"{path}.{name}")
    elif shape.type_name == "list":
        for index, item in enumerate(value):
            yield from constraint_faults(item, shape.member, f"{path}[{index}]")
    elif shape.type_name == "map":
        for key, item in value.items():
            yield from constraint_faults(key, shape.key, f"{path}.{key}")
            yield from constraint_faults(item, shape.value, f"{path}.{key}")


def authorization(recording: Recording) -> str:
    """The header that botocore gives the same request, at the same time and in the same region."""
    headers = dict(recording.headers)
    # botocore would take this header's word for the body.
    if CONTENT_HASH in headers:
        headers[CONTENT_HASH] = sha256(recording.body.encode()).hexdigest()
    claimed = dict(re.findall(r"(\w+)=([^,\s]+)", headers["authorization"]))
    region = claimed["Credential"].split("/")[2]
    # A client may leave other headers unsigned, but not these.
    names = {name for name in headers if name == "host" or name.startswith("x-amz-")}
    names.update(claimed["SignedHeaders"].split(";"))
    request = AWSRequest(
        method=recording.method,
        url=f"http://{headers['host']}{recording.path}",
        headers={name: headers[name] for name in names},
        data=recording.body.encode(),
    )
    credentials = Credentials(ACCESS_KEY, SECRET_KEY, headers.get("x-amz-security-token"))
    then = datetime.strptime(headers["x-amz-date"], SIGV4_TIMESTAMP)
    with patch("botocore.auth.get_current_datetime", return_value=then):
        SigV4Auth(credentials, "bedrock", region).add_auth(request)
    return str(request.headers["Authorization"])


@cache
def _session() -> Any:
    return Session()
