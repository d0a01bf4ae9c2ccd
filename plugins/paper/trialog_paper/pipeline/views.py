"""Reducers: what the paper needs from a study's events."""

from dataclasses import dataclass, field
from typing import Any

from trialog.events import PluginEvent, Record, RunFinished, SessionStarted, StudyStopped


@dataclass
class Activity:
    """What a run of the paper has done. `attempts` are entries of its history."""

    attempts: list[dict[str, Any]] = field(default_factory=list)
    stages_completed: list[str] = field(default_factory=list)
    #: Each step that ran to its end, with the (harness, model) of every turn since the last.
    finished: list[tuple[str, set[tuple[str, str]]]] = field(default_factory=list)
    agents: set[tuple[str, str]] = field(default_factory=set)
    refusals: list[str] = field(default_factory=list)
    stop_reasons: list[str] = field(default_factory=list)


class RunActivity:
    """Reducer: the `Activity` of a run of the paper."""

    def initial(self) -> Activity:
        return Activity()

    def apply(self, view: Activity, record: Record) -> Activity:
        match record.event:
            case SessionStarted() as turn if not turn.origin.tag.startswith("choose_"):
                view.agents.add((turn.harness, turn.model))
            case PluginEvent(name="paper.step", data=data):
                view.finished.append((data["step"], view.agents))
                view.agents = set()
            case PluginEvent(name="paper.attempted", data=data):
                view.attempts.append(data["entry"])
            case PluginEvent(name="paper.visited", data=data):
                view.stages_completed = data["stages"]
            case PluginEvent(name="answer.refused", data=data):
                view.refusals.append(data["text"])
            case StudyStopped(reason=reason):
                view.stop_reasons.append(reason)
        return view


class RunEndTimes:
    """Reducer: when each run of an experiment ended, by the run's key."""

    def initial(self) -> dict[str, float]:
        return {}

    def apply(self, view: dict[str, float], record: Record) -> dict[str, float]:
        if isinstance(record.event, RunFinished):
            view[record.event.run] = record.time
        return view


Reports = dict[tuple[str, object], dict[str, Any]]


class FinisherReports:
    """Reducer: the latest sound report of `confirm` or `ablate`, by event name and champion."""

    def initial(self) -> Reports:
        return {}

    def apply(self, view: Reports, record: Record) -> Reports:
        match record.event:
            case PluginEvent(name="confirm.finished" | "ablate.finished" as name, data=data):
                if not (data.get("error") or data.get("withdrawn")):
                    view[name, data.get("champion")] = data
        return view
