"""The commands `confirm` and `ablate`, and the finishers of the same names."""

from collections.abc import Callable
from typing import Annotated

import typer

import trialog
from trialog.kit import JsonOption, StudyArgument, help_group

Pairs = Annotated[
    int | None,
    typer.Option(min=2, max=1000, help="Runs of each side on a noisy metric."),
]


@help_group("Steer a study")
def confirm(
    study: StudyArgument = None,
    pairs: Pairs = None,
    last: Annotated[
        bool, typer.Option("--last", help="Print the last result; run nothing.")
    ] = False,
    json: JsonOption = False,
) -> None:
    """Prove the provisional steps on fresh runs, and report the gain with an interval."""
    from . import commands

    commands.confirm(study, pairs, last, json)


@help_group("Steer a study")
def ablate(study: StudyArgument = None, pairs: Pairs = None, json: JsonOption = False) -> None:
    """Find what each keep is worth, and offer a branch without the useless ones."""
    from . import commands

    commands.ablate(study, pairs, json)


def finisher(context: trialog.Context) -> trialog.Finisher:
    """Ends a study by proving its provisional steps against the baseline."""
    from .confirmation import Confirm

    return Confirm(context)


def ablator(context: trialog.Context) -> trialog.Finisher:
    """Ends a study as `confirm` does, and then measures what each keep is worth."""
    from .ablation import Ablate

    return Ablate(context)


@trialog.hookimpl
def trialog_commands() -> dict[str, Callable[..., object]]:
    return {"confirm": confirm, "ablate": ablate}


@trialog.hookimpl
def trialog_finishers() -> dict[str, Callable[[trialog.Context], trialog.Finisher]]:
    return {"confirm": finisher, "ablate": ablator}
