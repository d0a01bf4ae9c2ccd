"""Shows that verify measures the candidate, by running it with the scoped files broken."""

from statistics import fmean, stdev

from trialog import Bench, Context, Probe, Project, State, Stop
from trialog.events import Record, StudyStopped, StudyWarned
from trialog.kit import LOCK_FILES, editable, failed, matches, number

_REGULAR_FILES = ("100644", "100755")
_GARBAGE = b"<<<<<<< )]} trialog broke this file on purpose \"'\n"
_BLIND_GUARD = (
    "The guard passed with the scoped files broken, so it may not be testing the candidate. "
    "Look for an editable install or an absolute path, and check that it finds its tests."
)
_SAMPLES = 3
_DEVIATIONS = 10  # about the 99% point of Student's t for three samples


class Refusals:
    """A reducer: how often the canary has stopped the study. After each, it measures afresh."""

    def initial(self) -> int:
        return 0

    def apply(self, view: int, record: Record) -> int:
        return view + (isinstance(record.event, StudyStopped) and record.event.reason == "canary")


class Canary:
    """Stops a study whose verify command gives the same number when the code is broken."""

    def __init__(self, context: Context) -> None:
        self._context = context

    def start(self, bench: Bench) -> Stop | None:
        project, state = self._context.project, bench.state
        if state.champion is None or not state.experiments[0].measurements:
            return None
        label, broken = f"canary {project.log.view(Refusals, state.id)}", _break(project, state)
        if stop := _check_verify(bench, label, broken):
            return stop
        guards = state.experiments[0].results("guard")
        if not guards:
            return None
        run = bench.measure(f"{label} guard", Probe("guard", guards[0].command), broken)
        if failed(state, run):
            return None
        if not (stop := _editable_install(project, state)) and _BLIND_GUARD not in state.warnings:
            bench.record(StudyWarned(text=_BLIND_GUARD))
        return stop


def _check_verify(bench: Bench, label: str, commit: str) -> Stop | None:
    state = bench.state
    sound = list(state.experiments[0].measurements)
    seed = sound[0].seed
    for attempt in range(2):
        run = bench.measure(f"{label} broken {attempt}", Probe("canary", seed=seed), commit)
        if (value := run.value) is None or failed(state, run):
            return None
        values = [run.value for run in sound if run.value is not None]
        while value not in values and len(sound) < _SAMPLES and len(set(values)) == len(values):
            control = Probe("canary-control", subject=0, seed=seed)  # is it only noise?
            sound.append(bench.measure(f"{label} control {len(sound)}", control))
            values = [run.value for run in sound if run.value is not None]
        usual = fmean(values)
        # Timings have spikes of any size, but broken code that really ran would be far quicker.
        spike = state.timed and (value - usual) * state.config.sign < usual / 2
        if len(values) < 2 or spike or abs(value - usual) <= _DEVIATIONS * stdev(values):
            break
        if attempt or len(set(values)) == 1:
            return None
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


def _editable_install(project: Project, state: State) -> Stop | None:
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
    return None


def _break(project: Project, state: State) -> str:
    """A pinned commit of the base with garbage in the scoped files."""
    git = project.git
    assert state.base
    scoped = [
        path
        for path, (mode, _) in git.entries(state.base).items()
        if mode in _REGULAR_FILES and matches(state.config.scope, path)
    ]
    # If the agent may only add files, their protected neighbours stand in for them.
    paths = [path for path in scoped if editable(state.config, path)] or scoped
    # A broken lock file would fail for a reason that says nothing about the code.
    paths = [path for path in paths if not LOCK_FILES.search(path)] or paths
    broken = git.commit(git.overwrite(state.base, paths, _GARBAGE), [state.base], "canary")
    git.pin(state.id, broken)
    return broken
