"""The `tinker` backend."""

from collections.abc import Callable

import trialog


def tinker(context: "trialog.Context") -> "trialog.Backend":
    """Runs a script that trains on Tinker, on another backend, and records its checkpoints."""
    from .backend import TinkerBackend

    return TinkerBackend(context)


@trialog.hookimpl
def trialog_backends() -> "dict[str, Callable[[trialog.Context], trialog.Backend]]":
    return {"tinker": tinker}
