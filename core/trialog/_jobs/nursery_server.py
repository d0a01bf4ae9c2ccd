"""Forks wrappers on request, which is far quicker than starting Python for each. Runs as a script.

It reads requests from the socket on its stdin, and leaves when that closes. See `nursery.py`.
"""

import json
import os
import select
import signal
import socket
import sys
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from . import wrapper
else:
    sys.path.append(os.path.dirname(__file__))
    import wrapper


def serve(channel: socket.socket) -> None:
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # so the dead need no collecting
    while True:
        header, descriptors, _, _ = socket.recv_fds(channel, 8, 16)
        if not header:
            return
        body, size = b"", int.from_bytes(header)
        while len(body) < size and (more := channel.recv(size - len(body))):
            body += more
        if not os.fork():
            try:
                channel.detach()
                grow(json.loads(body), descriptors)
            except BaseException as error:
                os.write(2, f"{error}\n".encode(errors="replace"))
            finally:
                os._exit(0)
        for descriptor in descriptors:
            os.close(descriptor)


def grow(request: dict[str, Any], descriptors: list[int]) -> None:
    """The first three descriptors become stdio. The fourth, the line, closes when this ends."""
    os.setsid()
    for target, source in enumerate(descriptors[:3]):
        os.dup2(source, target)
        os.close(source)
    os.environ.clear()
    os.environ.update(request["env"])
    if "job" in request:
        wrapper.job(request["job"], locked=True)
        return
    line = descriptors[3]
    os.chdir(request["cwd"])
    supervisor = wrapper.Supervisor(lambda: bool(select.select([line], [], [], 0)[0]))
    _, code, _ = supervisor.run(request["argv"], None, {})
    os.write(line, b"%d" % (143 if code is None else code))


if __name__ == "__main__":
    serve(socket.socket(fileno=0))
