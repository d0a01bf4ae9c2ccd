"""Operations on experiments. Each returns what `--json` prints."""

from typing import Any

import trialog

from . import background, files, sessions
from .context import SessionContext
from .index import CHANGED, SessionInfo

View = dict[str, Any]
_LONGEST_DIFF = 60_000


def view(context: SessionContext, number: int) -> View:
    """An item of `log --json`, with the path at which a draft is being edited."""
    holder = files.holder(context, number)
    path = str(context.workspace(holder).path) if holder else None
    return _marked(context.reader.experiment(number), context.state.champion) | {"path": path}


def listing(context: SessionContext) -> list[View]:
    """The items of `log --json`, each with the session that made it."""
    reader, known = context.reader, context.index.sessions.values()
    makers = {number: session.name for session in known for number in session.experiments}
    return [
        _marked(item, reader.state.champion) | {"session": makers.get(item["number"])}
        for item in reader.experiments()
    ]


def _marked(item: View, champion: int | None) -> View:
    status = "draft" if item["draft"] else item["status"]
    return item | {"status": status, "champion": item["number"] == champion}


def show(context: SessionContext, number: int) -> View:
    """An experiment with its runs and its diff, and nothing that is held out."""
    reader, item = context.reader, view(context, number)
    diff = reader.diff(number)
    fields = "purpose", "subject", "outcome", "exit_code", "duration", "seed", "value"
    return item | {
        "diff": (diff or "")[:_LONGEST_DIFF],
        "diff_is_cut": bool(item["files"]) if diff is None else len(diff) > _LONGEST_DIFF,
        "runs": [{key: getattr(run, key) for key in fields} for run in reader.runs(number)],
    }


def create(context: SessionContext, description: str, parent: int | None = None) -> View:
    """Start a draft. Edits to a frozen experiment come along, unless another parent is named."""
    if not description.strip():
        raise trialog.UsageError("The description is empty. Say what the experiment changes.")
    session, saved, aside = sessions.own_session(context), None, None
    with files.lock(context, session):
        files.ready(context, session)
        held, tree = files.held(context, session), files.edits(context, session)
        if tree and not files.changeable(held) and parent in (None, held.number):
            made = files.draft(context, session, description, held.number, tree)
        else:
            parent = (context.state.champion or 0) if parent is None else parent
            if files.changeable(context.state.experiment(parent)):
                raise trialog.UsageError(
                    f"Experiment {parent} is a draft and may change. Run it first."
                )
            saved = files.leave(context, session)
            made = files.draft(context, session, description, parent, None)
            aside = files.check_out(context, session)
    return view(context, made.number) | {"saved": saved, "set_aside": aside and str(aside)}


def switch(context: SessionContext, number: int) -> View:
    """Put an experiment's files in the workspace, after saving the edits that are there."""
    session = sessions.own_session(context)
    with files.lock(context, session):
        path = files.ready(context, session)
        context.state.experiment(number)
        saved = files.leave(context, session)
        with context.study.transaction():
            if (holder := files.holder(context, number)) and holder.name != session.name:
                raise trialog.TrialogError(
                    f"The session {holder.name} is editing draft {number}. Close that session "
                    f"first, or copy its work with: trialog session fork {holder.name}"
                )
            context.record(CHANGED, session, at=number)
        aside = files.check_out(context, session)
    moved = {"saved": saved, "set_aside": aside and str(aside)}
    return view(context, number) | moved | {"path": str(path)}


def run(context: SessionContext, number: int | None = None) -> View:
    """Commit the files of a draft, freeze it, and have it run in the background."""
    asker = sessions.own_session(context)
    editor = (None if number is None else files.holder(context, number)) or asker
    context.check_authority(editor)
    with files.lock(context, editor):
        here = files.held(context, editor).number
        number = here if number is None else number
        tree = None
        if number == here:
            context.workspace(editor).check_edits(files.held(context, editor).commit or "")
            tree = files.edits(context, editor)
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
    """Make an experiment the champion by hand."""
    context.check_manual()
    context.hand.promote(number)
    return view(context, number)
