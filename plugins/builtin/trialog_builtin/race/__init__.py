"""The `race` judge."""

from collections.abc import Callable

import trialog


def race(context: trialog.Context) -> trialog.Judge:
    """Builds on likely gains, and repeats a run while that is worth more than a new proposal."""
    from .judge import Race

    return Race(context)


@trialog.hookimpl
def trialog_judges() -> dict[str, Callable[[trialog.Context], trialog.Judge]]:
    return {"race": race}
