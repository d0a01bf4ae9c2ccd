"""A parent process that makes the harmless changes to files which Landlock has to refuse.

Those are to names that appear in an ancestor of a protected path after the rules were made. It
also stands in for old versions of Landlock, which allow every truncation and no move between
folders. Any other call goes on to the kernel, where Landlock decides.
"""

from __future__ import annotations

import array
import ctypes
import errno
import os
import re
import signal
import socket
from collections.abc import Callable
from contextlib import suppress
from threading import Thread
from typing import NamedTuple, NoReturn

from . import seccomp
from .libc import PATH_ONLY, call
from .paths import Paths, ancestors

_CURRENT_FOLDER, _SUBREAPER = -100, 36
_OPENS = ("open", "openat", "creat")
_OWN_FILES = re.compile(r"^/proc/(?:thread-)?self(?=/)|^/dev(?=/fd/)")
_STREAMS = {"/dev/stdout": "/dev/fd/1", "/dev/stderr": "/dev/fd/2"}


class Rules(NamedTuple):
    """What Landlock was told.

    Attributes:
        above: The ancestors of the protected paths.
        allowed: The device and inode of each file and folder that has a rule.
        version: Landlock's.
    """

    paths: Paths
    above: set[str]
    allowed: set[tuple[int, int]]
    version: int

    def covers(self, path: str) -> bool:
        """Whether a rule allows writing to this path."""
        for holder in (path, *ancestors(path)):
            if holder in self.paths.writable or os.path.dirname(holder) in self.above:
                with suppress(OSError):
                    found = os.lstat(holder)
                    return (found.st_dev, found.st_ino) in self.allowed
                break
        return False


def start(rules: Rules, restrict: Callable[[], None]) -> None:
    """Fork, and return in the child once `restrict` has run there."""
    ours, theirs = socket.socketpair()
    call("prctl", _SUBREAPER, 1, 0, 0, 0)  # a process may read only its descendants' memory
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    if child := os.fork():
        theirs.close()
        _supervise(child, ours, rules)
    with ours, theirs:
        restrict()
        try:
            listener = seccomp.listen(uninterrupted=rules.version >= 2)
        except OSError:  # as under another broker, since a process can have only one
            if rules.version < 3:
                raise
            return
        rights = socket.SOL_SOCKET, socket.SCM_RIGHTS, array.array("i", [listener])
        theirs.sendmsg([_identity(os.getpid())[0].encode()], [rights])
        os.close(listener)


def _supervise(child: int, line: socket.socket, rules: Rules) -> NoReturn:
    code = 1
    try:
        for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):  # the child gets these too
            signal.signal(number, signal.SIG_IGN)
        signal.signal(signal.SIGTERM, lambda number, _: os.kill(child, number))
        os.umask(0)
        identity, extra, _, _ = line.recvmsg(2**16, socket.CMSG_SPACE(4))
        if extra:
            broker = _Broker(array.array("i", extra[0][2])[0], identity.decode(), rules)
            Thread(target=broker.serve, daemon=True).start()
        while (ended := os.wait())[0] != child:
            pass
        status = ended[1]
        code = 128 + os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)
    finally:
        os._exit(code)


