"""What `read` and a store raise."""


class ReadError(Exception):
    """A file could not be read. The message is the program's, if it gave one."""


class StoreError(Exception):
    """Any failure of a store. `retry_after` is in seconds, where the server names a wait."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class ConnectionFailed(StoreError, ConnectionError):
    """The server cannot be reached, has hung up, or is not a gateway."""


class TimedOut(StoreError, TimeoutError):
    """No answer came in time. The server may have done what was asked."""


class AuthenticationFailed(StoreError):
    """The token is unknown or revoked."""


class RateLimited(StoreError):
    """The user has made too many requests, or has too many open uploads."""


class Unavailable(StoreError):
    """The server is busy, is out of storage or has failed."""


class Refused(StoreError):
    """The request is at fault, so repeating it will not help."""


class NotFound(Refused):
    """The `ref_id` is unknown, or is another user's."""


class TooLarge(Refused):
    """The file is over the server's limit."""


class QuotaExceeded(Refused):
    """The user has no room left for the file."""


class TypeNotAllowed(Refused):
    """The type found from the file's bytes is not among `allowed_types`. The upload has ended."""


class UploadIncomplete(Refused):
    """The upload has gaps, or is not closed yet. What was received is kept."""
