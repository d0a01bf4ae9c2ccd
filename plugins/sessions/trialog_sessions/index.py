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

    name: str = msgspec.field(name="session")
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


class SessionIndex(msgspec.Struct):
    """A study's sessions by name, and how its background driver stands."""

    sessions: dict[str, SessionInfo] = {}
    asked: float = 0.0  # when a driver was last asked for
    trouble: str = ""  # why a driver has given up since then

    def ancestors(self, session: SessionInfo) -> list[SessionInfo]:
        """The sessions above a helper, nearest first."""
        line = []
        while session.parent:
            session = self.sessions[session.parent]
            line.append(session)
        return line

    def helpers_left(self, session: SessionInfo) -> int:
        """How many more helpers a session may start."""
        root = [session, *self.ancestors(session)][-1]
        used = sum(
            any(above.name == root.name for above in self.ancestors(it))
            for it in self.sessions.values()
        )
        return max(0, root.helpers - used) if len(self.ancestors(session)) < root.depth else 0


class IndexReducer:
    """Folds a study's events into its `SessionIndex`."""

    def initial(self) -> SessionIndex:
        return SessionIndex()

    def apply(self, view: SessionIndex, record: events.Record) -> SessionIndex:
        match record.event:
            case events.PluginEvent(name=name, data=data) if name.startswith("manual."):
                _apply_own(view, name, data, record.time)
            case events.StudyResumed():
                view.trouble = ""
            case events.StudyStopped() as stop if stop.reason not in ("idle", "crashed"):
                if not stop.finished or stop.reason.startswith("max-"):  # a budget binds runs too
                    view.trouble = stop.text
            case events.ProposalMade(experiment=number, origin=origin) if origin.purpose == "merge":
                # A win over a former champion is settled by its merge.
                for session in view.sessions.values():
                    if origin.follows in session.uncollected:
                        session.uncollected.append(number)
        return view


def _apply_own(index: SessionIndex, kind: str, data: dict[str, Any], time: float) -> None:
    session = index.sessions.get(data.get("session", ""))
    if kind == OPENED:
        index.sessions[data["session"]] = msgspec.convert(data | {"opened": time}, SessionInfo)
    elif kind == STALLED:
        index.trouble = data["text"]
    elif kind == QUEUED:
        index.asked, index.trouble = time, ""
        if session and data.get("experiment") not in (None, *session.uncollected):
            session.uncollected.append(data["experiment"])
    elif session is None:
        return
    elif kind == CHANGED:
        for field in data.keys() & set(SessionInfo.__struct_fields__):
            setattr(session, field, data[field])
        session.experiments += [data["at"]] if data.get("made") else []
    elif kind == BEGAN:
        session.exchanges.append(Exchange(data["prompt"]))
    elif kind == ENDED and session.exchanges:
        last = session.exchanges[-1]
        last.reply, last.outcome = data["reply"], data["outcome"]
    elif kind == COLLECTED and data["experiment"] in session.uncollected:
        session.uncollected.remove(data["experiment"])
