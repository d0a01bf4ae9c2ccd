"""Fresh runs of several commits, in rounds that share a seed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import trialog
from trialog.events import PluginEvent, Record

from ..evidence.repeats import noisy

Side = int | str  # an experiment's number, or a commit from `Bench.without`


@dataclass
class Series:
    """One side's runs, by round."""

    runs: dict[int, trialog.Run] = field(default_factory=dict)  # those that gave a value
    failures: list[str] = field(default_factory=list)
    broken: bool = False  # it failed too often to go on


class _Latest:
    """A reducer: the latest plugin event of each name, with its sequence number."""

    def initial(self) -> dict[str, tuple[int, PluginEvent]]:
        return {}

    def apply(
        self, view: dict[str, tuple[int, PluginEvent]], record: Record
    ) -> dict[str, tuple[int, PluginEvent]]:
        if isinstance(record.event, PluginEvent):
            view[record.event.name] = record.seq, record.event
        return view


def last_event(
    project: trialog.Project, state: trialog.State, name: str
) -> tuple[int, PluginEvent | None]:
    """The latest plugin event of this name, and its sequence number.

    Labels of runs carry that number: work that was interrupted goes on, and work that was
    finished is done afresh.
    """
    return project.log.view(_Latest, state.id).get(name, (0, None))


def measure(
    bench: trialog.Bench,
    label: str,
    probe: trialog.Probe,
    sides: Mapping[str, Side],
    pairs: int,
) -> dict[str, Series]:
    """Run each side until it has `pairs` values in rounds where the first side has one too.

    Every other round runs backwards, so that a trend in the machine favours no side. A second
    call with the same label and more pairs goes on from the first.
    """
    state = bench.state
    series = {name: Series() for name in sides}
    anchor, *others = sides
    limit, steady, turn = state.config.max_failures, probe.hidden or not noisy(state), 0

    def wanted(name: str) -> bool:
        both = paired(series[anchor], series[name])
        exact = steady and all(len(set(values)) == 1 for values in both)
        return not series[name].broken and len(both[0]) < (min(2, pairs) if exact else pairs)

    while not series[anchor].broken and (names := list(filter(wanted, others))):
        seed = state.seed(label, turn)
        for name in [anchor, *names][:: -1 if turn % 2 else 1]:
            side, ours = sides[name], series[name]
            subject, commit = (side, None) if isinstance(side, int) else (None, side)
            request = replace(probe, subject=subject, seed=seed)
            run = bench.measure(f"{label} {turn} {name}", request, commit)
            if usable(run):
                ours.runs[turn] = run
            else:
                ours.failures.append(failure(run))
                ours.broken = len(ours.failures) >= limit + len(ours.runs) // 2
        turn += 1
    return series


def error(series: Mapping[str, Series]) -> str | None:
    """What went wrong, if a side failed too often."""
    for name, it in series.items():
        if it.broken:
            return f"The {name} failed {len(it.failures)} runs. {it.failures[-1]}"
    return None


def paired(first: Series, second: Series) -> tuple[list[float], list[float]]:
    turns = [turn for turn in first.runs if turn in second.runs]
    return values([first.runs[it] for it in turns]), values([second.runs[it] for it in turns])


def values(runs: Sequence[trialog.Run]) -> list[float]:
    return [run.value for run in runs if run.value is not None]


def usable(run: trialog.Run) -> bool:
    return run.value is not None and run.veto is None


def failure(run: trialog.Run) -> str:
    if run.veto:
        return run.reason
    if run.outcome != "exited":
        return "It timed out." if run.outcome == "timeout" else "The setup command failed."
    return f"It exited with {run.exit_code}." if run.exit_code else "It printed no number."
