"""Operations on sessions. Each returns what `--json` prints."""

import re
import time
from collections.abc import Callable
from itertools import count
from typing import Any

import msgspec

import trialog

from . import background, files, turns
from .context import USER_SESSION, SessionContext
from .index import CHANGED, HALTED, OPENED, SessionInfo

View = dict[str, Any]
LONGEST_PROMPT = 100_000


def view(context: SessionContext, session: SessionInfo) -> View:
    working, last = context.busy(session), context.index.sessions[session.name].exchanges[-1:]
    outcome = (
        (last[0].outcome or "interrupted") if last else "interrupted" if session.parent else None
    )
    reports = files.reports(context, session)
    return {
        "session": session.name,
        "study": context.state.name,
        "state": "working" if working else "closed" if session.closed else "idle",
        "path": None if session.closed else str(context.workspace(session).path),
        "experiment": session.at,
        "experiments": session.experiments,
        "harness": session.harness or None,
        "model": session.model or None,
        "parent": session.parent,
        "forked_from": session.forked_from,
        "helpers_left": context.index.helpers_left(session),
        "task": session.task or None,
        "turns": len(session.exchanges),
        "outcome": None if working else outcome,
        "reply": last[0].reply if last and not working else None,
        "reports": reports and str(reports),
    }


def open_session(
    context: SessionContext, name: str | None, at: int | None = None, **fields: Any
) -> SessionInfo:
    """Record a session on an experiment, by default the champion. A draft is copied."""
    with context.study.transaction() as state:
        sessions = context.index.sessions
        taken = {it.lower() for it in sessions}  # some file systems ignore case
        stem = f"{fields['parent'][:50]}." if fields.get("parent") else "session-"
        name = name or next(f"{stem}{n}" for n in count(1) if f"{stem}{n}".lower() not in taken)
        if not re.fullmatch(r"\w[\w.-]{0,63}", name, re.ASCII):
            raise trialog.UsageError(
                f"{name!r} cannot name a session. Use letters, digits, - or _."
            )
        if name.lower() in taken:
            raise trialog.UsageError(
                f"The name {name!r} is taken. Pass another, or: trialog session continue {name}"
            )
        it = state.experiment((state.champion or 0) if at is None else at)
        context.study.record(OPENED, {"session": name, "at": it.number, **fields})
        session = context.session(name)
        if files.changeable(it):
            files.draft(context, session, it.description, it.parents[0], it.tree)
    return session


def own_session(context: SessionContext) -> SessionInfo:
    """The session in which the caller may make changes."""
    context.check_manual()
    with context.study.transaction():
        if not context.caller and USER_SESSION not in context.index.sessions:
            return open_session(context, USER_SESSION)
        return context.session(context.caller or USER_SESSION)


def choose_agent(
    context: SessionContext,
    before: SessionInfo | None,
    harness: str,
    model: str,
    agent_cmd: str,
    prompt: str | None,
    fresh: bool = False,
) -> dict[str, Any]:
    """The fields of a session for these choices, checked before anything is recorded."""
    if prompt is not None and not (prompt.strip() and len(prompt) <= LONGEST_PROMPT):
        raise trialog.UsageError(f"A prompt needs 1 to {LONGEST_PROMPT:,} characters. Reword it.")
    if context.project.log.mask(agent_cmd) != agent_cmd:
        raise trialog.UsageError(
            "--agent-cmd holds a secret, and it is recorded. Name an environment variable "
            "instead, as '$NAME' in single quotes."
        )
    before = before or SessionInfo("")
    harness = harness or ("command" if agent_cmd else before.harness)
    agent_cmd = agent_cmd or before.agent_cmd
    same = harness == before.harness
    model = model or before.model * same
    harness = context.hand.check_turn(
        harness, model, agent_cmd=agent_cmd, interactive=prompt is None
    )
    return {
        "harness": harness,
        "model": model,
        "agent_cmd": agent_cmd,
        "conversation": before.conversation if same and not fresh else None,
    }


def converse(
    context: SessionContext,
    session: SessionInfo,
    prompt: str | None,
    changes: dict[str, Any],
    emit: Callable[[trialog.Entry], None],
) -> View:
    """Take a turn, after changing these fields of the session."""
    with context.occupying(session):
        if changes := {key: it for key, it in changes.items() if it != getattr(session, key)}:
            context.record(CHANGED, session, **changes)
        turns.take(context, session, prompt, emit)
    return view(context, session)


def prepare(context: SessionContext, session: SessionInfo) -> View:
    """Have the workspace ready for a person."""
    with files.lock(context, session):
        files.ready(context, session)
    return view(context, session)


def fork(context: SessionContext, source: SessionInfo, name: str | None) -> SessionInfo:
    """A new session with the source's files, edits included, and its conversation."""
    with files.lock(context, source):
        tree, it = files.edits(context, source), files.held(context, source)
    inherited = ("harness", "model", "agent_cmd", "conversation", "helpers", "depth")
    fields = {key: getattr(source, key) for key in inherited}
    fields["exchanges"] = msgspec.to_builtins([it for it in source.exchanges if it.outcome][-4:])
    parent = it.parents[0] if files.changeable(it) else it.number
    with context.study.transaction():
        session = open_session(context, name, parent, forked_from=source.name, **fields)
        if files.changeable(it):
            files.draft(context, session, it.description, parent, tree or it.tree)
        elif tree:
            files.draft(
                context, session, f"Edits forked from the session {source.name}", parent, tree
            )
    return session


def delegate(
    context: SessionContext, task: str, at: int | None = None, harness: str = "", model: str = ""
) -> View:
    """Start a helper in the background. It is closed when its one turn ends."""
    parent = own_session(context)
    fields = choose_agent(context, parent, harness, model, "", task, fresh=True)
    hosted = background.hosted(context)
    with context.study.transaction():  # so that two calls cannot both take the last place
        index = context.index
        above = index.ancestors(parent)
        root = [parent, *above][-1]
        if len(above) >= root.depth or not index.helpers_left(parent):
            flag = "depth" if len(above) >= root.depth else "helpers"
            raise trialog.TrialogError(
                f"The session {parent.name} may not delegate: the limit is --{flag} "
                f"{getattr(root, flag)}. Do the task yourself, or ask the user to raise it with "
                f"`trialog session continue {root.name} --{flag} N`."
            )
        host = context.caller if hosted else None
        session = open_session(
            context, None, at, parent=parent.name, task=task, host=host, **fields
        )
    if not hosted:
        background.spawn_helper(context, session.name)
    return view(context, session)


def stop(context: SessionContext, session: SessionInfo) -> View:
    """End the turn of a session and of its helpers. Their runs go on."""
    context.check_manual()
    context.check_authority(session)
    if context.by_agent and session.name == context.caller:
        raise trialog.UsageError("That is your own turn. To end it, give your final message.")
    while busy := [
        it
        for it in context.index.sessions.values()
        if session.name in (above.name for above in (it, *context.index.ancestors(it)))
        and view(context, it)["state"] == "working"
    ]:
        for it in busy:
            context.record(HALTED, it)
        deadline = time.monotonic() + 5  # a turn that began only now is asked again
        while time.monotonic() < deadline and any(
            view(context, it)["state"] == "working" for it in busy
        ):
            time.sleep(0.1)
    return view(context, session)


def close(context: SessionContext, session: SessionInfo) -> View:
    """Remove the workspace. Its edits become a pinned draft."""
    context.check_manual()
    context.check_authority(session)
    with context.occupying(session), files.lock(context, session):
        saved = files.put_away(context, session)
    return view(context, session) | saved
