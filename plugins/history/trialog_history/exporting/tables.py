"""A study's experiments, one on each line."""

import io
from collections import Counter
from collections.abc import Iterator
from csv import writer

import trialog
from trialog.kit import describe, plain, summarize

Cell = str | float | None

_MOST_METRICS = 100
_FAILED = ("crash", "timeout", "no-metric")


def tsv(state: trialog.State) -> str:
    """Tab-separated values. No field holds a tab or a line break, so `cut` can read them."""
    return _write(_rows(state), "\t", "\n")


def csv(state: trialog.State) -> str:
    """RFC 4180, with the byte order mark by which Excel knows UTF-8."""
    return "\ufeff" + _write(_rows(state), ",", "\r\n")


def karpathy(state: trialog.State) -> str:
    """The five columns of `results.tsv`, whose statuses are keep, discard and crash.

    Only what is proved is a keep. A provisional or withdrawn step says so in its description.
    """
    rows: list[list[Cell]] = [
        ["commit", summarize(state)["metric"] or "metric", "memory_gb", "status", "description"]
    ]
    for it in (state.experiments[number] for number in state.decided):
        kept = it.status in ("baseline", "keep")
        failed = it.status in _FAILED or not kept and it.value is None and bool(it.runs)
        if it.value is not None:
            six = f"{it.value:.6f}"
            value = six if float(six) == it.value else repr(it.value)
        else:
            value = "0.000000" if failed else "-"
        memory = it.metrics.get("memory_gb", it.metrics.get("peak_vram_mb", 0) / 1024)
        status = "keep" if kept else "crash" if failed else "discard"
        commit = it.commit[:7] if it.commit else _commit(state, it) or "-"
        text = it.description + f" ({it.status})" * (it.status in ("provisional", "withdrawn"))
        rows.append([commit, _Number(value), _Number(f"{memory:.1f}"), status, text])
    return _write(iter(rows), "\t", "\n")


class _Number(str):
    """Text that a spreadsheet may read as the number that it is."""


def _commit(state: trialog.State, it: trialog.Experiment) -> str | None:
    """An experiment's commit or, for an imported one, the name that its file gave."""
    return str(it.params.get("commit", "")) if state.mode == "import" else it.commit


def _rows(state: trialog.State) -> Iterator[list[Cell]]:
    metric, direction = summarize(state)["metric"], state.config.direction
    seen = Counter(name for it in state.experiments.values() for name in it.metrics)
    del seen[metric]
    others = [name for name, _ in seen.most_common(_MOST_METRICS)]
    yield [
        *("number", "parents", "commit", "status", "metric", "direction", "value"),
        *("description", "hypothesis", "reason", "flags", "runs", "cost_usd", "proof"),
        *(f"metrics.{name}" for name in others),
    ]
    for _, it in sorted(state.experiments.items()):
        yield [
            *(it.number, " ".join(map(str, it.parents)), _commit(state, it), it.status),
            *(metric, direction, it.value, it.description, it.hypothesis, it.reason),
            *(" ".join(it.flags), len(it.runs), describe(state, it)["cost_usd"], it.proof),
            *(it.metrics.get(name) for name in others),
        ]


def _write(rows: Iterator[list[Cell]], separator: str, end: str) -> str:
    text = io.StringIO()
    out = writer(text, delimiter=separator, lineterminator=end)
    out.writerows([_safe(cell) for cell in row] for row in rows)
    return text.getvalue()


def _safe(cell: Cell) -> Cell:
    """A cell as one line, which no spreadsheet takes for a formula."""
    if not isinstance(cell, str) or isinstance(cell, _Number) or cell == "-":
        return cell
    text = " ".join(plain(cell).split())
    return f"'{text}" if text.startswith(("=", "+", "-", "@")) else text
