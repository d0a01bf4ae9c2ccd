"""The `slurm` backend."""

from collections.abc import Callable

import trialog


def slurm(context: "trialog.Context") -> "trialog.Backend":
    """Runs as Slurm batch jobs, from the login node or through SSH."""
    from .backend import SlurmBackend

    return SlurmBackend(context)


@trialog.hookimpl
def trialog_backends() -> "dict[str, Callable[[trialog.Context], trialog.Backend]]":
    return {"slurm": slurm}
