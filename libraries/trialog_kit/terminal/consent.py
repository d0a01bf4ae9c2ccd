"""The questions that come before someone else's code runs on this machine."""

import sys
import threading
from pathlib import Path

import typer

from trialog.model.errors import TrialogError

from ..app.control import terms
from ..app.study import Study
from .output import plain


def ask_to_run(study: Study, yes: bool) -> None:
    """Show what a pulled study would run, and raise unless the user agrees."""
    if (text := terms(study)) is None:
        return
    typer.echo(text, err=True)
    if yes:
        return
    if not sys.stdin.isatty():
        raise TrialogError("Nothing was run. If you trust all that, pass --yes.")
    if not typer.confirm("Go on?", err=True):
        raise TrialogError("Nothing was run.")


def ask_to_load(file: Path) -> bool:
    """Whether the user, if at a terminal, agrees to run a plugin file."""
    foreground = threading.current_thread() is threading.main_thread()
    return (foreground and sys.stdin.isatty() and sys.stderr.isatty()) and typer.confirm(
        plain(f"The plugin file {file} is new or has changed. It runs with your rights. Run it?"),
        err=True,
    )
