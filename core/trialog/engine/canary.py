"""Shows that verify measures the candidate, by running it once with the scoped files broken."""

from statistics import fmean, stdev

from ..events import StudyWarned
from ..git.commands import SUBMODULE, SYMLINK, Git
from ..model.rules import Probe
from ..model.scope import editable, matches
from ..model.state import State
from ..model.summary import number
from ..project import Project
from .actions import DoubtGuard, MakeCanary, Stop
from .decision import failed
from .jobs import LOCK_FILES

_GARBAGE = b"<<<<<<< )]} trialog broke this file on purpose \"'\n"
_BLIND_GUARD = (
    "The guard passed with the scoped files broken, so it may not be testing the candidate. "
    "Look for an editable install or an absolute path, and check that it finds its tests."
)
_SAMPLES = 3
_DEVIATIONS = 10  # about the 99% point of Student's t for three samples


def check(state: State) -> MakeCanary | Probe | DoubtGuard | Stop | None:
    """What is still needed before the first proposal. Pure.

    A probe with no subject is for the broken commit.
    """
    if not state.config.canary or state.sessions:
        return None
    if not state.canaries:
        return MakeCanary()
    return _check_verify(state) or _check_guard(state)


def _check_verify(state: State) -> Probe | Stop | None:
    broken = [run for run in state.canaries if run.purpose == "canary"]
    if any(failed(state, run) for run in broken):
        return None
    controls = [run for run in state.canaries if run.purpose == "canary-control"]
    sound = [*state.experiments[0].measurements, *controls]
    values = [run.value for run in sound if run.value is not None]
    value, usual = broken[-1].value or 0.0, fmean(values)
    if value not in values:
        if len(sound) < _SAMPLES and len(set(values)) == len(values):
            return Probe("canary-control", subject=0, seed=broken[0].seed)  # is it only noise?
        # Timings have spikes of any size, but broken code that really ran would be far quicker.
        spike = state.timed and (value - usual) * state.config.sign < usual / 2
        if len(values) > 1 and abs(value - usual) > _DEVIATIONS * stdev(values) and not spike:
            once_more = len(broken) < 2 and len(set(values)) > 1
            return Probe("canary", seed=broken[0].seed) if once_more else None
    return Stop(
        "canary",
        False,
        f"With the scoped files broken, verify still gave {number(value)} (baseline "
        f"{number(usual)}), so it is not measuring the candidate. The usual causes are an "
        "editable install or an absolute path that leads to your own checkout, and a setup "
        "command that copies the code. Make verify and the guard use the files in their working "
        "directory (for example with PYTHONPATH=src) and run again, or pass --no-canary if this "
        "is expected.",
    )


def _check_guard(state: State) -> Probe | DoubtGuard | None:
    passed = state.experiments[0].results("guard")
    if not passed or _BLIND_GUARD in state.warnings:
        return None
    if not (tried := [run for run in state.canaries if run.purpose == "guard"]):
        return Probe("guard", passed[0].command)
    return None if failed(state, tried[0]) else DoubtGuard()


def doubt_guard(project: Project, state: State) -> Stop | StudyWarned:
    """A guard may rightly ignore the scope. With an editable install at hand, that is unlikely."""
    root = bytes(project.root)
    for link in state.config.link:
        for pattern in ("*.pth", "__editable__*.py", "*.egg-link"):
            files = (project.root / link).glob(f"lib/python*/site-packages/{pattern}")
            if any(root in file.read_bytes() for file in files):
                return Stop(
                    "canary",
                    False,
                    f"The guard passed with the scoped files broken, and {link} has an editable "
                    "install of your own checkout, which it may be testing in the candidate's "
                    "place. Put PYTHONPATH=src (or your package's folder) before the guard command "
                    "too, and check that it finds its tests. Pass --no-canary if this is expected.",
                )
    return StudyWarned(text=_BLIND_GUARD)


def commit(git: Git, state: State) -> str:
    assert state.base
    scoped = [
        path
        for path, (mode, _) in git.entries(state.base).items()
        if mode not in (SYMLINK, SUBMODULE) and matches(state.config.scope, path)
    ]
    # If the agent may only add files, their protected neighbours stand in for them.
    paths = [path for path in scoped if editable(state.config, path)] or scoped
    # A broken lock file would fail for a reason that says nothing about the code.
    paths = [path for path in paths if not LOCK_FILES.search(path)] or paths
    broken = git.commit(git.overwrite(state.base, paths, _GARBAGE), [state.base], "canary")
    git.pin(state.id, broken)
    return broken
