"""Splits reviews into quoted concerns, and plans a response to each."""

import re
from typing import Annotated, Literal, NamedTuple

import msgspec

from trialog import BadAnswer

from ...pipeline import Failed, Work, manuscript
from ..literature.grounding import quotes

REVIEWS, CONCERNS, PLAN = "review/reviews.md", "rebuttal/concerns.json", "rebuttal/plan.json"
_LONGEST = 200_000
_ITEM = re.compile(r"(?:[-*•+]|\(?[WQ]?\d{1,2}[.):])\s")
_FIELD = re.compile(
    r"[#*_\s]*(?:(?:main|major|minor|other|detailed) )?"
    r"(?:(?P<asks>weakness(?:es)?|questions?|concerns?|requested changes|cons)\b"
    r"|(?:summary|strengths?|pros|rating|confidence|soundness|presentation|contribution|score"
    r"|overall|(?:official |meta.?)?review(?:er)?|referee|chair|flag|code of conduct|limitations"
    r"|comments)\b)"
    r"[\w ()#/-]{0,40}[*_]*(?::|$)",
    re.IGNORECASE,
)


class Passage(NamedTuple):
    text: str
    due: bool  # it plainly asks or objects, so it cannot be set aside


class Point(msgspec.Struct):
    passage: int
    reviewer: Annotated[str, msgspec.Meta(max_length=60)]
    quote: str
    issue: str
    weight: Literal["decisive", "major", "minor"]


class Points(msgspec.Struct):
    concerns: list[Point]
    without_concern: list[int]


class Response(msgspec.Struct):
    concerns: Annotated[list[int], msgspec.Meta(min_length=1)]
    stance: Literal["answer", "correct-misreading", "concede", "narrow-claim", "disagree"]
    argument: str


class Plan(msgspec.Struct):
    responses: list[Response]


def passages(text: str) -> list[Passage]:
    """Paragraphs and items of lists, with the field of the review form that each stands in."""
    blocks: list[tuple[list[str], bool]] = []
    asks, fresh = False, True
    for line in map(str.strip, text.splitlines()):
        field = None if _ITEM.match(line) else _FIELD.match(line)
        asks = bool(field["asks"]) if field else asks and not re.match("#{1,2} ", line)
        if line and (fresh or field or _ITEM.match(line) or line[0] == "#"):
            blocks.append(([], asks))
        if line:
            blocks[-1][0].append(line)
        fresh = not line or line[0] == "#"
    joined = [(" ".join(lines), asks) for lines, asks in blocks]
    return [
        Passage(it, it[0] != "#" and (asks and len(it.split()) > 4 or bool(re.search(r"\?\B", it))))
        for it, asks in joined
    ]


def parse_reviews(work: Work, file: str) -> str:
    if file:
        work.call("import_review", file=file)
    if not (text := (work.read(REVIEWS) or "").strip()) or len(text) > _LONGEST:
        raise Failed(
            f"Put the reviews, {_LONGEST:,} characters at most, in {work.folder.path(REVIEWS)}, "
            "or give file=."
        )
    parts = dict(enumerate(passages(text), 1))

    def check(points: Points) -> None:
        for it in points.concerns:
            if it.passage not in parts or not quotes(it.quote, parts[it.passage].text):
                raise BadAnswer(f"Passage {it.passage} does not say {it.quote!r}. Copy its words.")
            if it.reviewer and not quotes(it.reviewer, text):
                raise BadAnswer(f"The reviews name no {it.reviewer!r}. Leave it empty if unnamed.")
        rest = sorted(parts.keys() - {it.passage for it in points.concerns})
        if due := [n for n in rest if parts[n].due]:
            raise BadAnswer(f"Passages {due} hold a weakness or a question. Give their concerns.")
        if unread := [n for n in rest if n not in points.without_concern]:
            raise BadAnswer(f"Passages {unread} are in neither list.")

    found = work.ask("parse_reviews", Points, check, passages=parts).concerns
    if not found:
        raise Failed(f"{work.folder.path(REVIEWS)} raises no concern, so there is none to answer.")
    work.save(CONCERNS, found)
    work.write(PLAN, None)  # it names the old concerns by number
    return f"Concerns: {len(found)}. See {work.folder.path(CONCERNS)}"


def load(work: Work) -> dict[int, Point]:
    return dict(enumerate(work.need(CONCERNS, list[Point]), 1))


def cover(given: list[int], concerns: dict[int, Point]) -> None:
    if sorted(given) != list(concerns):
        absent = sorted(concerns.keys() - set(given))
        raise BadAnswer(
            f"Take up each concern from 1 to {len(concerns)} exactly once, and no other."
            + f" These are left out: {absent}." * bool(absent)
        )


def plan_rebuttal(work: Work) -> str:
    concerns = load(work)

    def check(plan: Plan) -> None:
        cover([number for it in plan.responses for number in it.concerns], concerns)

    paper, evidence = manuscript.text(work), manuscript.evidence(work)
    plan = work.ask("plan_rebuttal", Plan, check, concerns=concerns, paper=paper, **evidence)
    work.save(PLAN, plan)
    return f"Responses: {len(plan.responses)}. See {work.folder.path(PLAN)}"
