"""Checks JSON against an SDK's type annotations.

Pydantic would coerce values, check an `Iterable` only when it is read, and let unknown keys by.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NotRequired, Required, Union, get_args, get_origin

from pydantic import BaseModel
from typing_extensions import get_type_hints, is_typeddict

# Protobuf's JSON takes either alphabet, with or without padding.
BASE64 = re.compile(r"[A-Za-z0-9+/_-]*={0,2}")


@dataclass(frozen=True)
class Checker:
    amendments: Mapping[type, Mapping[str, Any]] = field(default_factory=dict)
    """Fields to add to a type, or to replace in it."""

    def faults(self, value: Any, hint: Any, path: str = "$") -> Iterator[str]:
        origin = get_origin(hint)
        args = get_args(hint)
        if hint in (Any, object):
            return
        if origin in (Annotated, Required, NotRequired):
            yield from self.faults(value, args[0], path)
        elif origin in (Union, UnionType):
            attempts = [list(self.faults(value, arm, path)) for arm in args]
            yield from min(attempts, key=lambda faults: _distance(faults, path))
        elif origin is Literal:
            yield from _choice_faults(value, args, path)
        elif _is(hint, Enum):
            yield from _choice_faults(value, [member.value for member in hint], path)
        elif isinstance(value, dict) and (is_typeddict(hint) or _is(hint, BaseModel)):
            yield from self._object_faults(value, hint, path)
        elif isinstance(value, dict) and _is(origin, Mapping):
            for key, item in value.items():
                yield from self.faults(item, args[1], f"{path}.{key}")
        elif isinstance(value, list) and _is(origin, Iterable) and not _is(origin, Mapping):
            for index, item in enumerate(value):
                yield from self.faults(item, args[0], f"{path}[{index}]")
        elif not _is_scalar(value, hint):
            yield f"{path}: {value!r:.60} is not {getattr(hint, '__name__', hint)}"

    def _object_faults(self, value: dict[str, Any], kind: type, path: str) -> Iterator[str]:
        fields = {**_fields(kind), **self.amendments.get(kind, {})}
        for name, hint in fields.items():
            if name in value:
                yield from self.faults(value[name], hint, f"{path}.{name}")
            elif get_origin(hint) is Required:
                yield f"{path}.{name}: missing from {kind.__name__}"
        for name in sorted(value.keys() - fields.keys()):
            yield f"{path}.{name}: unknown to {kind.__name__}"


@cache
def _fields(kind: type) -> dict[str, Any]:
    """A type's fields by their names in JSON, with `Required` around those that are."""
    if issubclass(kind, BaseModel):
        kind.model_rebuild()
        required: Any = Required
        return {
            info.alias or name: required[info.annotation] if info.is_required() else info.annotation
            for name, info in kind.model_fields.items()
        }
    return get_type_hints(kind, include_extras=True)


def _is(hint: Any, base: type) -> bool:
    return isinstance(hint, type) and issubclass(hint, base)


def _is_scalar(value: Any, hint: Any) -> bool:
    if hint is bytes:
        return isinstance(value, str) and BASE64.fullmatch(value) is not None
    if hint is float:
        return type(value) in (int, float)
    return hint in (str, int, bool, NoneType) and type(value) is hint


def _choice_faults(value: Any, choices: Iterable[Any], path: str) -> Iterator[str]:
    if not any(type(value) is type(choice) and value == choice for choice in choices):
        yield f"{path}: {value!r:.60} is not one of {list(choices)}"


def _distance(faults: list[str], path: str) -> tuple[bool, int]:
    """Ranks a union's arms, so that the faults reported are those of the arm that was meant."""
    tags = (f"{path}:", f"{path}.type:", f"{path}.role:")
    return any(fault.startswith(tags) for fault in faults), len(faults)
