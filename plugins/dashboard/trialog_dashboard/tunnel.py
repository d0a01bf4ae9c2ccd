"""`up --remote`: both ends of one SSH connection.

The near end writes a `_Request` to ssh's stdin, and the far end answers with its keys on stdout,
so no secret is in any process's arguments. The far end listens on a Unix socket in a private
folder, which needs no free port there, and it ends when its stdin does.
"""

import re
import secrets
import shlex
import shutil
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from threading import Thread

import msgspec

import trialog

from . import serving
from .gate import Keys

_MARK = "trialog-dashboard "  # a login may print other lines first
_TARGET = re.compile(r"((?:\w[\w.@\\-]*@)?(?:\w[\w.-]*|\[[\da-fA-F:]+\]))(?::(.*))?")
# A login shell, because studies need the PATH and the keys that the user's profile sets.
_START = shlex.quote('PATH="$PATH:$0:$HOME/.local/bin"; exec trialog up --far-end')
_NOT_FOUND = 127


class _Request(msgspec.Struct):
    socket: str
    folder: str


def connect(target: str, port: int | None, browser: bool) -> None:
    parts = _TARGET.fullmatch(target.strip())
    if not parts or (parts[2] or "").isdigit() or (parts[2] or "").startswith("//"):
        raise trialog.UsageError(
            f"--remote {target!r} is not USER@HOST or USER@HOST:PATH. A port, a key or a jump "
            "host goes in ~/.ssh/config."
        )
    if not shutil.which("ssh"):
        raise trialog.UsageError("--remote needs ssh. Install OpenSSH's client.")
    host = re.sub(r"[][]", "", parts[1])
    with serving.listen(port) as probe:
        port = int(probe.getsockname()[1])
    request = _Request(f"/tmp/trialog-{secrets.token_hex(8)}/socket", parts[2] or "")
    # Its own connection: a shared master would keep the port after this command has ended.
    options = "ExitOnForwardFailure=yes", "ServerAliveInterval=15", "ControlPath=none"
    argv = ["ssh", "-T", *(f"-o{it}" for it in options), f"-L127.0.0.1:{port}:{request.socket}"]
    argv += ["--", host, f'exec bash -lc {_START} "$PATH"']
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as ssh:
        assert ssh.stdin and ssh.stdout
        try:
            with suppress(BrokenPipeError):
                ssh.stdin.write(msgspec.json.encode(request) + b"\n")
            started = False
            for line in ssh.stdout:
                if keys := line.partition(_MARK.encode())[2]:
                    serving.announce(port, msgspec.json.decode(keys, type=Keys), browser)
                    started = True
            raise trialog.TrialogError(_why(host, ssh.wait(), started))
        except KeyboardInterrupt:
            return
        finally:
            ssh.terminate()


def _why(host: str, code: int, started: bool) -> str:
    if started:
        return f"The connection to {host} ended. Studies there go on; run this command again."
    if code == _NOT_FOUND:
        return f"{host} has no `trialog` on a login shell's PATH. Install it there."
    return f"The dashboard did not start on {host}. Fix the cause above, and try again."


def serve_far_end() -> None:
    request = msgspec.json.decode(sys.stdin.readline(), type=_Request)
    folder, path, keys = Path(request.folder).expanduser(), Path(request.socket), Keys.load()
    if request.folder:
        trialog.Project(folder)  # a path that the user named must be a repository
    server = serving.make_server(keys, folder)

    def end_with_stdin() -> None:
        sys.stdin.read()
        server.should_exit = True

    path.parent.mkdir(mode=0o700)
    try:
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(request.socket)
            listener.listen()
            print(_MARK + msgspec.json.encode(keys).decode(), flush=True)
            Thread(target=end_with_stdin, daemon=True).start()
            server.run([listener])
    finally:
        path.unlink(missing_ok=True)
        path.parent.rmdir()
