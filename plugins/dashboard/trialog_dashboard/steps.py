"""A workflow's recorded steps: its turns, runs, child studies and functions, in order."""

import msgspec

import trialog
from trialog import events as ev

from . import experiments
from .listings import PAGE, clamp
from .snapshot import Item, Snapshot
from .timeline import shorten

_LARGEST_RESULT = 2**20


def listing(shot: Snapshot, page: int) -> Item:
    rows = _fold(shot)
    page = clamp(page, len(rows))
    shown = [shorten(it, 300) for it in rows[page * PAGE : (page + 1) * PAGE]]
    return {"rows": shown, "total": len(rows), "page": page, "size": PAGE}


def detail(project: trialog.Project, state: trialog.State, shot: Snapshot, seq: int) -> Item:
    """The step that began with event `seq`, with all that it left."""
    row = next((it for it in _fold(shot) if it["seq"] == seq), None)
    if row is None:
        raise trialog.UsageError(f"No step of {state.name} begins at event {seq}.")
    if blob := row.pop("blob", None):
        path = project.log.blobs.path(blob)
        readable = path.is_file() and path.stat().st_size <= _LARGEST_RESULT
        row["result"] = (
            msgspec.json.decode(path.read_bytes()) if readable else "Over 1 MB, or gone."
        )
    row = dict(shorten(row, 50_000))
    if row["type"] == "turn":
        row["transcript"] = experiments.transcript(project, state.sessions[row["key"]])
    elif row["type"] == "run":
        run = state.runs[row["key"]]
        row |= {"command": run.command, "run": experiments.describe_run(project, run)}
    return row


def _fold(shot: Snapshot) -> list[Item]:
    """A row's `outcome` is None until it ends."""
    rows: dict[tuple[str, str], Item] = {}
    answered: Item | None = None  # a turn's reply is stored right after the turn's end
    for seq, kind, time, payload in shot.rows(
        """SELECT seq, kind, time, payload FROM events WHERE study = :study AND seq <= :seq
        AND (kind GLOB 'step.*' OR kind GLOB 'session.*' OR kind GLOB 'run.*') ORDER BY seq"""
    ):
        data, topic = msgspec.json.decode(payload), kind.partition(".")[0]
        key = topic, str(data.get(topic))
        if opening := _opening(kind, data):
            # On resume an unfinished step begins again, and keeps its place.
            first = rows.get(key, {}).get("seq", seq)
            rows[key] = opening | {"seq": first, "key": key[1], "time": time, "outcome": None}
        elif kind == ev.StepCharged.kind and key in rows:
            rows[key]["cost_usd"] = data["cost_usd"] if data["priced_turns"] else None
        elif kind.endswith(".finished") and (row := rows.get(key)):
            row |= {"took": time - row["time"], "outcome": data.get("outcome", "ok")}
            row |= {it: data[it] for it in ("exit_code", "error", "result", "blob") if it in data}
            if topic == "session":
                row["cost_usd"] = data.get("usage", {}).get("cost_usd")
            elif topic == "step" and answered:
                answered |= {it: data[it] for it in ("result", "blob") if it in data}
        done = kind == ev.SessionFinished.kind and data["outcome"] == "ok"
        answered = rows.get(key) if done else None
    turns = {it["name"] for it in rows.values() if it["type"] == "turn"}
    return [it for it in rows.values() if it["type"] != "function" or it["name"] not in turns]


def _opening(kind: str, data: Item) -> Item | None:
    if kind == ev.StepStarted.kind:
        child = data.get("study")
        return {"type": "study" if child else "function", "name": data["name"], "study": child}
    if kind == ev.SessionStarted.kind and data.get("origin", {}).get("purpose") == "step":
        agent = " · ".join(filter(None, (data["harness"], data.get("model"))))
        return {"type": "turn", "name": data["origin"].get("tag", ""), "agent": agent}
    if kind == ev.RunRequested.kind and data["purpose"].startswith("step:"):
        return {"type": "run", "name": data["purpose"].removeprefix("step:")}
    return None
