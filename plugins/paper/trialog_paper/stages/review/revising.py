"""Plans and makes revisions, and undoes one that fails the gates."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from trialog import BadAnswer

from ...pipeline import Failed, Work, latex, manuscript
from ..writing import checking
from ..writing.prose import paper_text, remarks
from .panel import PROMISES, Promise
from .reading import REVIEWS

PLAN = "review/plan.json"


class Action(Struct):
    concern: str
    kind: Literal["edit", "needs-experiment", "decline"]
    fix: str


class Plan(Struct):
    actions: Annotated[list[Action], Meta(max_length=12)]


def plan(work: Work) -> str:
    owed = [it for it in work.load(PROMISES, list[Promise]) or [] if it.status != "fixed"]
    values: dict[str, Any] = {
        "reviews": work.read(REVIEWS),
        "text": paper_text(work, ""),
        "owed": owed,
    }
    work.save(PLAN, found := work.ask("plan_revision", Plan, **values, **manuscript.evidence(work)))
    return "\n".join(f"- {it.kind}: {it.concern} {it.fix}" for it in found.actions) or "No action."


def revise(work: Work) -> str:
    promises = work.load(PROMISES, list[Promise]) or []
    for it in work.need(PLAN, Plan).actions:
        if it.kind == "edit" and all(it.fix != known.fix for known in promises):
            number = max((known.id for known in promises), default=0) + 1
            promises.append(Promise(number, it.concern, it.fix))
    if not (owed := [it for it in promises if it.status != "fixed"]):
        raise Failed("The plan holds nothing that an edit can do.")
    work.save(PROMISES, promises)
    return _gated(work, [f"- {it.concern} Fix: {it.fix} {it.evidence}".strip() for it in owed])


def polish(work: Work) -> str:
    said = "The model found nothing to improve in the prose."
    for _ in range(2):
        if not (found := remarks(work, "review_prose", paper_text(work, ""))):
            break
        said = _gated(work, found)
    return said


def _gated(work: Work, fixes: list[str]) -> str:
    before = latex.sources(work, manuscript.MAIN)
    if not (changed := checking.revise(work, "revise_paper", fixes=fixes)):
        raise Failed("The revision changes nothing.")
    try:
        return f"Revised {', '.join(changed)}. {work.call('mend_paper')}"
    except (Failed, BadAnswer) as error:
        for name, text in latex.sources(work, manuscript.MAIN).items():
            if text != before.get(name, text):
                work.write(f"review/undone/{name}", text)
                work.write(f"paper/{name}", before[name])
        work.call("mend_paper")
        kept = work.folder.path("review/undone")
        raise Failed(f"The revision was undone, and is kept in {kept}. {error}") from None
