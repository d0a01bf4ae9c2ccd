"""The `tune` harness."""

from contextlib import suppress
from functools import cached_property
from threading import Lock
from typing import TYPE_CHECKING

import msgspec

import trialog

if TYPE_CHECKING:
    from .turn import Tuner


class Tune:
    """No model: Optuna picks values for the numeric constants of scoped Python files."""

    abilities = trialog.Abilities(agent=False, priced=True, metered=True)

    class Settings(msgspec.Struct):
        only: str | list[str] = []  # NAME or FILE:NAME

    def __init__(self, context: trialog.Context) -> None:
        only = context.settings(self.Settings).only
        self._only = only.replace(",", " ").split() if isinstance(only, str) else only
        self._context, self._lock = context, Lock()

    @cached_property
    def _tuner(self) -> "Tuner":
        from .turn import Tuner

        return Tuner(self._context.project, self._context.config, self._only)

    def detect(self) -> trialog.Readiness:
        config = self._context.config
        if not config.scope:
            return trialog.Readiness(True, "Needs no model.")
        try:
            found = self._tuner.survey("HEAD")
        except trialog.UsageError as error:
            with suppress(trialog.TrialogError):  # a resumed study does not depend on HEAD
                self._tuner.survey(f"refs/heads/trialog/{config.name}")
                return trialog.Readiness(True)
            return trialog.Readiness(False, str(error))
        names = ", ".join(it.name for it in found[:8]) + ", ..." * (len(found) > 8)
        return trialog.Readiness(True, f"Would tune {names}.")

    def take_turn(self, turn: trialog.Turn) -> trialog.TurnResult:
        with self._lock:
            return self._tuner.take(turn)


@trialog.hookimpl
def trialog_harnesses() -> dict[str, type[Tune]]:
    return {"tune": Tune}
