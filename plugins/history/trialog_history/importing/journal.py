"""Reads pi-autoresearch's JSON Lines, and home-made files of one object for each run."""

import json
import math
from typing import Any

from trialog import UsageError
from trialog.kit import suggest

from . import numbers, order
from .cells import ROLES
from .rows import Row, Segment, direction_of, label, status_of

Entry = tuple[int, dict[str, Any]]


def entries(lines: list[str], notes: list[str], most: int) -> list[Entry]:
    """The objects and their line numbers, from JSON Lines, an array or indented objects."""
    text, found, decoder = "\n".join(lines).rstrip(), list[Entry](), json.JSONDecoder()
    at, line = 0, 1
    while (start := text.find("{", at)) >= 0:
        line += text.count("\n", at, start)
        try:
            entry, at = decoder.raw_decode(text, start)
        except (ValueError, RecursionError):
            if found and "\n" not in text[start:] and not text.endswith("}"):
                notes.append(f"Line {line} is cut short and was left out.")
                break
            raise UsageError(f"line {line} is not valid JSON. Fix or remove it.") from None
        found.append((line, entry))
        if len(found) > most:
            raise UsageError(f"it has more than the limit of {most:,} rows. Split the file.")
        line += text.count("\n", start, at)
    return found


def read(
    found: list[Entry],
    metric: str | None,
    decimal: str | None,
    notes: list[str],
    skipped: list[int],
) -> list[Segment]:
    """Read objects into segments. A `config` line or a new `segment` number starts one."""
    segments, own, previous = [Segment(metric or "metric")], "metric", None
    names: dict[str, str] = {}
    for line, spelled in found:
        entry = {label(key).replace("_", ""): value for key, value in spelled.items()}
        if label(str(entry.get("type"))) == "config":
            own = _text(entry.get("metricname")) or "metric"
            direction = direction_of(_text(entry.get("bestdirection") or entry.get("direction")))
            if metric and label(metric) != label(own):
                direction = None  # it was declared for another metric
            segments.append(Segment(metric or own, direction, _text(entry.get("name"))))
            previous = None
            continue
        if (said := _text(_field(entry, "status"))) == "":
            skipped.append(line)
            continue
        if previous is not None and entry.get("segment", previous) != previous:
            last = segments[-1]
            segments.append(Segment(last.metric, last.direction, last.goal))
        previous = entry.get("segment", previous)
        others = entry["metrics"] if isinstance(entry.get("metrics"), dict) else {}
        metrics = {
            _text(name): value
            for name, it in others.items()
            if not isinstance(it, str) and (value := _number(it, line, decimal)) is not None
        }
        cells = {**spelled, **others}
        if (main := _field(entry, "value")) is not None:
            cells[own] = main
        names |= {label(it): it for it, cell in cells.items() if isinstance(cell, int | float)}
        wanted = label(metric or own)
        cell = next((it for name, it in cells.items() if label(name) == wanted), None)
        if cell is not None:
            names[wanted] = wanted
        asi = entry["asi"] if isinstance(entry.get("asi"), dict) else entry
        source = {role: _text(_field(entry, role)) for role in ("id", "commit", "time")}
        segments[-1].rows.append(
            Row(
                line,
                said,
                status_of(said),
                _number(cell, line, decimal),
                _text(_field(entry, "description")),
                metrics,
                _text(asi.get("hypothesis")),
                {role: text for role, text in source.items() if text},
            )
        )
    if skipped and not any(it.rows for it in segments):
        raise UsageError(
            "no object has a `status` field. Give one object for each run, on a line of its own "
            "or in an array at the top."
        )
    for rows in (segment.rows for segment in segments if segment.rows):
        ids, times = ([row.source.get(role, "") for row in rows] for role in ("id", "time"))
        order.restore(rows, ids, times, notes)
    if metric and label(metric) not in names:
        raise UsageError(f"no run has a metric {metric!r}. {suggest(metric, names.values())}")
    if names and not metric and all(r.value is None for it in segments for r in it.rows):
        choices = ", ".join(list(names.values())[:30])
        raise UsageError(f"no run has a `metric` field. Pass --metric with one of: {choices}.")
    return [segment for segment in segments if segment.rows]


def _field(entry: dict[str, Any], role: str) -> Any:
    found = (entry.get(name.replace("_", "")) for name in ROLES[role])
    return next((it for it in found if it is not None), None)


def _text(value: Any) -> str:
    """A value as text that can be stored, which half of a surrogate pair cannot."""
    return "" if value is None else str(value).strip().encode(errors="replace").decode()


def _number(cell: Any, line: int, decimal: str | None) -> float | None:
    if isinstance(cell, int | float) and not isinstance(cell, bool):
        return float(cell) if abs(cell) < 1e300 and math.isfinite(cell) else None
    if not isinstance(cell, str) or numbers.missing(cell.strip()):
        return None
    try:
        value, unit = numbers.parse(cell.strip(), decimal or (None if "," in cell else "."))
    except ValueError:
        value, unit = 0.0, "?"
    if unit:
        raise UsageError(f"{cell[:40]!r} on line {line} is not a plain number. Write it as one.")
    return value
