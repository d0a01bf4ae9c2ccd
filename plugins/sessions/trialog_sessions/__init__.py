"""Manual sessions: `trialog session`, `trialog exp` and `trialog mcp`."""

from collections.abc import Callable

import trialog
from trialog import kit


def mcp() -> None:
    """Serve experiments and the history to an MCP client, over stdio."""
    from .server import serve

    serve()


@trialog.hookimpl
def trialog_commands() -> dict[str, Callable[..., object]]:
    from . import cli_exp, cli_session

    group = kit.help_group("Work beside an agent")
    return {"session": group(cli_session.app), "exp": group(cli_exp.app), "mcp": group(mcp)}
