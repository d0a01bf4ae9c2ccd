"""Writes a comparison's reports, and its findings for the next workflow."""

from collections import Counter, defaultdict
from typing import Any

import msgspec

from trialog.frame import Folder

from ..flow import table
from .findings import HARD, MEASURED, Row, score, verdict

COLUMNS = (
    *("dimension", "axis", "tier", "classification", "baseline", "candidate", "delta"),
    *("regressed", "subscore", "severity", "status", "file_line", "description"),
)
_SHOWN = 5
_VERBS = {
    "failed": "fails",
    "vanished": "is gone from the report",
    "not-run": "no longer runs",
    "skipped": "is now skipped",
    "timeout": "times out",
    "setup-failed": "fails in --setup",
    "not-found": "cannot be started",
    "flaky": "has become flaky",
}


def notable(rows: list[Row]) -> list[Row]:
    """All but the single tests that passed."""
    return [it for it in rows if it.status != "passed" or not it.test]


def cells(row: Row) -> dict[str, object]:
    return {it: getattr(row, it) for it in COLUMNS if hasattr(row, it) and getattr(row, it)} | {
        "tier": "HARD" if row.dimension in HARD else "SCORE",
        "regressed": str(row.regressed).lower(),
        "subscore": None if row.status == "undecided" else 0 if row.regressed else 100,
        "severity": _severity(row),
        "description": f"{row.name} {row.detail}".strip(),
    }


def finding(row: Row) -> dict[str, Any]:
    file, _, line = row.file_line.partition(":")
    place = ({"file": file} if file else {}) | ({"line": int(line)} if line.isdecimal() else {})
    title = {"title": _title(row), "severity": _severity(row)}
    return title | place | msgspec.structs.asdict(row)


def summary(outcome: str, base: str, candidate: str, rows: list[Row], notes: list[str]) -> str:
    regressed = [it for it in rows if it.regressed]
    passed = sum(it.status == "passed" for it in rows)
    lines = [
        f"{outcome}: {candidate[:7]} against {base[:7]}. Regressed: {len(regressed):,}. "
        f"Passed: {passed:,}."
    ]
    causes = defaultdict[str, list[Row]](list)
    for row in regressed:
        causes[_blame(row)].append(row)
    shown = 0
    for blame, group in sorted(causes.items())[:_SHOWN]:
        lines += [blame] * bool(blame)
        for row in group[:_SHOWN]:
            lines += [f"  {_title(row)}", *[f"    {row.detail}"] * bool(row.detail)]
            shown += 1
    if len(regressed) > shown:
        lines.append(f"  ...and {len(regressed) - shown:,} more, in stability-report.md.")
    if any(it.status in ("vanished", "skipped") for it in regressed):
        lines.append("If tests were renamed or removed on purpose, pass --allow-removed GLOB.")
    rest = [it for it in rows if not it.regressed]
    lines += [f"No answer from {it.name}. {it.detail}" for it in rest if it.status == "undecided"]
    rest = [it for it in rest if it.status != "undecided"]
    lines += [f"{_figures(it)} {it.detail}" for it in rest if it.dimension in MEASURED]
    failing = [it for it in rest if it.status not in ("passed", "skipped", "removed", "vanished")]
    for kind, label in {
        "flaky": "Flaky, so not counted",
        "pre-existing": "Not passing on the base either, so not counted",
        "new-coverage": "New and failing, so not counted",
    }.items():
        if names := [it.name for it in failing if it.classification == kind]:
            more = f" and {len(names) - 3:,} more" * (len(names) > 3)
            lines.append(f"{label}: {', '.join(names[:3])}{more}.")
    return "\n".join([*lines, *notes])


def write(folder: Folder, text: str, rows: list[Row], runs: int) -> None:
    counts = Counter((it.dimension, it.classification) for it in rows)
    overview = table(
        ("Dimension", "Classification", "Checks"), [(*key, n) for key, n in sorted(counts.items())]
    )
    body = "".join(f"    {line}\n" for line in text.split("\n"))
    points = "none" if verdict(rows) == "UNDECIDED" else f"{score(rows):g} of 100"
    folder.write(
        "stability-report.md",
        f"# Stability report\n\n{body}\nScore: {points}, from {runs:,} runs.\n\n"
        f"{overview}\n{_table(notable(rows))}",
    )
    for dimension in {it.dimension for it in rows}:
        own = [it for it in rows if it.dimension == dimension]
        folder.write(f"dimensions/{dimension}.md", f"# {dimension}\n\n{_table(own)}")


def _table(rows: list[Row]) -> str:
    header = "Check", "Classification", "Status", "Base", "Candidate", "Regressed", "Detail"
    lines = [
        (it.name, it.classification, it.status, it.baseline, it.candidate)
        + ("yes" * it.regressed, f"{it.detail} {_blame(it)}")
        for it in sorted(rows, key=lambda it: not it.regressed)
    ]
    return table(header, lines) if lines else ""


def _title(row: Row) -> str:
    if row.dimension in MEASURED:
        return _figures(row)
    return (
        f"{row.name} {_VERBS.get(row.status, row.status)} (passed {row.baseline} on the base, "
        f"{row.candidate} now)"
    )


def _figures(row: Row) -> str:
    return f"{row.dimension} of {row.name}: {row.baseline} to {row.candidate} ({row.delta})."


def _blame(row: Row) -> str:
    if row.first_bad:
        return f"First bad commit: {row.first_bad[:12]} {row.first_bad_subject}"
    suspects = ", ".join(it[:12] for it in row.suspects)
    return suspects and f"Some commits cannot be tested. The first bad one is among: {suspects}"


def _severity(row: Row) -> str | None:
    return ("high" if row.dimension in HARD else "medium") if row.regressed else None
