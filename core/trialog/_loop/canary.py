"""Shows that verify measures the candidate, by running it once with the scoped files broken."""

from statistics import fmean, stdev

from .._git.commands import SUBMODULE, SYMLINK, Git
from .._model.rules import Probe
from .._model.scope import editable
from .._model.state import State
from .._model.summary import number
from .contest import failed
from .jobs import LOCK_FILES
from .steps import MakeCanary, Stop

_GARBAGE = b"<<<<<<< )]} trialog broke this file on purpose \"'\n"
_SAMPLES = 3
_DEVIATIONS = 10  # about the 99% point of Student's t for three samples


def check(state: State) -> MakeCanary | Probe | Stop | None:
    """What is still needed before the first proposal. Pure."""
    if not state.config.canary or state.sessions:
        return None
    if not state.canaries:
        return MakeCanary()
    canary, *controls = state.canaries
    if failed(state, canary) or canary.value is None:
        return None
    runs = [*state.experiments[0].measurements, *controls]
    values = [run.value for run in runs if run.value is not None]
    if canary.value not in values:
        if len(runs) < _SAMPLES and len(set(values)) == len(values):
            return Probe("canary-control", subject=0, seed=canary.seed)  # is it only noise?
        if len(values) > 1 and abs(canary.value - fmean(values)) > _DEVIATIONS * stdev(values):
            return None
    return Stop(
        "canary",
        False,
        f"With the scoped files broken, verify still gave {number(canary.value)} (baseline "
        f"{number(fmean(values))}), so it is not measuring the candidate. The usual causes are an "
        "editable install or an absolute path that leads to your own checkout, and a setup "
        "command that copies the code. Make verify use the files in its working directory (for "
        "example with PYTHONPATH=src) and run again, or pass --no-canary if this is expected.",
    )


def commit(git: Git, state: State) -> str:
    assert state.base
    paths = [
        path
        for path, (mode, _) in git.entries(state.base).items()
        if mode not in (SYMLINK, SUBMODULE) and editable(state.config, path)
    ]
    # A broken lock file would fail for a reason that says nothing about the code.
    paths = [path for path in paths if not LOCK_FILES.search(path)] or paths
    broken = git.commit(git.overwrite(state.base, paths, _GARBAGE), [state.base], "canary")
    git.pin(state.id, broken)
    return broken
