"""The `race` judge."""

from collections.abc import Callable

import trialog


def race(context: trialog.Context) -> trialog.Judge:
    """Learns the metric's noise, drops clear losers at once, and repeats only close calls."""
    from .judge import Race

    return Race(context)


@trialog.hookimpl
def trialog_judges() -> dict[str, Callable[[trialog.Context], trialog.Judge]]:
    return {"race": race}
