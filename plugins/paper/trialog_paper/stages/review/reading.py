"""What reviewers are given: the paper, the work closest to it, a rubric, others' reviews."""

from typing import Annotated, Any

from msgspec import Meta, Struct

from trialog import BadAnswer

from ...pipeline import Work, documents, venues
from ..idea import admit, retrieve
from ..writing.prose import paper_text, remarks

PRIOR, REVIEWS = "review/prior-work.md", "review/reviews.md"
_KEPT, _LONGEST_NOTE = 8, 700


class Queries(Struct):
    benchmark: str
    problem: str
    technique: str


class Prior(Struct):
    key: str
    note: Annotated[str, Meta(max_length=_LONGEST_NOTE)]


class Priors(Struct):
    closest: Annotated[list[Prior], Meta(max_length=_KEPT)]


def prior_work(work: Work, file: str) -> str:
    text = paper_text(work, file)
    asked = work.ask("compose_queries", Queries, agent=work.reviewer, text=text)
    papers = retrieve(work, [asked.technique, asked.problem, asked.benchmark], _KEPT)

    def check(answer: Priors) -> None:
        if unknown := [it.key for it in answer.closest if it.key not in papers]:
            raise BadAnswer(f"These are not among the papers: {', '.join(unknown)}.")

    values: dict[str, Any] = {"text": text, "papers": papers, "most": _KEPT}
    closest = (
        work.ask("select_priors", Priors, check, agent=work.reviewer, **values).closest
        if papers
        else []
    )
    notes = [(papers[it.key], it.note) for it in closest]
    lines = [f"- `{admit(work, it)}`: {it.title} ({it.year}). {note}" for it, note in notes]
    work.write(PRIOR, (found := "\n".join(lines) or "The searches found no close work.") + "\n")
    return found


def flag_style(work: Work, file: str) -> str:
    found = remarks(work, "flag_style", paper_text(work, file))
    return "\n".join(found) or "The model flagged no passage."


def import_review(work: Work, file: str) -> str:
    text, known = documents.load(work, file), work.read(REVIEWS) or ""
    if text not in known:
        work.write(REVIEWS, f"{known}\n## An outside review\n\n{text}\n".lstrip())
    return f"It is in {work.folder.path(REVIEWS)}, which plan_revision and the rebuttal read."


def show_venue(work: Work, venue: str) -> str:
    found = venues.recorded(work, venue)
    lines = [f"{', '.join(found.names)}: 1 to {found.scale}, accepted from {found.accept:g}."]
    lines += [f"- {name}: {question}" for name, question in found.criteria.items()]
    return "\n".join([*lines, found.guidance])
