"""The service's requests, errors and event streams, according to botocore's model of it."""

# mypy: disable-error-code="import-untyped"

import json
import re
import struct
from dataclasses import dataclass
from email.message import Message
from functools import cache
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit
from zlib import crc32

from botocore.session import Session
from botocore.validate import ParamValidator

from harness import Json
from providers.aws import constraint_faults

OPERATIONS = {
    "start": "StartCodeInterpreterSession",
    "invoke": "InvokeCodeInterpreter",
    "stop": "StopCodeInterpreterSession",
    "get": "GetCodeInterpreterSession",
    "list": "ListCodeInterpreterSessions",
}
# These come from AWS's front end, and are in no service's model.
FRONT_END_STATUS = {
    "IncompleteSignatureException": 403,
    "InvalidSignatureException": 403,
    "MissingAuthenticationTokenException": 403,
    "RequestEntityTooLargeException": 413,
    "UnknownOperationException": 404,
    "UnrecognizedClientException": 403,
}


@dataclass(frozen=True)
class Request:
    method: str
    target: str
    headers: Message
    body: bytes


class ServiceError(Exception):
    def __init__(self, kind: str, message: str, *, in_stream: bool = False, **fields: str) -> None:
        super().__init__(f"{kind}: {message}")
        self.kind = kind
        self.in_stream = in_stream
        self.body = {"message": message, **fields}

    @property
    def status(self) -> int:
        if self.kind in FRONT_END_STATUS:
            return FRONT_END_STATUS[self.kind]
        return int(_model().shape_for(self.kind).metadata["error"]["httpStatusCode"])


def invalid(message: str, reason: str = "FieldValidationFailed") -> ServiceError:
    return ServiceError("ValidationException", message, reason=reason)


def parse(request: Request) -> tuple[str, Json]:
    """The operation's key in `OPERATIONS`, and its input, which fits the model."""
    path = urlsplit(request.target).path
    for key, name in OPERATIONS.items():
        operation = _model().operation_model(name)
        route = re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", operation.http["requestUri"])
        if request.method == operation.http["method"] and (found := re.fullmatch(route, path)):
            return key, _input(request, operation.input_shape, found.groupdict())
    raise ServiceError("UnknownOperationException", f"No operation is at {request.method} {path}")


def _input(request: Request, shape: Any, labels: dict[str, str]) -> Json:
    if request.body and request.headers.get_content_type() != "application/json":
        raise invalid("The body's type is not application/json", "CannotParse")
    try:
        fields = json.loads(request.body or b"{}")
    except ValueError:
        fields = None
    if not isinstance(fields, dict):
        raise invalid("The body is not a JSON object", "CannotParse")

    places: dict[str, Any] = {
        "uri": {name: unquote(label) for name, label in labels.items()},
        "querystring": dict(parse_qsl(urlsplit(request.target).query)),
        "header": request.headers,
    }
    for name, member in shape.members.items():
        if place := member.serialization.get("location"):
            if name in fields:
                raise invalid(f"{name} belongs in the {place}")
            if (value := places[place].get(member.serialization["name"])) is not None:
                fields[name] = value

    report = ParamValidator().validate(fields, shape)
    if report.has_errors():
        raise invalid(report.generate_report())
    if fault := next(constraint_faults(fields, shape, "$"), None):
        raise invalid(fault)
    return fields


def result_event(result: Json) -> bytes:
    return _message({":message-type": "event", ":event-type": "result"}, result)


def exception_event(error: ServiceError) -> bytes:
    """It is named for its member of the stream's union, which begins in lower case."""
    member = error.kind[0].lower() + error.kind[1:]
    return _message({":message-type": "exception", ":exception-type": member}, error.body)


def _message(headers: dict[str, str], body: Json) -> bytes:
    string_type = 7
    head = b""
    for name, value in {**headers, ":content-type": "application/json"}.items():
        head += bytes([len(name)]) + name.encode()
        head += struct.pack(">BH", string_type, len(value)) + value.encode()
    payload = json.dumps(body).encode()
    prelude = struct.pack(">II", 16 + len(head) + len(payload), len(head))
    message = prelude + struct.pack(">I", crc32(prelude)) + head + payload
    return message + struct.pack(">I", crc32(message))


@cache
def _model() -> Any:
    return Session().get_service_model("bedrock-agentcore", "2024-02-28")
