"""One module for each stage. `pipeline` says how their steps are declared."""

from dataclasses import replace
from functools import cache
from importlib import import_module

from trialog import UsageError
from trialog.kit import suggest

from ..pipeline import Step
from ..settings import STAGES


@cache
def catalog() -> dict[str, Step]:
    """Every step by name, in the order of the stages."""
    return {
        step.name: replace(step, stage=stage)
        for stage in STAGES
        for step in import_module(f".{stage}", __name__).STEPS
    }


def find(name: str) -> Step:
    """A step by a name that a user typed."""
    wanted = name.strip().lower().replace("-", "_")
    if step := catalog().get(wanted):
        return step
    raise UsageError(f"There is no step {name!r}. {suggest(wanted, catalog())}")
