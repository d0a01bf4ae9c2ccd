"""The step that counts what went wrong in earlier runs, and asks for better prompts."""

import re
from collections import Counter
from typing import Annotated

import msgspec

from trialog import BadAnswer

from ...pipeline import Failed, Work
from ...pipeline.views import RunActivity
from ...settings import NAME
from ..literature.grounding import plain

LESSONS = "knowledge/lessons.md"


class Usage(msgspec.Struct):
    runs: int
    counts: dict[str, int]
    refusals: dict[str, list[str]]  # by prompt
    prompts: dict[str, str]


class Suggestion(msgspec.Struct):
    about: str
    cause: str
    change: str


class Suggestions(msgspec.Struct):
    suggestions: Annotated[list[Suggestion], msgspec.Meta(max_length=8)]


def review_runs(work: Work) -> str:
    def count() -> Usage:
        return _usage(work)

    if not (usage := work.steps.do("usage", count)).runs:
        raise Failed("There is no earlier run of `trialog paper` in this repository to learn from.")

    def check(answer: Suggestions) -> None:
        if unknown := [it.about for it in answer.suggestions if it.about not in usage.counts]:
            raise BadAnswer(f"`about` must be one of the lines counted, and {unknown[0]!r} is not.")

    found = work.ask("review_runs", Suggestions, check, usage=usage).suggestions
    rows = "".join(f"| {plain(name)} | {count} |\n" for name, count in usage.counts.items())
    parts = [
        f"# Lessons\n\nRuns: {usage.runs}. Code made the counts. The suggestions are a model's, "
        f"untested. To try one on a prompt, put your version in `.trialog/prompts/{NAME}/`.",
        f"| Event | Count |\n|---|--:|\n{rows}",
        *(f"## {plain(it.about)}\n\n{it.cause}\n\n{it.change}" for it in found),
    ]
    work.write(LESSONS, "\n\n".join(parts) + "\n")
    return f"Suggestions: {len(found)}. See {work.folder.path(LESSONS)}"


def _usage(work: Work) -> Usage:
    project, counts = work.steps.project, Counter[str]()
    ids = [it["id"] for it in project.log.studies() if it["mode"] == NAME]
    ids.remove(work.steps.id)
    refusals: dict[str, list[str]] = {}
    for run in (project.log.view(RunActivity, it) for it in ids):
        counts.update(f"run ended: {it}" for it in run.stop_reasons)
        counts.update(f"step finished: {step}" for step, _ in run.finished)
        counts.update(f"step failed: {it['step']}" for it in run.attempts if not it["ok"])
        for text in run.refusals:
            if found := re.match(r"The answer to (\w+)", text):
                counts[f"answer refused: {found[1]}"] += 1
                refusals[found[1]] = [*refusals.get(found[1], [])[-4:], text]
    worst = sorted(refusals, key=lambda it: -counts[f"answer refused: {it}"])[:6]
    prompts = {it: work.prompts.source(it) for it in worst}
    return Usage(len(ids), dict(sorted(counts.items())), refusals, prompts)
