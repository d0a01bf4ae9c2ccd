"""`apply` and `audit`."""

from typing import Annotated

import typer

from trialog.model.errors import UsageError
from trialog.store.audit import audit as find_problems
from trialog.store.audit import remarks
from trialog_kit.apply import apply_keeps

from .common import JsonOption, StudyArgument, locate, plain, print_json


def apply(
    study: StudyArgument = None,
    squash: Annotated[bool, typer.Option("--squash", help="Make one commit in all.")] = False,
) -> None:
    """Commit a study's keeps onto your branch. A conflict changes nothing."""
    project, log, id = locate(study)
    state = log.replay(id)
    if not study and (source := log.source(id)):
        raise UsageError(
            f"You have no study of your own, and {state.name} came from {source}. To apply that "
            f"one, name it: trialog apply {id[:8]}"
        )
    subjects = apply_keeps(project, state, squash)
    for subject in subjects:
        print(plain(f"Applied: {subject}"))
    if not subjects:
        why = "Your branch has every keep already" if state.champion else "Nothing was kept"
        typer.echo(f"{why}, so there is nothing to apply.", err=True)


def audit(
    study: StudyArgument = None,
    rebuild: Annotated[
        bool, typer.Option("--rebuild", help="Then make the SQL tables anew from the events.")
    ] = False,
    json: JsonOption = False,
) -> None:
    """Check the hash chain, the pinned commits, the blobs and the SQL tables."""
    project, log, id = locate(study)
    problems = find_problems(project, log, id)
    # Only if nothing else is wrong: the tables are what shows that the last events are missing.
    if rebuild and all(problem.startswith("The table") for problem in problems):
        log._rebuild()
        problems = find_problems(project, log, id)
    notes = list(remarks(project, log, id))
    if json:
        print_json({"ok": not problems, "problems": problems, "notes": notes})
    else:
        summary = log.status(id)
        whole = f"The record of {summary['study']} is whole: {summary['events']} events."
        print(plain("\n".join([*(problems or [whole]), *notes])))
    raise typer.Exit(1 if problems else 0)
