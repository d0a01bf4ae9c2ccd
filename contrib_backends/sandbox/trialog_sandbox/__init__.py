"""Confines runs and agent turns with bubblewrap."""

import trialog

from .backend import Sandbox
from .turns import Confinement


@trialog.hookimpl
def trialog_backends() -> dict[str, type[Sandbox]]:
    return {"sandbox": Sandbox}


@trialog.hookimpl
def trialog_preparers() -> dict[str, type[Confinement]]:
    return {"sandbox": Confinement}
