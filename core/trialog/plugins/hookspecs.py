"""The hooks. Each offers factories by name, and a study's configuration picks among them.

A factory is called with a `Context`. Installing a plugin therefore never changes a verdict.
"""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import pluggy

if TYPE_CHECKING:
    from trialog_kit.steps.steps import Workflow

    from ..engine.bench import Finisher
    from ..events import Record
    from ..model.agents import Harness, Preparer
    from ..model.compute import Backend
    from ..model.config import Config
    from ..model.rules import EarlyStop, Judge, Policy, Verifier
    from .context import Context

#: A plugin may state the version it is written for, as `TRIALOG_API`. Older ones keep loading.
API = 1

hookspec = pluggy.HookspecMarker("trialog")
hookimpl = pluggy.HookimplMarker("trialog")


class Hooks:
    @hookspec
    def trialog_harnesses(self) -> "Mapping[str, Callable[[Context], Harness]]":
        """Offer harnesses, picked by `harness` and `agents`."""

    @hookspec
    def trialog_preparers(self) -> "Mapping[str, Callable[[Context], Preparer]]":
        """Offer additions to each turn, picked by `preparers`."""

    @hookspec
    def trialog_backends(self) -> "Mapping[str, Callable[[Context], Backend]]":
        """Offer backends, picked by `backend`."""

    @hookspec
    def trialog_verifiers(self) -> "Mapping[str, Callable[[Context], Verifier]]":
        """Offer verifiers, picked by `verifiers`."""

    @hookspec
    def trialog_policies(self) -> "Mapping[str, Callable[[Context], Policy]]":
        """Offer search policies, picked by `policy`."""

    @hookspec
    def trialog_judges(self) -> "Mapping[str, Callable[[Context], Judge]]":
        """Offer judges, picked by `judge`."""

    @hookspec
    def trialog_early_stops(self) -> "Mapping[str, Callable[[Context], EarlyStop]]":
        """Offer rules that end a hopeless run, picked by `early_stop`."""

    @hookspec
    def trialog_finishers(self) -> "Mapping[str, Callable[[Context], Finisher]]":
        """Offer work for the end of a study, picked by `finishers`."""

    @hookspec
    def trialog_workflows(self) -> "Mapping[str, Callable[[Context], Workflow]]":
        """Offer workflows, picked by `Study.start(workflow=...)`."""

    @hookspec
    def trialog_skills(self) -> Iterable[Path]:
        """Offer folders that each hold a SKILL.md."""

    @hookspec
    def trialog_commands(self) -> Mapping[str, Callable[..., object]]:
        """Offer commands: each a typer command function, or a `typer.Typer` for a group."""

    @hookspec
    def trialog_tools(self) -> Mapping[str, Callable[..., object]]:
        """Offer tools to `trialog mcp`: typed functions, described by their docstrings."""

    @hookspec
    def trialog_observe(self, record: "Record", config: "Config") -> None:
        """Hear of an event after a driver has stored it, on a thread of the observers' own."""
