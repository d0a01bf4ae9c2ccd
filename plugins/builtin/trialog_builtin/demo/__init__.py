"""The `demo` command."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

import trialog
from trialog import kit

_FOLDER = "A new or empty folder. Default: ./trialog-demo"


@kit.help_group("Start here", 1)
def demo(
    folder: Annotated[
        Path | None, typer.Argument(metavar="[DIR]", help=_FOLDER, show_default=False)
    ] = None,
) -> None:
    """Improve a small language model in about a minute, with no key or network."""
    from .study import run

    run(folder)


@trialog.hookimpl
def trialog_commands() -> dict[str, Callable[..., object]]:
    return {"demo": demo}
