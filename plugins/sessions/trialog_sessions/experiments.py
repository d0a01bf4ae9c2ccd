"""Operations on experiments. Each returns what `--json` prints."""

from typing import Any

import trialog
from trialog import kit

from . import background, files, sessions
from .desk import Desk
from .roster import CHANGED, Seat

View = dict[str, Any]


def view(desk: Desk, number: int) -> View:
    """An item of `log --json`, in which a draft has the status `draft`."""
    state = desk.state
    it, holder = state.experiment(number), files.holder(desk, number)
    return kit.describe(state, it) | {
        "status": "draft" if it.draft else it.status,
        "champion": number == state.champion,
        "path": str(desk.workspace(holder).path) if holder else None,
    }


def listing(desk: Desk) -> list[View]:
    state = desk.state
    seats = desk.roster.seats.values()
    makers = {number: seat.session for seat in seats for number in seat.experiments}
    return [
        kit.describe(state, it)
        | {"status": "draft" if it.draft else it.status}
        | {"champion": number == state.champion, "session": makers.get(number)}
        for number, it in sorted(state.experiments.items())
    ]


def create(desk: Desk, description: str, parent: int | None = None) -> View:
    """Start a draft. Edits to a frozen experiment come along, unless another parent is named."""
    if not description.strip():
        raise trialog.UsageError("The description is empty. Say what the experiment changes.")
    seat, saved = sessions.own_seat(desk), None
    with files.lock(desk, seat):
        files.ready(desk, seat)
        it, tree = files.held(desk, seat), files.edits(desk, seat)
        if tree and not files.changeable(it) and parent in (None, it.number):
            made = files.draft(desk, seat, description, it.number, tree)
        else:
            desk.workspace(seat).check_stash()
            parent = (desk.state.champion or 0) if parent is None else parent
            if files.changeable(desk.state.experiment(parent)):
                raise trialog.UsageError(
                    f"Experiment {parent} is a draft and may change. Run it first."
                )
            saved = files.save(desk, seat)
            made = files.draft(desk, seat, description, parent, None)
            files.check_out(desk, seat)
    return view(desk, made.number) | {"saved": saved}


def switch(desk: Desk, number: int) -> View:
    """Put an experiment's files in the workspace, after saving the edits that are there."""
    seat = sessions.own_seat(desk)
    with files.lock(desk, seat):
        path = files.ready(desk, seat)
        desk.state.experiment(number)
        desk.workspace(seat).check_stash()
        saved = files.save(desk, seat)
        with desk.study.transaction():
            if (holder := files.holder(desk, number)) and holder is not seat:
                raise trialog.TrialogError(
                    f"The session {holder.session} is editing draft {number}. Close that session "
                    f"first, or copy its work with: trialog session fork {holder.session}"
                )
            desk.record(CHANGED, seat, at=number)
        files.check_out(desk, seat)
    return view(desk, number) | {"saved": saved, "path": str(path)}


def run(desk: Desk, number: int | None = None) -> View:
    """Commit the files of a draft, freeze it, and have it run in the background."""
    asker = sessions.own_seat(desk)
    editor = (None if number is None else files.holder(desk, number)) or asker
    desk.check_authority(editor)
    with files.lock(desk, editor):
        here = files.held(desk, editor).number
        number = here if number is None else number
        tree = files.edits(desk, editor) if number == here else None
        with desk.study.transaction() as state:
            if was_draft := files.changeable(it := state.experiment(number)):
                _check_changed(desk, editor, it, tree or it.tree)
                it = desk.hand.propose(
                    it.description, it.parents[0], tree or it.tree, number=number
                )
            else:
                desk.hand.queue(number, tree)
            background.ask_for_driver(desk, asker, number)
        background.start_driver(desk)
        if was_draft and number == here and desk.workspace(editor).exists:
            desk.workspace(editor).rest_on(it.commit or "")
    return view(desk, number)


def _check_changed(desk: Desk, seat: Seat, it: trialog.Experiment, tree: str | None) -> None:
    if tree == desk.state.experiments[it.parents[0]].tree:
        raise trialog.UsageError(
            f"Draft {it.number} has the same files as its parent. Edit those in "
            f"{desk.workspace(seat).path} first; files that git ignores do not count."
        )


def cancel(desk: Desk, number: int) -> View:
    """End a run, or give up a draft."""
    desk.check_manual()
    if editor := files.holder(desk, number):
        desk.check_authority(editor)
        with files.lock(desk, editor):  # or its edits would follow the session to its next draft
            files.save(desk, editor)
    with desk.study.transaction() as state:
        it, seats = state.experiment(number), desk.roster.seats.values()
        owners = [seat for seat in seats if number in seat.uncollected]
        owners = [editor] if editor else owners
        owners = owners or [seat for seat in seats if number in seat.experiments]
        if owners:
            desk.check_authority(owners[0])
        elif desk.by_agent:
            raise trialog.TrialogError(f"Experiment {number} is not yours to cancel. Leave it.")
        if not number and (it.draft or state.config.direction):
            raise trialog.UsageError("The baseline cannot be cancelled. See `trialog stop`.")
        desk.hand.cancel(number)
        if in_flight := any(run.outcome is None for run in it.runs):
            background.ask_for_driver(desk)
    if in_flight:
        background.start_driver(desk)
    return view(desk, number)


def describe(desk: Desk, number: int, text: str) -> View:
    """Replace a description. The log keeps the earlier ones."""
    desk.check_manual()
    if not 0 < len(text.strip()) <= 4000:
        raise trialog.UsageError("A description needs 1 to 4,000 characters. Reword it.")
    desk.hand.describe(number, text.strip())
    return view(desk, number)


def promote(desk: Desk, number: int) -> View:
    desk.check_manual()
    desk.hand.promote(number)
    return view(desk, number)
