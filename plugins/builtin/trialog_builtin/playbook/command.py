"""`trialog playbook`."""

from pathlib import Path
from typing import Annotated

import typer

import trialog
from trialog import kit

from .preparer import Playbook


@kit.help_group("Work beside an agent")
def playbook(
    study: kit.StudyOption = None,
    loop: Annotated[bool, typer.Option("--loop", help="As a turn of the loop gets it.")] = False,
    write: Annotated[
        bool, typer.Option("--write", help="Write the default template for you to edit.")
    ] = False,
) -> None:
    """Print the standing instructions that agents get, or write them out for editing."""
    from .template import DEFAULT, OWN

    project = trialog.Project()
    if write:
        if project.in_session:
            raise trialog.TrialogError("Only the user can do that, from their own checkout.")
        if (path := project.root / OWN).exists():
            raise trialog.UsageError(f"{path} exists already. Edit it, or move it away first.")
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(DEFAULT.read_bytes())
        typer.echo(f"Wrote {path}. Edit it, then check it with: trialog playbook", err=True)
        return
    if study or project.log.studies():
        state = kit.open_study(study).state
    else:
        state = trialog.State(config=kit.project_config(project))
    turn = trialog.Turn(Path(), "", Path(), {}, experiment=state.next_number if loop else None)
    filled = Playbook(trialog.Context("playbook", state.config, project)).prepare(turn, state)
    print(kit.plain(filled.playbook), end="")
