"""Manual sessions: `trialog session`, `trialog exp` and `trialog mcp`."""

from collections.abc import Callable

import trialog


def mcp() -> None:
    """Serve experiments and the history to an MCP client, over stdio."""
    from .server import serve

    serve()


@trialog.hookimpl
def trialog_commands() -> dict[str, Callable[..., object]]:
    from . import cli_exp, cli_session

    return {"session": cli_session.app, "exp": cli_exp.app, "mcp": mcp}
