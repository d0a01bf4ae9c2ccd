"""Runs an agent's program for one turn."""

import os
import select
import socket
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from tempfile import TemporaryFile
from typing import Literal

from trialog.model.agents import Turn

from ..jobs.fork_client import fork_server

_LONGEST_LINE = 16 * 2**20
_TAIL = 8000


@dataclass(frozen=True)
class AgentExit:
    """How the program ended. `stopped` means that `on_line` asked for it."""

    outcome: Literal["exited", "timeout", "cancelled", "stopped"]
    code: int
    stderr: str  # its end


def run_agent(
    turn: Turn,
    argv: Sequence[str],
    on_line: Callable[[str], bool | None],
    stdin: str = "",
    env: Mapping[str, str] | None = None,
) -> AgentExit:
    """Run a program in the turn's worktree, under its prefix, timeout and cancellation.

    `on_line` gets each line of stdout, and ends the program by returning True. `env` adds to the
    turn's. No descendant outlives the call, or the driver.
    """
    deadline = time.monotonic() + turn.timeout
    request = {"argv": [*turn.prefix, *argv], "cwd": str(turn.worktree)}
    (out, their_out), (err, their_err) = os.pipe(), os.pipe()
    with ExitStack() as stack:
        waiting = select.poll()
        for pipe in (out, err):
            stack.callback(os.close, pipe)
            waiting.register(pipe, select.POLLIN)
        with (
            open(their_out, "wb"),
            open(their_err, "wb"),
            TemporaryFile(dir=turn.scratch) as source,
        ):
            source.write(stdin.encode(errors="replace"))
            source.seek(0)
            stdio = source.fileno(), their_out, their_err
            line = fork_server.spawn({**request, "env": {**turn.env, **(env or {})}}, stdio)
        stack.enter_context(line)
        pending, errors, left = bytearray(), b"", 2
        outcome: Literal["exited", "timeout", "cancelled", "stopped"] = "exited"
        try:
            while left and outcome == "exited":
                for pipe, _ in waiting.poll(100):
                    data = os.read(pipe, 2**16)
                    if not data:
                        waiting.unregister(pipe)
                        left -= 1
                    if pipe == err:
                        errors = (errors + data)[-_TAIL:]
                    elif any(on_line(text) for text in _lines(pending, data)):
                        outcome = "stopped"
                if left and turn.cancel.is_set():
                    outcome = "cancelled"
                elif left and time.monotonic() > deadline:
                    outcome = "timeout"
        finally:
            with suppress(OSError):
                line.shutdown(socket.SHUT_WR)
            code = line.recv(16, socket.MSG_WAITALL)  # until the wrapper, too, has ended
    return AgentExit(outcome, int(code or 137), errors.decode(errors="replace"))


def _lines(pending: bytearray, data: bytes) -> list[str]:
    """Add `data` to `pending`, and take out the lines that are complete."""
    pending += data
    if not data or len(pending) > _LONGEST_LINE:
        end = len(pending)
    else:
        end = pending.rfind(b"\n", len(pending) - len(data)) + 1
    text = pending[:end].decode(errors="replace")
    del pending[:end]
    return text.removesuffix("\n").split("\n") if text else []
