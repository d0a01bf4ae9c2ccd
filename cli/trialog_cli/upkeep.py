"""`apply` and `audit`."""

from typing import Annotated

import typer

from trialog.model.errors import TrialogError, UsageError
from trialog.project import Project
from trialog_kit import audit as checks
from trialog_kit import recovery
from trialog_kit.apply import apply_keeps
from trialog_kit.proved import proved_line
from trialog_kit.terminal.arguments import JsonOption, StudyArgument, locate
from trialog_kit.terminal.groups import help_group
from trialog_kit.terminal.output import plain, print_json
from trialog_kit.terminal.words import how_proved, listed


@help_group("Start here", 6)
def apply(
    study: StudyArgument = None,
    squash: Annotated[bool, typer.Option("--squash", help="Make one commit in all.")] = False,
    unproved: Annotated[
        bool, typer.Option("--unproved", help="Also commit the steps that are not proved.")
    ] = False,
) -> None:
    """Commit a study's proved keeps onto your branch. A conflict changes nothing."""
    project, log, id = locate(study)
    if not study and not project.in_session:  # a report or an import has nothing to apply
        id = log.latest(
            lambda it: (
                it["mode"] == "loop"
                or ((it["kept"] or it["provisional"]) and it["mode"] != "import")
            )
        )
    state = log.replay(id)
    if not study and (source := log.source(id)):
        raise UsageError(
            f"You have no study of your own, and {state.name} came from {source}. To apply that "
            f"one, name it: trialog apply {id[:8]}"
        )
    subjects = apply_keeps(project, state, squash, unproved)
    for subject in subjects:
        print(plain(f"Applied: {subject}"))
    line = state.lineage() if unproved else proved_line(state)
    if subjects and (how := how_proved(line[1:])):
        print(how)
    if not subjects:
        nothing = "Nothing is proved" if state.champion else "Nothing was kept"
        why = "Your branch has every keep already" if line[1:] else nothing
        typer.echo(f"{why}, so there is nothing to apply from {state.name}.", err=True)
    if left := [it for it in state.lineage()[1:] if it not in line]:
        typer.echo(
            f"Left out, since not proved: {listed(left)}. Prove them with `trialog confirm "
            f"{state.name}`, or take them as they are with --unproved.",
            err=True,
        )


@help_group("Look at the record")
def audit(
    study: StudyArgument = None,
    rebuild: Annotated[
        bool, typer.Option("--rebuild", help="Then make the SQL tables anew from the events.")
    ] = False,
    recover: Annotated[
        bool, typer.Option("--recover", help="First take back from git what the log has lost.")
    ] = False,
    json: JsonOption = False,
) -> None:
    """Check the hash chain, the pinned commits, the blobs and the SQL tables."""
    if recover:
        for line in recovery.recover(Project()):
            typer.echo(plain(line), err=True)
    missing = checks.missing_studies(Project())
    try:
        project, log, id = locate(study)
    except TrialogError:
        if not missing:
            raise
        problems, notes = missing, []
    else:
        problems = checks.audit(project, id)
        # Only if nothing else is wrong: the tables can show that the last events are missing.
        if rebuild and all(problem.startswith("The table") for problem in problems):
            log.rows.rebuild()
            problems = checks.audit(project, id)
        problems, notes = problems + missing, list(checks.remarks(project, id))
    if json:
        print_json({"ok": not problems, "problems": problems, "notes": notes})
    elif problems:
        print(plain("\n".join([*problems, *notes])))
    else:
        summary = log.status(id)
        whole = f"The record of {summary['study']} is whole: {summary['events']} events."
        print(plain("\n".join([whole, *notes])))
    raise typer.Exit(1 if problems else 0)
