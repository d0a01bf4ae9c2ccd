"""The `ray` backend."""

from collections.abc import Callable

import trialog


def ray(context: "trialog.Context") -> "trialog.Backend":
    """Runs on a Ray cluster, through its Jobs API."""
    from .backend import RayBackend

    return RayBackend(context)


@trialog.hookimpl
def trialog_backends() -> "dict[str, Callable[[trialog.Context], trialog.Backend]]":
    return {"ray": ray}
