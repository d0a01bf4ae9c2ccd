"""Operations on experiments. Each returns what `--json` prints."""

from typing import Any

import trialog
from trialog import kit

from . import background, files, sessions
from .context import SessionContext
from .index import CHANGED, SessionInfo

View = dict[str, Any]


def view(context: SessionContext, number: int) -> View:
    """An item of `log --json`, in which a draft has the status `draft`."""
    state = context.state
    it, holder = state.experiment(number), files.holder(context, number)
    return kit.describe(state, it) | {
        "status": "draft" if it.draft else it.status,
        "champion": number == state.champion,
        "path": str(context.workspace(holder).path) if holder else None,
    }


def listing(context: SessionContext) -> list[View]:
    state = context.state
    known = context.index.sessions.values()
    makers = {number: session.name for session in known for number in session.experiments}
    return [
        kit.describe(state, it)
        | {"status": "draft" if it.draft else it.status}
        | {"champion": number == state.champion, "session": makers.get(number)}
        for number, it in sorted(state.experiments.items())
    ]


def create(context: SessionContext, description: str, parent: int | None = None) -> View:
    """Start a draft. Edits to a frozen experiment come along, unless another parent is named."""
    if not description.strip():
        raise trialog.UsageError("The description is empty. Say what the experiment changes.")
    session, saved = sessions.own_session(context), None
    with files.lock(context, session):
        files.ready(context, session)
        it, tree = files.held(context, session), files.edits(context, session)
        if tree and not files.changeable(it) and parent in (None, it.number):
            made = files.draft(context, session, description, it.number, tree)
        else:
            context.workspace(session).check_stash()
            parent = (context.state.champion or 0) if parent is None else parent
            if files.changeable(context.state.experiment(parent)):
                raise trialog.UsageError(
                    f"Experiment {parent} is a draft and may change. Run it first."
                )
            saved = files.save(context, session)
            made = files.draft(context, session, description, parent, None)
            files.check_out(context, session)
    return view(context, made.number) | {"saved": saved}


def switch(context: SessionContext, number: int) -> View:
    """Put an experiment's files in the workspace, after saving the edits that are there."""
    session = sessions.own_session(context)
    with files.lock(context, session):
        path = files.ready(context, session)
        context.state.experiment(number)
        context.workspace(session).check_stash()
        saved = files.save(context, session)
        with context.study.transaction():
            if (holder := files.holder(context, number)) and holder is not session:
                raise trialog.TrialogError(
                    f"The session {holder.name} is editing draft {number}. Close that session "
                    f"first, or copy its work with: trialog session fork {holder.name}"
                )
            context.record(CHANGED, session, at=number)
        files.check_out(context, session)
    return view(context, number) | {"saved": saved, "path": str(path)}


def run(context: SessionContext, number: int | None = None) -> View:
    """Commit the files of a draft, freeze it, and have it run in the background."""
    asker = sessions.own_session(context)
    editor = (None if number is None else files.holder(context, number)) or asker
    context.check_authority(editor)
    with files.lock(context, editor):
        here = files.held(context, editor).number
        number = here if number is None else number
        tree = files.edits(context, editor) if number == here else None
        with context.study.transaction() as state:
            if was_draft := files.changeable(it := state.experiment(number)):
                _check_changed(context, editor, it, tree or it.tree)
                it = context.hand.propose(
                    it.description, it.parents[0], tree or it.tree, number=number
                )
            else:
                context.hand.queue(number, tree)
            background.ask_for_driver(context, asker, number)
        background.start_driver(context)
        if was_draft and number == here and context.workspace(editor).exists:
            context.workspace(editor).rest_on(it.commit or "")
    return view(context, number)


def _check_changed(
    context: SessionContext, session: SessionInfo, it: trialog.Experiment, tree: str | None
) -> None:
    if tree == context.state.experiments[it.parents[0]].tree:
        raise trialog.UsageError(
            f"Draft {it.number} has the same files as its parent. Edit those in "
            f"{context.workspace(session).path} first; files that git ignores do not count."
        )


def cancel(context: SessionContext, number: int) -> View:
    """End a run, or give up a draft."""
    context.check_manual()
    if editor := files.holder(context, number):
        context.check_authority(editor)
        with files.lock(context, editor):  # or its edits would follow the session to its next draft
            files.save(context, editor)
    with context.study.transaction() as state:
        it, known = state.experiment(number), context.index.sessions.values()
        owners = [session for session in known if number in session.uncollected]
        owners = [editor] if editor else owners
        owners = owners or [session for session in known if number in session.experiments]
        if owners:
            context.check_authority(owners[0])
        elif context.by_agent:
            raise trialog.TrialogError(f"Experiment {number} is not yours to cancel. Leave it.")
        if not number and (it.draft or state.config.direction):
            raise trialog.UsageError("The baseline cannot be cancelled. See `trialog stop`.")
        context.hand.cancel(number)
        if in_flight := any(run.outcome is None for run in it.runs):
            background.ask_for_driver(context)
    if in_flight:
        background.start_driver(context)
    return view(context, number)


def describe(context: SessionContext, number: int, text: str) -> View:
    """Replace a description. The log keeps the earlier ones."""
    context.check_manual()
    if not 0 < len(text.strip()) <= 4000:
        raise trialog.UsageError("A description needs 1 to 4,000 characters. Reword it.")
    context.hand.describe(number, text.strip())
    return view(context, number)


def promote(context: SessionContext, number: int) -> View:
    context.check_manual()
    context.hand.promote(number)
    return view(context, number)
