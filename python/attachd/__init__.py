"""PraisonAI's `AttachmentStoreProtocol`, over an attachd server's gateway."""

from ._store import AttachmentRef, AttachmentStore
from .errors import (
    AuthenticationFailed,
    ConnectionFailed,
    NotFound,
    QuotaExceeded,
    RateLimited,
    Refused,
    StoreError,
    TimedOut,
    TooLarge,
    TypeNotAllowed,
    Unavailable,
    UploadIncomplete,
)

__all__ = [
    "AttachmentRef",
    "AttachmentStore",
    "AuthenticationFailed",
    "ConnectionFailed",
    "NotFound",
    "QuotaExceeded",
    "RateLimited",
    "Refused",
    "StoreError",
    "TimedOut",
    "TooLarge",
    "TypeNotAllowed",
    "Unavailable",
    "UploadIncomplete",
]
