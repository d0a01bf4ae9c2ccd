"""Baseline against champion, on runs that chose neither."""

from dataclasses import asdict
from typing import Any

import structlog

import trialog
from trialog.events import PluginEvent, StudyConfirmed
from trialog.kit import number, plain

from . import rounds
from .interval import Comparison, compare
from .settings import Settings

EVENT = "confirm.finished"


class Confirm:
    def __init__(self, context: trialog.Context) -> None:
        self._context, self._settings = context, context.settings(Settings)

    def finish(self, bench: trialog.Bench) -> None:
        state = bench.state
        if not state.champion or (state.confirmed and state.confirmed.champion == state.champion):
            return
        if not (state.config.sealed or rounds.noisy(state)):
            return
        project, log = self._context.project, structlog.get_logger()
        result = report(project, state, confirm(project, bench, self._settings), self._settings)
        if result["error"]:
            log.warning(result["text"])
        if result["sealed"]:
            log.warning(plain(f"Sealed command. {result['sealed']['text']}"))


def confirm(project: trialog.Project, bench: trialog.Bench, settings: Settings) -> dict[str, Any]:
    """Measure, and return the data of the event that is recorded. It holds no sealed value."""
    state, champion = bench.state, bench.state.champion or 0
    label = f"confirm {rounds.last_event(project, state, EVENT)[0]} {champion}"
    sides = {"baseline": 0, "champion": champion}
    series = rounds.measure(bench, label, trialog.Probe("confirm"), sides, settings.pairs)
    data: dict[str, Any] = {"champion": champion, "error": _error(series)}
    if data["error"]:
        data["text"] = f"Not confirmed. {data['error']}"
        bench.record(PluginEvent(name=EVENT, data=data))
        return data
    if state.config.sealed:
        probe = trialog.Probe("sealed", state.config.sealed, hidden=True)
        sealed = rounds.measure(bench, f"{label} sealed", probe, sides, settings.pairs)
        old, new = (it.runs for it in sealed.values())
        pairs = [[old[turn].key, new[turn].key] for turn in old if turn in new]
        data["sealed_runs"] = [] if _error(sealed) else pairs
    result = compare(*rounds.paired(*series.values()), state.config.sign, settings.level)
    runs = sum(len(it.runs) + len(it.failures) for it in series.values())
    text = _sentence(result) + "".join(
        f" The {name} also failed {len(it.failures)} of its runs."
        for name, it in series.items()
        if it.failures
    )
    data |= asdict(result) | {"improved": result.low > 0, "runs": runs, "text": text}
    bench.record(PluginEvent(name=EVENT, data=data))
    bench.record(
        StudyConfirmed(
            champion=champion,
            gain=result.gain,
            low=result.low,
            high=result.high,
            level=result.level,
            runs=runs,
            text=text,
        )
    )
    return data


def report(
    project: trialog.Project, state: trialog.State, data: dict[str, Any], settings: Settings
) -> dict[str, Any]:
    """What `confirm --json` prints, with the sealed result unless a session is asking."""
    fields = ("champion", "improved", "before", "after", "gain", "low", "high", "level", "pairs")
    result = {"study": state.name} | {key: data.get(key) for key in (*fields, "text", "error")}
    result |= {"improved": bool(result["improved"]), "runs": data.get("runs"), "sealed": None}
    if project.in_session or "sealed_runs" not in data:
        return result
    if not data["sealed_runs"]:
        error = f"It keeps failing. {_sealed_failure(project, state)}"
        return result | {"sealed": {"improved": False, "text": error, "error": error}}
    old, new = (
        rounds.values([state.runs[key] for key in keys])
        for keys in zip(*data["sealed_runs"], strict=True)
    )
    sign = -1 if (settings.sealed_direction or state.config.direction) == "lower" else 1
    sealed = compare(old, new, sign, data["level"])
    words = {"improved": sealed.low > 0, "text": _sentence(sealed), "error": None}
    return result | {"sealed": asdict(sealed) | words}


def _sealed_failure(project: trialog.Project, state: trialog.State) -> str:
    """The recorded reason hides the output, which no other command would show the user."""
    run = next(
        it
        for it in reversed(state.runs.values())
        if it.purpose == "sealed" and not rounds.usable(it)
    )
    cause = f"It exited with {run.exit_code}." if run.exit_code else rounds.failure(run)
    lines = project.log.blobs.text(run.output, 2000).strip().splitlines()[-5:]
    return cause + "".join(f"\n  | {line[:200]}" for line in lines)


def _error(series: dict[str, rounds.Series]) -> str | None:
    for name, it in series.items():
        if it.broken:
            return f"The {name} failed {len(it.failures)} runs. {it.failures[-1]}"
    return None


def _sentence(result: Comparison) -> str:
    word = "Improved" if result.low > 0 else "No improvement shown"
    return f"{word}: {number(result.before)} to {number(result.after)}, a gain of {result}."
