"""Offers the command line's own commands as a plugin, so that no package can take their names."""

from collections.abc import Callable

import trialog

from .table import MODULES, load


@trialog.hookimpl
def trialog_commands() -> dict[str, Callable[..., object]]:
    return {name: load(name) for name in MODULES}
