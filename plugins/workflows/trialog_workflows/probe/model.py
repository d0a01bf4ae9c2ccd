"""The personas of `probe`, and the schemas of its answers."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from ..shared.asking import Line, Text
from ..shared.review import Citation

PERSONAS = {
    "domain expert": "You know the field's rules, terms and exceptions, which outsiders miss.",
    "end user": "You will use this daily, in a hurry, and must recover from your own slips.",
    "skeptic": "You look for the assumption that nobody checked, and on which the rest stands.",
    "edge-case hunter": "You think of the empty, the huge, the simultaneous and the half done.",
    "operator": "You will deploy it, watch it, and be woken when it fails.",
    "security reviewer": "You ask who may do what, which data is sensitive, and who would cheat.",
    "contradiction finder": "You look for two requirements that cannot both hold.",
    "scope guardian": "You ask what can be left out, and how everyone will know that it is done.",
}
HOSTILE = ("skeptic", "contradiction finder", "edge-case hunter")


class Questions(Struct):
    questions: Annotated[list[Text], Meta(max_length=5)]


class Draft(Struct):
    text: Text
    question: int
    evidence: Citation | None = None
    conflicts_with: str = ""
    conflict: Annotated[str, Meta(max_length=4000)] = ""


class Drafts(Struct):
    constraints: Annotated[list[Draft], Meta(max_length=40)]


class Constraint(Struct):
    id: str
    text: str
    basis: str
    question: str
    evidence: str


class Loop(Struct):
    goal: Text
    scope: Annotated[list[Line], Meta(min_length=1, max_length=20)]
    metric: Line
    direction: Literal["higher", "lower"]
    verify: str = ""
    guard: str = ""
