"""Commands that read the events themselves."""

import time
from typing import Annotated, Any

import msgspec
import typer

from trialog import events as ev
from trialog.model.errors import UsageError
from trialog.model.summary import summarize

from .common import JsonOption, StudyArgument, locate, plain, print_json
from .words import overview

_HELD_OUT = ("holdout", "sealed", "hide")


def events(
    study: StudyArgument = None,
    follow: Annotated[bool, typer.Option("--follow", help="Go on until the study stops.")] = False,
) -> None:
    """Print a study's events as JSON Lines."""
    project, log, id = locate(study)
    after, hidden = 0, set[str]()
    while True:
        driven = follow and log.driven(id)
        for record in log.records(id, after):
            after, event = record.seq, record.event
            payload = event.data if isinstance(event, ev.PluginEvent) else _whole(event)
            if project.in_session:
                payload = _for_agents(payload, hidden)
            line = msgspec.structs.asdict(record) | {"version": event.version, "payload": payload}
            del line["event"]
            print(msgspec.json.encode(line).decode(), flush=follow)
        if not driven:
            return
        time.sleep(0.1)


def _whole(value: Any) -> Any:
    """With every field spelled out; the stored form leaves out defaults."""
    if isinstance(value, msgspec.Struct):
        return {name: _whole(it) for name, it in msgspec.structs.asdict(value).items()}
    return value


def _for_agents(payload: dict[str, Any], hidden: set[str]) -> dict[str, Any]:
    if (
        payload.get("hidden")
        or payload.get("run") in hidden
        or payload.get("verifier") in _HELD_OUT
    ):
        hidden.add(payload.get("run") or "")
        return {"hidden": True}
    for key in ("config", "changes"):
        if isinstance(table := payload.get(key), dict):
            table = {name: it for name, it in table.items() if name not in _HELD_OUT}
            settings = {k: it for k, it in table.get("settings", {}).items() if k not in _HELD_OUT}
            payload = payload | {key: table | {"settings": settings}}
    if "protected" in payload:  # it lists the held-out files too
        return payload | {"protected": []}
    return payload


def replay(
    study: StudyArgument = None,
    to: Annotated[
        int | None, typer.Option(min=1, metavar="SEQ", help="Stop after this event.")
    ] = None,
    judge: Annotated[
        str | None, typer.Option(metavar="NAME", help="Ask another judge about the same runs.")
    ] = None,
    json: JsonOption = False,
) -> None:
    """Rebuild a study's state from its events alone. Nothing is run."""
    project, log, id = locate(study)
    state = log.replay(id, to)
    if to and to > state.seq:
        raise UsageError(f"The study {state.name} has only {state.seq} events. Lower --to.")
    summary = summarize(state)
    if to is None:
        summary = log._with_liveness(summary)
    lines = list(overview(summary))
    if judge:
        from trialog_kit.rejudge import rejudge

        summary["rejudged"], more = rejudge(project, id, judge, to)
        lines += more
    if json:
        print_json(summary)
    else:
        print(plain("\n".join(lines)))
