"""The `trialog` command. It imports only the module of the command that was asked for."""

import errno
import os
import sys
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperGroup

from trialog.model.errors import TrialogError, UsageError
from trialog.plugins import trust
from trialog_kit.terminal.groups import position
from trialog_kit.terminal.output import plain

from .table import MODULES, load

if TYPE_CHECKING:
    from trialog.plugins.registry import Plugins

_QUICK = ("status", "reading")  # modules that log nothing, and so need not import structlog
_TRUST = "Run the repository's plugin files without asking, as in CI. It may follow a command."


class _Commands(TyperGroup):
    """The command line's own commands, and the plugins'."""

    def list_commands(self, ctx: Any) -> list[str]:
        commands = {name: it[0].factory for name, it in self._plugins.offers("command").items()}
        commands |= {name: load(name) for name in MODULES}
        return sorted(commands, key=lambda name: (position(commands[name]), name))

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name in MODULES:
            return _command(cmd_name, load(cmd_name))
        offers = self._plugins.offers("command").get(cmd_name)
        try:
            return _command(cmd_name, self._plugins.pick("command", cmd_name).factory)
        except Exception as error:
            if not offers:
                raise
            problem = f"The command {cmd_name} of {offers[0].package} does not work: {error}"

        def broken(ignored: Annotated[list[str] | None, typer.Argument()] = None) -> None:
            """Does not work. Run it to see why."""
            raise TrialogError(problem)

        return _command(cmd_name, broken, context_settings={"ignore_unknown_options": True})

    def format_help(self, ctx: Any, formatter: Any) -> None:
        _hide_switch_types(self)
        super().format_help(ctx, formatter)

    @cached_property
    def _plugins(self) -> "Plugins":
        from trialog.plugins.registry import Plugins

        return Plugins()


def _command(name: str, target: Any, **options: Any) -> Any:
    holder = typer.Typer(add_completion=False, rich_markup_mode="markdown")
    _, title, _ = position(target)
    if isinstance(target, typer.Typer):
        holder.add_typer(target, name=name, rich_help_panel=title)
    else:
        if hasattr(target, "add_plugin_flags"):
            target.add_plugin_flags()
        holder.command(name, rich_help_panel=title, **options)(target)
    command = typer.main.get_group(holder).commands[name]
    _accept_trust(command)
    _hide_switch_types(command)
    return command


def _accept_trust(command: Any) -> None:
    """Let `--trust` follow any command that has no such option of its own."""
    if not any("--trust" in parameter.opts for parameter in command.params):
        command.params.append(_trust_option())
    for inner in getattr(command, "commands", {}).values():
        _accept_trust(inner)


@cache
def _trust_option() -> Any:
    holder = typer.Typer(add_completion=False)
    option = typer.Option(False, "--trust", callback=_trust, hidden=True, expose_value=False)

    @holder.command()
    def template(trusting: bool = option) -> None: ...

    return typer.main.get_command(holder).params[0]


def _hide_switch_types(command: Any) -> None:
    """typer shows `<bool>` beside a switch, as if it took a value."""
    for parameter in command.get_params(command.context_class(command)):
        if getattr(parameter, "is_flag", False):
            parameter.metavar = ""
    for inner in getattr(command, "commands", {}).values():
        _hide_switch_types(inner)


def _version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"trialog {version('trialog')}")
        raise typer.Exit


def _trust(given: bool) -> None:
    if given:
        os.environ[trust.VARIABLE] = "1"


def _ask(file: Path) -> bool:
    from trialog_kit.terminal.consent import ask_to_load

    return ask_to_load(file)


app = typer.Typer(
    cls=_Commands, add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False
)


@app.callback()
def _root(
    context: typer.Context,
    version: bool = typer.Option(
        False, "--version", callback=_version, is_eager=True, help="Print the version."
    ),
    trusting: bool = typer.Option(False, "--trust", callback=_trust, help=_TRUST),
) -> None:
    """A coding agent proposes changes; Trialog measures, decides and records."""
    context.with_resource(trust.require_trust(_ask))
    if MODULES.get(context.invoked_subcommand or "") not in _QUICK:
        from trialog.diagnostics import configure

        configure()


def main() -> None:
    """Run the command line. An expected failure prints one message, and exits 1 or 2."""
    try:
        app(prog_name="trialog")
    except (TrialogError, OSError) as error:
        if os.environ.get("TRIALOG_DEBUG"):
            raise
        full = getattr(error, "errno", 0) == errno.ENOSPC
        advice = " Free some space; `trialog resume` then continues." if full else ""
        print(plain(f"error: {error}{advice}"), file=sys.stderr)
        sys.exit(2 if isinstance(error, UsageError) else 1)
