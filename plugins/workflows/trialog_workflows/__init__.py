"""Workflows: fixed procedures in which a model answers, and code counts, checks and stops."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import trialog
from trialog import kit

from .table import COMMANDS, load

if TYPE_CHECKING:
    from trialog.events import Record


@trialog.hookimpl
def trialog_workflows() -> Mapping[str, Callable[..., Any]]:
    return {name: _factory(name) for name in (*COMMANDS, "run")}


@trialog.hookimpl
def trialog_commands() -> Mapping[str, Callable[..., object]]:
    return {name: kit.help_group("Workflows")(LazyCommand(name)) for name in COMMANDS}


@trialog.hookimpl
def trialog_run_flags() -> list["kit.RunFlag"]:
    return [
        kit.RunFlag("chain", "run", list[str], "Workflows to run after the loop.", "A,B"),
        kit.RunFlag("evals", "run", bool, "Analyse the progress after each third, and at the end."),
        kit.RunFlag("evals_interval", "run", int, "Analyse it every N experiments.", "N"),
    ]


@trialog.hookimpl
def trialog_observe(record: "Record", config: "trialog.Config") -> None:
    if "run" in config.settings:
        from .run import checkpoint

        checkpoint(record, config)


def _factory(name: str) -> Callable[..., Any]:
    def build(context: "trialog.Context") -> Any:
        from .flow.chain import Chain

        return Chain(context)

    build.__doc__ = COMMANDS.get(name, "The loop, as the first link of a chain.")
    return build


class LazyCommand:
    """Stands for a command's function, which is made when typer first looks at it."""

    def __init__(self, name: str) -> None:
        self.__name__ = name

    @cached_property
    def __wrapped__(self) -> Callable[..., object]:
        from .flow.command import command_for

        try:
            own: Callable[..., object] | None = getattr(load(self.__name__), "command", None)
            return own or command_for(self.__name__)
        except Exception as error:
            problem = str(error)

        def broken() -> None:
            """Not available: its module did not load."""
            raise trialog.TrialogError(problem)

        return broken

    def __getattribute__(self, name: str) -> Any:
        if name in ("__doc__", "__annotations__"):
            return getattr(self.__wrapped__, name)
        return super().__getattribute__(name)

    def __call__(self, **arguments: object) -> object:
        return self.__wrapped__(**arguments)
