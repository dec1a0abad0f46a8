"""Runs its arguments under the unit's filters for system calls and address families.

They are built with libseccomp from systemd's own lists, as systemd builds them.
"""

import ctypes
import errno
import os
import socket
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

UNIT = Path(__file__).resolve().parents[2] / "deploy/attachd.service"

ALLOW, REFUSE, EQUALS = 0x7FFF0000, 0x00050000 | errno.EPERM, 4


class Comparison(ctypes.Structure):
    _fields_ = (
        ("argument", ctypes.c_uint),
        ("operator", ctypes.c_int),
        ("value", ctypes.c_uint64),
        ("mask", ctypes.c_uint64),
    )


def setting(name: str) -> list[str]:
    """The words of every line that sets `name`."""
    lines = (line.partition("=") for line in UNIT.read_text().splitlines())
    return [word for key, _, value in lines if key == name for word in value.split()]


def calls_in(name: str) -> Iterator[str]:
    if not name.startswith("@"):
        yield name
        return
    listing = subprocess.check_output(["systemd-analyze", "syscall-filter", name], text=True)
    for line in map(str.strip, listing.splitlines()[1:]):
        if line and not line.startswith("#"):
            yield from calls_in(line)


def restrict() -> None:
    library = ctypes.CDLL("libseccomp.so.2")
    library.seccomp_init.restype = ctypes.c_void_p
    rules = ctypes.c_void_p(library.seccomp_init(REFUSE))

    def allow(call: str, *conditions: Comparison) -> None:
        number = library.seccomp_syscall_resolve_name(call.encode())
        array = (Comparison * len(conditions))(*conditions)
        # A call that this architecture lacks is passed over.
        library.seccomp_rule_add_array(rules, ALLOW, number, len(conditions), array)

    allowed = {call for name in setting("SystemCallFilter") for call in calls_in(name)}
    for call in allowed - {"socket"}:
        allow(call)
    for family in setting("RestrictAddressFamilies"):
        allow("socket", Comparison(0, EQUALS, getattr(socket, family), 0))
    assert library.seccomp_load(rules) == 0


if __name__ == "__main__":
    restrict()
    os.execvp(sys.argv[1], sys.argv[1:])
