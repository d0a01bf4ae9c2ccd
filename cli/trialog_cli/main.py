"""The `trialog` command. It imports only the module of the command that was asked for."""

import os
import sys
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperGroup

from trialog.model.errors import TrialogError, UsageError

from .table import CORE, OTHERS, PANELS

if TYPE_CHECKING:
    from trialog.plugins.registry import Plugins


class _Commands(TyperGroup):
    def list_commands(self, ctx: Any) -> list[str]:
        names = {*CORE, *self._plugins.offers("command")}
        return [*(it for it in PANELS if it in names), *sorted(names - PANELS.keys())]

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name in CORE:
            module = import_module(f"trialog_cli.{CORE[cmd_name]}")
            return _command(cmd_name, getattr(module, cmd_name))
        offers = self._plugins.offers("command").get(cmd_name)
        try:
            return _command(cmd_name, self._plugins._pick("command", cmd_name).factory)
        except Exception as error:
            if not offers:
                raise
            problem = f"The command {cmd_name} of {offers[0].package} does not work: {error}"

        def broken(ignored: Annotated[list[str] | None, typer.Argument()] = None) -> None:
            """Does not work. Run it to see why."""
            raise TrialogError(problem)

        return _command(cmd_name, broken, context_settings={"ignore_unknown_options": True})

    def format_help(self, ctx: Any, formatter: Any) -> None:
        _without_bools(self)
        super().format_help(ctx, formatter)

    @cached_property
    def _plugins(self) -> "Plugins":
        from trialog.plugins.registry import Plugins

        from .diagnostics import configure

        configure()
        return Plugins()


def _command(name: str, target: Any, **options: Any) -> Any:
    holder = typer.Typer(add_completion=False, rich_markup_mode="markdown")
    if isinstance(target, typer.Typer):
        holder.add_typer(target, name=name, rich_help_panel=PANELS.get(name, OTHERS))
    else:
        holder.command(name, rich_help_panel=PANELS.get(name, OTHERS), **options)(target)
    return _without_bools(typer.main.get_group(holder).commands[name])


def _without_bools(command: Any) -> Any:
    """typer shows `<bool>` beside a switch, as if it took a value."""
    for parameter in command.get_params(command.context_class(command)):
        if getattr(parameter, "is_flag", False):
            parameter.metavar = ""
    for inner in getattr(command, "commands", {}).values():
        _without_bools(inner)
    return command


def _version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"trialog {version('trialog')}")
        raise typer.Exit


app = typer.Typer(
    cls=_Commands, add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False
)


@app.callback()
def _root(
    version: bool = typer.Option(
        False, "--version", callback=_version, is_eager=True, help="Print the version."
    ),
) -> None:
    """A coding agent proposes changes; Trialog measures, decides and records."""


def main() -> None:
    try:
        app(prog_name="trialog")
    except (TrialogError, OSError) as error:
        if os.environ.get("TRIALOG_DEBUG"):
            raise
        from .common import plain

        advice = " Mend that; `trialog resume` then continues." * (getattr(error, "errno", 0) == 28)
        print(plain(f"error: {error}{advice}"), file=sys.stderr)
        sys.exit(2 if isinstance(error, UsageError) else 1)
