"""A study's manual sessions, folded from this plugin's events.

`manual.opened` and `manual.changed` carry fields of a `SessionInfo`. The other kinds are below.
"""

from typing import Any

import msgspec

from trialog import events

OPENED, CHANGED = "manual.opened", "manual.changed"
BEGAN, ENDED, HALTED = "manual.began", "manual.ended", "manual.halted"  # of a turn
QUEUED, COLLECTED = "manual.queued", "manual.collected"  # of an experiment, by `run` and `wait`
STALLED = "manual.stalled"  # a background driver could not start


class Exchange(msgspec.Struct):
    """One turn. `outcome` is None until it ends, and for ever if its process died."""

    prompt: str
    reply: str = ""
    outcome: str | None = None


class SessionInfo(msgspec.Struct, omit_defaults=True):
    """A session: a workspace, and the agent that works in it, if any."""

    session: str
    at: int = 0  # the experiment that the workspace holds
    harness: str = ""
    model: str = ""
    agent_cmd: str = ""
    conversation: str | None = None
    forked_from: str | None = None
    parent: str | None = None  # the session that delegated to it
    task: str = ""
    helpers: int = 8  # how many may be started under it, at all depths together
    depth: int = 1
    closed: bool = False
    opened: float = 0.0
    exchanges: list[Exchange] = []
    experiments: list[int] = []  # that it made
    uncollected: list[int] = []  # that it had run, and `wait` has not yet reported to it


class SessionIndex:
    def __init__(self) -> None:
        self.sessions: dict[str, SessionInfo] = {}
        self.seq = 0
        self.asked = 0.0  # when a driver was last asked for
        self.trouble = ""  # why a driver has given up since then

    def apply(self, record: events.Record) -> None:
        self.seq = record.seq
        match record.event:
            case events.PluginEvent(name=name, data=data) if name.startswith("manual."):
                self._own(name, data, record.time)
            case events.StudyResumed():
                self.trouble = ""
            case events.StudyStopped(reason=reason, finished=False, text=text) if reason not in (
                "idle",
                "crashed",
            ):
                self.trouble = text
            case events.ProposalMade(experiment=number, origin=origin) if origin.purpose == "merge":
                # A win over a former champion is settled by its merge.
                for session in self.sessions.values():
                    if origin.follows in session.uncollected:
                        session.uncollected.append(number)

    def ancestors(self, session: SessionInfo) -> list[SessionInfo]:
        """The sessions above a helper, nearest first."""
        line = []
        while session.parent:
            session = self.sessions[session.parent]
            line.append(session)
        return line

    def helpers_left(self, session: SessionInfo) -> int:
        root = [session, *self.ancestors(session)][-1]
        used = sum(
            any(above is root for above in self.ancestors(it)) for it in self.sessions.values()
        )
        return max(0, root.helpers - used) if len(self.ancestors(session)) < root.depth else 0

    def _own(self, name: str, data: dict[str, Any], time: float) -> None:
        session = self.sessions.get(data.get("session", ""))
        if name == OPENED:
            self.sessions[data["session"]] = msgspec.convert(data | {"opened": time}, SessionInfo)
        elif name == STALLED:
            self.trouble = data["text"]
        elif name == QUEUED:
            self.asked, self.trouble = time, ""
            if session and data.get("experiment") not in (None, *session.uncollected):
                session.uncollected.append(data["experiment"])
        elif session is None:
            return
        elif name == CHANGED:
            for field in data.keys() & set(SessionInfo.__struct_fields__):
                setattr(session, field, data[field])
            session.experiments += [data["at"]] if data.get("made") else []
        elif name == BEGAN:
            session.exchanges.append(Exchange(data["prompt"]))
        elif name == ENDED and session.exchanges:
            session.exchanges[-1].reply, session.exchanges[-1].outcome = (
                data["reply"],
                data["outcome"],
            )
        elif name == COLLECTED and data["experiment"] in session.uncollected:
            session.uncollected.remove(data["experiment"])
