"""Checks a request's Signature Version 4, and refuses in the words that AWS uses."""

import hmac
import re
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from urllib.parse import parse_qsl, quote, urlsplit

from .protocol import Request, ServiceError

ACCESS_KEY = "AKIDSTANDIN"
SECRET_KEY = "stand-in-secret"
REGION = "us-east-1"
ALGORITHM = "AWS4-HMAC-SHA256"
AUTHORIZATION = re.compile(
    ALGORITHM + r" Credential=([^/]+)/([^,]+), ?SignedHeaders=([^,]+), ?Signature=([0-9a-f]{64})"
)


def verify(request: Request) -> None:
    if "authorization" not in request.headers:
        raise ServiceError("MissingAuthenticationTokenException", "Missing Authentication Token")
    claimed = AUTHORIZATION.fullmatch(request.headers["authorization"])
    stamp = request.headers.get("x-amz-date", "")
    if not claimed or not re.fullmatch(r"\d{8}T\d{6}Z", stamp):
        raise ServiceError("IncompleteSignatureException", "Authorization header is malformed.")
    access_key, claimed_scope, names, signature = claimed.groups()
    if access_key != ACCESS_KEY:
        message = "The security token included in the request is invalid."
        raise ServiceError("UnrecognizedClientException", message)

    scope = f"{stamp[:8]}/{REGION}/bedrock-agentcore/aws4_request"
    if claimed_scope != scope:
        raise _invalid(f"Credential should be scoped to {scope}.")
    if abs(datetime.now(UTC) - datetime.fromisoformat(stamp)) > timedelta(minutes=5):
        raise _invalid(f"Signature expired: {stamp}")
    for name in map(str.lower, request.headers):
        if (name == "host" or name.startswith("x-amz-")) and name not in names.split(";"):
            raise _invalid(f"'{name}' must be a 'SignedHeader' in the AWS Authorization.")

    canonical = _canonical(request, names)
    to_sign = "\n".join([ALGORITHM, stamp, scope, sha256(canonical.encode()).hexdigest()])
    digest = f"AWS4{SECRET_KEY}".encode()
    for part in [*scope.split("/"), to_sign]:
        digest = hmac.digest(digest, part.encode(), "sha256")
    if digest.hex() != signature:
        # AWS quotes the signed headers, and so any session token.
        raise _invalid(
            "The request signature we calculated does not match the signature you provided. "
            "Check your AWS Secret Access Key and signing method. "
            "Consult the service documentation for details.\n\n"
            f"The Canonical String for this request should have been\n'{canonical}'\n\n"
            f"The String-to-Sign should have been\n'{to_sign}'\n"
        )


def _canonical(request: Request, names: str) -> str:
    url = urlsplit(request.target)
    pairs = parse_qsl(url.query, keep_blank_values=True)
    query = sorted((quote(name, safe=""), quote(value, safe="")) for name, value in pairs)
    headers = ""
    for name in names.split(";"):
        values = (" ".join(value.split()) for value in request.headers.get_all(name, []))
        headers += f"{name}:{','.join(values)}\n"
    lines = [request.method, quote(url.path), "&".join(map("=".join, query)), headers, names]
    return "\n".join([*lines, sha256(request.body).hexdigest()])


def _invalid(message: str) -> ServiceError:
    return ServiceError("InvalidSignatureException", message)
