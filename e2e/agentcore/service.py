"""The service's operations, and the faults that a test can put in them."""

import threading
from dataclasses import dataclass
from typing import Self

from harness import Attachd, Json
from harness.sandbox import Sandbox

from .protocol import ServiceError, invalid
from .server import Server
from .session import Session
from .signature import ACCESS_KEY, REGION, SECRET_KEY

INTERPRETER = "aws.codeinterpreter.v1"
TOOL_ARGUMENTS = {
    "executeCode": {"code", "language"},
    "writeFiles": {"content"},
    "readFiles": {"paths"},
}


@dataclass(frozen=True)
class Call:
    name: str  # `start`, `stop`, `get`, `list`, or the name of a tool
    fields: Json


@dataclass(frozen=True)
class Fault:
    name: str
    error: ServiceError
    after: bool


class AgentCore(Sandbox):
    """Serves inside a `with` block. Each request that is signed and valid is added to `calls`."""

    def __init__(self) -> None:
        self._server = Server(self._answer)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.calls: list[Call] = []
        self.refusals = self._server.refusals
        self.sessions: dict[str, Session] = {}
        # A session is running this many seconds before its caller hears of it.
        self.start_delay = 0.0
        self._faults: list[Fault] = []
        self._stop_tokens: set[tuple[str, str]] = set()
        self._lock = threading.RLock()
        self._closing = threading.Event()
        service = {
            "endpoint": self.url,
            "region": REGION,
            "interpreter": INTERPRETER,
            "session_seconds": 3600,
        }
        super().__init__(
            {"provider": "agentcore", "agentcore": service},
            {"AWS_ACCESS_KEY_ID": ACCESS_KEY, "AWS_SECRET_ACCESS_KEY": SECRET_KEY},
        )

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()
        for session in self.running():
            session.end()

    def running(self) -> list[Session]:
        with self._lock:
            return [session for session in self.sessions.values() if session.status == "READY"]

    def processes(self, server: Attachd) -> dict[int, str]:
        return {pid: name for each in self.running() for pid, name in each.processes().items()}

    def calls_of(self, name: str) -> list[Json]:
        return [call.fields for call in self.calls if call.name == name]

    @property
    def pending_faults(self) -> int:
        return len(self._faults)

    def throttle(self, name: str, times: int = 1, *, in_stream: bool = False) -> None:
        """Refuses the next calls of this name: with 429, or with 200 and then an exception."""
        error = ServiceError("ThrottlingException", "Rate exceeded", in_stream=in_stream)
        with self._lock:
            self._faults += [Fault(name, error, after=False)] * times

    def fail(self, name: str, *, in_stream: bool = False, after: bool = False) -> None:
        """Fails the next call of this name with 500. With `after`, its work is done first."""
        error = ServiceError("InternalServerException", "Internal error", in_stream=in_stream)
        with self._lock:
            self._faults.append(Fault(name, error, after))

    def expire(self, session: Session, *, forget: bool = False) -> None:
        """A tool's call then gets 400, or with `forget` 404. A client must expect either."""
        session.is_forgotten = forget
        session.end()

    def _answer(self, operation: str, fields: Json) -> Json:
        name = fields["name"] if operation == "invoke" else operation
        with self._lock:
            self.calls.append(Call(name, fields))
            fault = next((fault for fault in self._faults if fault.name == name), None)
            if fault:
                self._faults.remove(fault)
        if fault and not fault.after:
            raise fault.error
        if (interpreter := fields["codeInterpreterIdentifier"]) != INTERPRETER:
            message = f"Code interpreter {interpreter} was not found"
            raise ServiceError("ResourceNotFoundException", message)
        operations = {
            "start": self._start,
            "invoke": self._invoke,
            "stop": self._stop,
            "get": self._get,
            "list": self._list,
        }
        output = operations[operation](fields)
        if fault:
            raise fault.error
        return output

    def _start(self, fields: Json) -> Json:
        token = fields.get("clientToken")
        request = {name: value for name, value in fields.items() if not name.startswith("trace")}
        with self._lock:
            earlier = (s for s in self.sessions.values() if s.request.get("clientToken") == token)
            session = (next(earlier, None) if token else None) or Session(request)
            self.sessions[session.id] = session
        if session.request != request:
            message = "The client token was used with other parameters"
            raise invalid(message, "IdempotentParameterMismatchException")
        self._closing.wait(self.start_delay)
        return {**_identity(session), "createdAt": session.created}

    def _invoke(self, fields: Json) -> Json:
        tool, arguments = fields["name"], fields.get("arguments", {})
        if tool not in TOOL_ARGUMENTS or arguments.get("language", "python") != "python":
            raise invalid(f"The stand-in has only Python, and {', '.join(TOOL_ARGUMENTS)}")
        if missing := TOOL_ARGUMENTS[tool] - arguments.keys():
            raise invalid(f"{tool} requires {', '.join(sorted(missing))}")
        if any(("text" in file) == ("blob" in file) for file in arguments.get("content", [])):
            raise invalid("A file requires either text or blob")
        return self._find(fields).call(tool, arguments)

    def _stop(self, fields: Json) -> Json:
        session = self._find(fields)
        token = (session.id, fields.get("clientToken", ""))
        with self._lock:
            if session.status != "READY" and token not in self._stop_tokens:
                message = f"Code interpreter session {session.id} is already terminated"
                raise ServiceError("ConflictException", message)
            if "clientToken" in fields:
                self._stop_tokens.add(token)
            session.end()
        return {**_identity(session), "lastUpdatedAt": session.updated}

    def _get(self, fields: Json) -> Json:
        session = self._find(fields)
        return {**_summary(session), "sessionTimeoutSeconds": session.seconds}

    def _list(self, fields: Json) -> Json:
        with self._lock:
            known = [session for session in self.sessions.values() if not session.is_forgotten]
        found = [each for each in known if each.status == fields.get("status", each.status)]
        if not (token := fields.get("nextToken", "0")).isdecimal():
            raise invalid("nextToken is not valid")
        end = int(token) + fields.get("maxResults", 10)
        items = [{**_summary(s), "lastUpdatedAt": s.updated} for s in found[int(token) : end]]
        return {"items": items, "nextToken": str(end)} if end < len(found) else {"items": items}

    def _find(self, fields: Json) -> Session:
        if "sessionId" not in fields:
            raise invalid("sessionId is required")
        session = self.sessions.get(fields["sessionId"])
        if not session or session.is_forgotten:
            message = f"Code interpreter session {fields['sessionId']} was not found"
            raise ServiceError("ResourceNotFoundException", message)
        return session


def _identity(session: Session) -> Json:
    return {"codeInterpreterIdentifier": INTERPRETER, "sessionId": session.id}


def _summary(session: Session) -> Json:
    named = {"name": session.request["name"]} if "name" in session.request else {}
    return {**_identity(session), **named, "status": session.status, "createdAt": session.created}
