"""The command `gc`."""

from collections.abc import Callable
from typing import Annotated

import typer

import trialog
from trialog.kit import JsonOption, help_group


@help_group("Set up and tidy up")
def gc(
    larger_than: Annotated[
        int, typer.Option(min=0, metavar="KB", help="Output above this size counts as bulky.")
    ] = 100,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show what would be freed; change nothing.")
    ] = False,
    json: JsonOption = False,
) -> None:
    """Free idle worktrees, bulky output, and files that failed proposals left. History stays."""
    from . import command

    command.collect(larger_than * 1000, dry_run, json)


@trialog.hookimpl
def trialog_commands() -> dict[str, Callable[..., object]]:
    return {"gc": gc}
