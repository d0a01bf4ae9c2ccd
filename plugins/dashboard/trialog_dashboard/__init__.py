"""`trialog up`: the dashboard."""

import os
from collections.abc import Callable
from typing import Annotated

import typer

import trialog
from trialog import kit

_PORT = "Default: 4791, or the next free one. 0 takes any."
_REMOTE = "Start it there over SSH, and tunnel the port. Add :PATH to open a repository."


@kit.help_group("Look at the record", 1)
def up(
    port: Annotated[int | None, typer.Option(min=0, max=65535, metavar="N", help=_PORT)] = None,
    no_browser: Annotated[
        bool, typer.Option("--no-browser", help="Only print the address.")
    ] = False,
    remote: Annotated[str | None, typer.Option(metavar="USER@HOST", help=_REMOTE)] = None,
    far_end: Annotated[bool, typer.Option("--far-end", hidden=True)] = False,
) -> None:
    """Serve the dashboard on 127.0.0.1: watch, start and steer studies."""
    if "TRIALOG_SESSION" in os.environ:
        raise trialog.TrialogError("Only the user can open the dashboard. This is a session.")
    from . import serving, tunnel

    if far_end:
        tunnel.serve_far_end()
    elif remote is not None:
        tunnel.connect(remote, port, not no_browser)
    else:
        serving.serve_here(port, not no_browser)


@trialog.hookimpl
def trialog_commands() -> dict[str, Callable[..., object]]:
    return {"up": up}
