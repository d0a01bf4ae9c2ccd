"""How a workflow ended, and its export as `handoff.json`, the format of the autoresearch skill."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import msgspec

Status = Literal[
    "COMPLETE", "BOUNDED", "CONVERGED", "SATURATED", "USER_INTERRUPT", "ERROR", "DRY_RUN",
    "ROLLBACK", "PLATEAU", "CEILING", "BLOCKED",
]  # fmt: skip


@dataclass(frozen=True)
class Result:
    """How a workflow ended. `config` is for the next link; `extra` adds keys to handoff.json."""

    status: Status
    text: str
    config: Mapping[str, Any] = field(default_factory=dict)
    extra: Mapping[str, Any] = field(default_factory=dict)
    exit_code: int = 0


class Handoff(msgspec.Struct):
    """What a workflow passes to the next. `data` is the whole of its handoff.json."""

    source: str
    status: str
    text: str
    findings: list[dict[str, Any]]
    config: dict[str, Any]
    exit_code: int
    data: dict[str, Any]


def export(result: Result, **facts: object) -> Handoff:
    """The handoff of a result. `facts` are the keys that the workflow's base class knows."""
    ending = {"status": result.status, "summary": result.text, "exit_code": result.exit_code}
    data = {"version": "2.1.0", **facts, **ending, **result.extra}
    return read(msgspec.json.decode(msgspec.json.encode(data)))


def read(data: dict[str, Any]) -> Handoff:
    """A handoff from the content of its file."""
    own = {it: data[it] for it in ("source", "status", "findings", "config", "exit_code")}
    return msgspec.convert(own | {"text": data["summary"], "data": data}, Handoff)
