"""The `ssh` backend."""

from collections.abc import Callable

import trialog


def ssh(context: "trialog.Context") -> "trialog.Backend":
    """Runs on one or more machines that your `ssh` can reach."""
    from .backend import SshBackend

    return SshBackend(context)


@trialog.hookimpl
def trialog_backends() -> "dict[str, Callable[[trialog.Context], trialog.Backend]]":
    return {"ssh": ssh}
