"""Reads the output of `codex exec --json`, and the record that Codex keeps of each thread."""

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from trialog import Entry, Turn
from trialog.events import Usage
from trialog.kit import AgentStream

_WEBSOCKET = re.compile(r"websocket|wss?://", re.I)


def home(env: Mapping[str, str]) -> Path:
    return Path(env.get("CODEX_HOME") or Path(env.get("HOME") or Path.home(), ".codex"))


class Stream(AgentStream):
    """One turn of Codex."""

    name = "Codex"
    advice = "Check `codex login status`, your account and --model."

    def __init__(self, turn: Turn) -> None:
        super().__init__(turn)
        self.total: Usage | None = None
        self._begun = False

    def read(self, event: dict[str, Any]) -> bool | None:
        match event:
            case {"type": "thread.started", "thread_id": thread}:
                self.session = thread
            case {"type": "item.completed", "item": {"type": "error", "message": text}}:
                if "bypass-hook-trust" not in text:  # these items are warnings
                    self.turn.emit(Entry("info", text))
            case {"type": "item.started", "item": {"type": "command_execution", "command": text}}:
                self._begun = True
                self.call("shell", text)
            case {"type": "item.completed", "item": item}:
                self._begun = True
                self._item(item)
            case {"type": "error", "message": text}:
                # Where a WebSocket is refused, Codex goes on to try plain HTTPS.
                refused = self.complain(text) == "stop" and not _WEBSOCKET.search(text)
                # Its other retries end within half a minute, but it waits for a network for ever.
                return refused or ("waiting for network" in text and not self._begun)
            case {"type": "turn.failed", "error": {"message": text}}:
                if not self.trouble or self.trouble[1] != text:
                    self.complain(text)
            case {"type": "turn.completed"}:
                self.finished = True
                self.total = _usage(event["usage"]) if event.get("usage") else None
        return None

    def threads(self, thread: str = "*") -> set[Path]:
        return set(home(self.turn.env).glob(f"sessions/*/*/*/rollout-*-{thread}.jsonl"))

    def recorded(self, thread: str) -> Usage:
        """A thread's totals so far, which the stream gives only after a turn that succeeds."""
        total = Usage()
        for path in self.threads(thread) if thread else ():
            with path.open("rb") as lines:
                for line in lines:
                    if b'"token_count"' in line and line.endswith(b"\n"):
                        match json.loads(line):
                            case {"payload": {"info": {"total_token_usage": counts}}}:
                                total = _usage(counts)
        return total

    def begun_here(self, known: set[Path]) -> str:
        """The thread that a person began in this worktree since `known` was listed."""
        for path in sorted(self.threads() - known, reverse=True):
            with path.open("rb") as lines:
                first = lines.readline()
            match json.loads(first) if first.endswith(b"\n") else None:
                case {"payload": {"id": str(thread), "cwd": folder, "source": str()}}:
                    if os.path.realpath(folder) == os.path.realpath(self.turn.worktree):
                        return thread
        return ""

    def _item(self, item: dict[str, Any]) -> None:
        match item:
            case {"type": "agent_message", "text": text}:
                self.say(text)
            case {"type": "reasoning", "text": text}:
                self.turn.emit(Entry("thinking", text))
            case {"type": "command_execution", "aggregated_output": text}:
                self.turn.emit(Entry("result", text, "shell"))
            case {"type": "file_change", "changes": changes}:
                self.call("apply_patch", changes)
            case {"type": kind, **rest}:
                self.call(kind, rest)


def _usage(counts: dict[str, int]) -> Usage:
    cached = counts.get("cached_input_tokens", 0)
    if not counts["input_tokens"]:  # the provider gave no counts
        return Usage()
    return Usage(counts["input_tokens"] - cached, counts["output_tokens"], cached)
