"""The schemas of the answers that `improve` asks for."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from ..shared.asking import Line, Text
from . import sources

Texts = Annotated[list[Text], Meta(max_length=20)]
TIERS = ("Must-have", "Nice-to-have", "Moonshot")


class Quotation(Struct):
    url: Annotated[str, Meta(max_length=2000)]
    quote: Text


class Claim(Struct):
    claim: Text
    implication: Text
    sources: Annotated[list[Quotation], Meta(max_length=5)]


class Research(Struct):
    question: Text
    insights: Annotated[list[Claim], Meta(max_length=6)]


class Insight(Struct):
    id: str
    claim: str
    implication: str
    category: str
    evidence: list[sources.Source]

    @property
    def confidence(self) -> str:
        return sources.confidence(self.evidence)


class Feature(Struct):
    name: Line
    tier: Literal["Must-have", "Nice-to-have", "Moonshot"]
    rationale: Text
    insights: list[str]


class Plan(Struct):
    features: Annotated[list[Feature], Meta(max_length=30)]


class Brief(Struct):
    problem: Text
    stories: Texts
    requirements: Annotated[list[Text], Meta(min_length=1, max_length=30)]
    acceptance: Annotated[list[Text], Meta(min_length=1, max_length=30)]
    non_goals: Texts
    metrics: Texts
    approach: Text
    decisions: Texts
    questions: Texts
