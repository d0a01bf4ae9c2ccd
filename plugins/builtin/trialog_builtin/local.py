"""The `local` backend."""

from collections.abc import Callable

import trialog
from trialog.kit import HostBackend


def local(context: trialog.Context) -> trialog.Backend:
    """Runs on this machine, in private checkouts that are reused."""
    return HostBackend(context.project)


@trialog.hookimpl
def trialog_backends() -> dict[str, Callable[[trialog.Context], trialog.Backend]]:
    return {"local": local}
