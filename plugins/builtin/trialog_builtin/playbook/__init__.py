"""The playbook: its preparer and its command."""

from collections.abc import Callable

import trialog

from .preparer import Playbook


@trialog.hookimpl
def trialog_preparers() -> dict[str, type[Playbook]]:
    return {"playbook": Playbook}


@trialog.hookimpl
def trialog_commands() -> dict[str, Callable[..., None]]:
    from .command import playbook

    return {"playbook": playbook}
