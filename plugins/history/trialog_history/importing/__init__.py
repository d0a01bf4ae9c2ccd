"""The command `import`."""

from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

import trialog
from trialog.kit import JsonOption, help_group


class _Decimal(StrEnum):
    point = "point"
    comma = "comma"


@help_group("Share")
def import_(
    file: Annotated[
        Path, typer.Argument(help="A TSV, CSV or JSON Lines history; - reads standard input.")
    ],
    name: Annotated[
        str | None, typer.Option(metavar="STUDY", help="Default: from the file's name.")
    ] = None,
    metric: Annotated[
        str | None, typer.Option(metavar="NAME", help="The column to be improved.")
    ] = None,
    direction: Annotated[
        str | None,
        typer.Option(metavar="higher|lower", help="Default: as declared, or as the keeps go."),
    ] = None,
    decimal: Annotated[
        _Decimal | None, typer.Option(help="The decimal mark, where 1,234 could mean either.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Read it and store nothing.")] = False,
    json: JsonOption = False,
) -> None:
    """Turn another tool's results file, or an exported study, into a study here."""
    from .command import Options, run

    mark = {"point": ".", "comma": ","}.get(decimal or "")
    run(file, Options(name, metric, direction, mark), dry_run, json)


@trialog.hookimpl
def trialog_commands() -> dict[str, Callable[..., object]]:
    return {"import": import_}
