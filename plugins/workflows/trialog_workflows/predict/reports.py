"""The Markdown reports of `predict`."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..flow import fenced
from ..shared.asking import Sifted
from ..shared.prose import bullets, inline, page, table
from .model import Analysis, Finding, Votes


def summary(lines: Sequence[str], findings: Sequence[Mapping[str, Any]]) -> str:
    rows = [
        (it["id"], f"{it['score']:.2f}", it["severity"])
        + (f"{it['confidence']}%", f"{it['agreement']:.0%}", it["title"], _place(it))
        for it in findings
    ]
    header = ("Id", "Score", "Severity", "Confidence", "Agreement", "Finding", "Place")
    key = "Score = severity (4 for critical to 1 for low) x confidence x agreement."
    ranking = (table(header, rows), key) if rows else ()
    return page("Predictions", *lines, *ranking, *map(_finding, findings))


def debate(findings: Sequence[Finding], minutes: Sequence[str]) -> str:
    index = bullets(f"{it.id}: {it.title} ({it.place})" for it in findings)
    return page("Debate", "## Findings put to the panel", index, *minutes)


def alone(persona: str, said: Sifted[Analysis]) -> list[str]:
    claims = said.answer.findings if said.answer else []
    lines = (f"{it.severity}, {it.confidence}%: {it.title} ({it.place})" for it in claims)
    return [f"## Alone: the {persona}", bullets(lines), inline(said.fault)]


def ballot(number: int, said: Mapping[str, Sifted[Votes]]) -> list[str]:
    rows = [
        (it.id, name, "yes" if it.agree else "no", f"{it.confidence}%", it.reason)
        for name, (answer, _) in said.items()
        for it in (answer.votes if answer else ())
    ]
    rows.sort(key=lambda row: int(row[0].removeprefix("F")))
    return [
        f"## Debate, round {number}",
        table(("Finding", "Persona", "Agrees", "Confidence", "Reason"), rows),
        *(inline(f"The {name}: {it.fault}") for name, it in said.items() if it.fault),
    ]


def _finding(it: Mapping[str, Any]) -> str:
    blocks = [
        f"## {it['id']}: {inline(it['title'])}",
        inline(f"At {_place(it)}. Backed by: {', '.join(it['personas'])}."),
        fenced(it["quote"]).strip(),
        inline(it["prediction"]),
        f"**Recommendation.** {inline(it['recommendation'])}",
        it["counter_argument"] and f"**The case against.** {inline(it['counter_argument'])}",
    ]
    return "\n\n".join(filter(None, blocks))


def _place(it: Mapping[str, Any]) -> str:
    return f"{it['file']}:{it['line']}"
