"""Starts wrappers by asking a small server to fork, since the driver has threads and cannot."""

import json
import socket
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from threading import RLock
from typing import Any

_SERVER = Path(__file__).with_name("nursery_server.py")


class _Nursery:
    def __init__(self) -> None:
        self._lock = RLock()
        self._users = 0
        self._server: tuple[subprocess.Popen[bytes], socket.socket] | None = None

    @contextmanager
    def warm(self) -> Iterator[None]:
        """Keep the server, once it is needed, for as long as this block lasts."""
        with self._lock:
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    self._retire()

    def spawn(
        self, request: dict[str, Any], stdio: Sequence[int], hold: Sequence[int] = ()
    ) -> socket.socket:
        """Start a wrapper that keeps `hold` open, and return a line that closes when it ends.

        `{"job": FOLDER, "env": ...}` runs a detached job. `{"argv": ..., "cwd": ..., "env": ...}`
        runs a command until the line is shut down from this side, and sends its exit code on it.
        """
        body = json.dumps(request).encode()
        ours, theirs = socket.socketpair()
        with theirs, self.warm(), self._lock:
            if self._server and self._server[0].poll() is not None:
                self._retire()
            _, channel = self._server = self._server or _start()
            socket.send_fds(channel, [len(body).to_bytes(8)], [*stdio, theirs.fileno(), *hold])
            channel.sendall(body)
        return ours

    def _retire(self) -> None:
        if self._server:
            (process, channel), self._server = self._server, None
            channel.close()
            process.wait()


def _start() -> tuple["subprocess.Popen[bytes]", socket.socket]:
    ours, theirs = socket.socketpair()
    with theirs:
        process = subprocess.Popen(
            [sys.executable, "-I", "-S", str(_SERVER)],
            stdin=theirs.fileno(),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            start_new_session=True,
        )
    return process, ours


nursery = _Nursery()
