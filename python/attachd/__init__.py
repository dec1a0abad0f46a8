"""Reads documents, and stores attachments on an attachd server.

`read` gives a file's pages, blocks and tables. `AttachmentStore` is PraisonAI's
`AttachmentStoreProtocol` over a server's gateway, and needs `websockets`.
"""

from ._document import Block, Cell, Document, Omission, Page, Span, Table
from ._read import read
from ._store import AttachmentRef, AttachmentStore
from .errors import (
    AuthenticationFailed,
    ConnectionFailed,
    NotFound,
    QuotaExceeded,
    RateLimited,
    ReadError,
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
    "Block",
    "Cell",
    "ConnectionFailed",
    "Document",
    "NotFound",
    "Omission",
    "Page",
    "QuotaExceeded",
    "RateLimited",
    "ReadError",
    "Refused",
    "Span",
    "StoreError",
    "Table",
    "TimedOut",
    "TooLarge",
    "TypeNotAllowed",
    "Unavailable",
    "UploadIncomplete",
    "read",
]
