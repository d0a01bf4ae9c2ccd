"""The system calls that change files, and a seccomp filter that reports them to a listener."""

from __future__ import annotations

import ctypes
import os
import struct
from typing import NamedTuple

from .libc import call

# One letter for each argument. d: the folder that the next path starts at; p: a path;
# t: other text; o: the flags of `open`; m: a mode; l: the flags of `linkat`; -: anything else.
_ARGUMENTS = {
    **{"open": "pom", "openat": "dpom", "creat": "pm", "truncate": "p-"},
    **{"mkdir": "pm", "mkdirat": "dpm", "rmdir": "p", "unlink": "p", "unlinkat": "dp-"},
    **{"rename": "pp", "renameat": "dpdp", "renameat2": "dpdp-"},
    **{"link": "pp", "linkat": "dpdpl", "symlink": "tp", "symlinkat": "tdp"},
}


class Machine(NamedTuple):
    """The numbers that a kind of processor gives to itself, to `seccomp` and to the calls."""

    audit: int
    seccomp: int
    calls: dict[str, int]


_MACHINES = {
    "x86_64": Machine(
        0xC000003E,
        317,
        {
            **{"open": 2, "openat": 257, "creat": 85, "truncate": 76, "mkdir": 83, "mkdirat": 258},
            **{"rmdir": 84, "unlink": 87, "unlinkat": 263, "rename": 82, "renameat": 264},
            **{"renameat2": 316, "link": 86, "linkat": 265, "symlink": 88, "symlinkat": 266},
        },
    ),
    "aarch64": Machine(
        0xC00000B7,
        277,
        {
            **{"openat": 56, "truncate": 45, "mkdirat": 34, "unlinkat": 35, "renameat": 38},
            **{"renameat2": 276, "linkat": 37, "symlinkat": 36},
        },
    ),
}
_LOAD, _IF_EQUAL, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x45, 0x06
_ALLOW, _NOTIFY = 0x7FFF0000, 0x7FC00000
_KEEP_SPECULATION, _NEW_LISTENER, _UNINTERRUPTED = 4, 8, 32
_RECEIVE, _SEND, _ADD_DESCRIPTOR = 0xC0502100, 0xC0182101, 0x40182103
_WRITES = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC


class Request(NamedTuple):
    """A system call that waits for an answer. `kinds` has a letter for each of its arguments."""

    id: int
    thread: int
    number: int
    name: str
    kinds: str
    arguments: list[int]


def listen(uninterrupted: bool) -> int:
    """Install the filter on this process, and return the listener's descriptor.

    `uninterrupted` keeps a signal from restarting a call that was received, from Linux 5.19.
    """
    if not (machine := _MACHINES.get(os.uname().machine)):
        raise OSError(f"no table of system calls for {os.uname().machine}")
    allow, notify = (_RETURN, 0, 0, _ALLOW), (_RETURN, 0, 0, _NOTIFY)
    program = [(_LOAD, 0, 0, 4), (_IF_EQUAL, 1, 0, machine.audit), allow, (_LOAD, 0, 0, 0)]
    for name, number in machine.calls.items():
        body = [notify]
        if "o" in _ARGUMENTS[name]:
            flags = 16 + 8 * _ARGUMENTS[name].index("o")
            body = [(_LOAD, 0, 0, flags), (_IF_ANY_BIT, 0, 1, _WRITES), notify, allow]
        program += [(_IF_EQUAL, 0, len(body), number), *body]
    program.append(allow)
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *it) for it in program))
    header = struct.pack("HP", len(program), ctypes.addressof(code))
    options = _KEEP_SPECULATION | _NEW_LISTENER | _UNINTERRUPTED * uninterrupted
    return call("syscall", machine.seccomp, 1, options, header)


def receive(listener: int) -> Request:
    """Wait for the next call."""
    call("ioctl", listener, _RECEIVE, buffer := ctypes.create_string_buffer(80))
    id, thread, _, number, _, _, *arguments = struct.unpack("QIIiIQ6q", buffer.raw)
    name = next(name for name, it in _MACHINES[os.uname().machine].calls.items() if it == number)
    return Request(id, thread, number, name, _ARGUMENTS[name], arguments)


def answer(listener: int, request: Request, value: int = 0, error: int = 0) -> None:
    """End the call with this result, without the kernel making it."""
    call("ioctl", listener, _SEND, struct.pack("QqiI", request.id, value, -error, 0))


def proceed(listener: int, request: Request) -> None:
    """Let the kernel make the call as usual."""
    call("ioctl", listener, _SEND, struct.pack("QqiI", request.id, 0, 0, 1))


def give(listener: int, request: Request, descriptor: int, flags: int) -> int:
    """Copy a descriptor into the caller, and return its number there."""
    message = struct.pack("QIIII", request.id, 0, descriptor, 0, flags & os.O_CLOEXEC)
    return call("ioctl", listener, _ADD_DESCRIPTOR, message)
