"""Turns a workflow's inputs into the options of a command, and those into a configuration."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import Annotated, Any, TypeVar

import msgspec
import typer

from trialog.model.config import Config
from trialog.project import Project

from ..commands import read_config
from .inputs import Field, tidy_inputs

F = TypeVar("F", bound=Callable[..., None])


def project_config(
    project: Project, changes: Mapping[str, Any], ignore: Iterable[str] = ()
) -> Config:
    """The project's trialog.toml, if any, less the keys to `ignore`, with `changes` on top."""
    file = project.root / "trialog.toml"
    config = read_config(file if file.exists() else None, changes)
    blank = read_config(None, changes)
    return msgspec.structs.replace(config, **{it: getattr(blank, it) for it in ignore})


def store_inputs(
    config: Config, name: str, schema: type[msgspec.Struct], inputs: Mapping[str, Any]
) -> Config:
    """The configuration with `inputs` on top of its table `[settings.NAME]`."""
    table = tidy_inputs(schema, {**config.settings.get(name, {}), **inputs}, name)
    return msgspec.structs.replace(config, settings=config.settings | {name: table})


def with_inputs(fields: Iterable[Field]) -> Callable[[F], F]:
    """Give a command an option for each input, which it takes in `**flags`.

    An option that was not typed is None. Apply `kit.with_flags` outside this decorator.
    """

    def decorate(command: F) -> F:
        *own, rest = inspect.signature(command).parameters.values()
        keyword = inspect.Parameter.KEYWORD_ONLY
        added = [
            inspect.Parameter(it.name, keyword, default=None, annotation=_option(it))
            for it in fields
        ]
        command.__signature__ = inspect.Signature([*own, *added, rest])  # type: ignore[attr-defined]
        return command

    return decorate


def _option(field: Field) -> Any:
    flag, help = "--" + field.name.replace("_", "-"), field.help
    if field.switch:
        flags = f"{flag}/--no-{flag[2:]}" if field.default is not False else flag
        option = typer.Option(flags, help=help, show_default=False, hidden=not help)
        return Annotated[bool | None, option]
    if isinstance(field.default, str | int | float) and field.default and "Default" not in help:
        help += f" Default: {field.default}."
    metavar = field.metavar or "TEXT"
    if len(metavar) > 24:
        metavar, help = "NAME", f"{help} One of: {metavar.replace('|', ', ')}."
    option = typer.Option(flag, metavar=metavar, help=help)
    return Annotated[list[str] | None, option] if field.many else Annotated[str | None, option]