class _Broker:
    def __init__(self, listener: int, identity: str, rules: Rules) -> None:
        self._listener, self._identity, self._rules = listener, identity, rules

    def serve(self) -> None:
        while True:
            with suppress(OSError):  # the caller was killed or interrupted meanwhile
                self._decide(seccomp.receive(self._listener))

    def _decide(self, request: seccomp.Request) -> None:
        rules, flags = self._rules, _argument(request, "o")
        truncates = request.name == "truncate" or (flags & os.O_TRUNC and not flags & os.O_ACCMODE)
        try:
            texts = _texts(request)
        except OSError as error:
            texts, truncates = {}, truncates and not isinstance(error, FileNotFoundError)
        paths = [text for index, text in texts.items() if request.kinds[index] == "p"]
        if not paths or any(map(rules.paths.protects, paths)):
            if truncates:
                seccomp.answer(self._listener, request, error=errno.EACCES)
                return
        elif self._is_needed(request, paths):
            identity, mask = _identity(request.thread)
            if identity == self._identity:  # not for another user, nor out of an inner sandbox
                # On a thread, since opening a named pipe waits for its reader.
                Thread(target=self._perform, args=(request, texts, mask), daemon=True).start()
                return
        seccomp.proceed(self._listener, request)

    def _is_needed(self, request: seccomp.Request, paths: list[str]) -> bool:
        rules = self._rules
        if request.name in (*_OPENS, "truncate"):
            return not rules.covers(paths[0])
        if rules.above.intersection(paths) or _argument(request, "l"):
            return False
        folders = set(map(os.path.dirname, paths))
        return not all(map(rules.covers, folders)) or (rules.version < 2 and len(folders) > 1)

    def _perform(self, request: seccomp.Request, texts: dict[int, str], mask: int) -> None:
        arguments: list[int | bytes] = []
        for index, kind in enumerate(request.kinds):
            value = request.arguments[index]
            value = {"m": value & ~mask, "o": value | os.O_NOFOLLOW}.get(kind, value)
            arguments.append(os.fsencode(texts[index]) if index in texts else value)
        value = error = 0
        try:
            value = call("syscall", request.number, *arguments)
            if request.name in _OPENS:
                try:
                    given = seccomp.give(self._listener, request, value, _argument(request, "o"))
                finally:
                    os.close(value)
                value = given
        except OSError as failure:
            value, error = 0, failure.errno or errno.EIO
        with suppress(OSError):
            seccomp.answer(self._listener, request, value, error)


def _argument(request: seccomp.Request, kind: str) -> int:
    """The integer argument of this kind, or 0 if the call has none."""
    index = request.kinds.find(kind)
    return 0 if index < 0 else ctypes.c_int(request.arguments[index]).value


def _texts(request: seccomp.Request) -> dict[int, str]:
    """The call's strings by position, with each path made real. Empty if one cannot be."""
    process, flags = f"/proc/{request.thread}", _argument(request, "o")
    follows = request.name in (*_OPENS, "truncate") and not flags & (os.O_NOFOLLOW | os.O_EXCL)
    found, start = {}, f"{process}/cwd"
    with open(f"{process}/mem", "rb", buffering=0) as memory:
        for index, kind in enumerate(request.kinds):
            value = request.arguments[index]
            if kind == "d":
                folder = ctypes.c_int(value).value
                start = f"{process}/cwd" if folder == _CURRENT_FOLDER else f"{process}/fd/{folder}"
            elif kind in "pt":
                found[index] = os.fsdecode(os.pread(memory.fileno(), 4096, value).split(b"\0")[0])
            if kind == "p":
                path = _OWN_FILES.sub(process, _STREAMS.get(found[index], found[index]))
                head, name = os.path.split(os.path.join(start, path).rstrip("/"))
                if not path or (name in ("", ".", "..") and not follows):
                    return {}
                path = os.path.join(_real(head or "/"), name)
                found[index] = _real(path) if follows and _is_indirect(path) else path
    return found


def _is_indirect(path: str) -> bool:
    return os.path.basename(path) in (".", "..") or os.path.islink(path)


def _real(path: str) -> str:
    """A path with no links in it. Raises if it leads to nothing with a name, such as a pipe."""
    descriptor = os.open(path, PATH_ONLY)
    try:
        real = os.readlink(f"/proc/self/fd/{descriptor}")
    finally:
        os.close(descriptor)
    if not real.startswith("/") or real.endswith(" (deleted)"):
        raise FileNotFoundError(path)
    return real


def _identity(thread: int) -> tuple[str, int]:
    """A thread's user, groups, seccomp filters and root folder as one text, and its umask."""
    with open(f"/proc/{thread}/status", errors="replace") as file:
        fields = dict(line.partition(":")[::2] for line in file)
    facts = [fields.get(name) for name in ("Uid", "Gid", "Groups", "Seccomp_filters")]
    return repr([*facts, os.readlink(f"/proc/{thread}/root")]), int(fields["Umask"], 8)
