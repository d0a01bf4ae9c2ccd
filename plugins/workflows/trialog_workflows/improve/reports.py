"""The pages of product research. Sources and confidence come from the record, not the model."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..shared.prose import bullets, inline, page, table
from .model import TIERS, Brief, Feature, Insight

_KEY = (
    "HIGH, MEDIUM and LOW mean that a quotation was found on three or more, two and one site, and "
    "UNVERIFIED on none. That a quotation bears out its claim is a model's judgement."
)


def summary(goal: str, counts: str, features: Sequence[Mapping[str, Any]]) -> str:
    rows = [(it["tier"], it["title"], it["confidence"], _brief(it)) for it in features]
    listing = table(("Tier", "Feature", "Confidence", "Brief"), rows)
    return page("What to build next", inline(goal), counts, "## Features", listing, _KEY)


def research(insights: Sequence[Insight], questions: Sequence[str]) -> str:
    asked = "## Questions researched", bullets(dict.fromkeys(questions))
    return page("Research findings", _KEY, *map(_insight, insights), *asked)


def plan(features: Sequence[Mapping[str, Any]]) -> str:
    blocks = []
    for tier in TIERS:
        rows = [
            (it["title"], it["confidence"], ", ".join(it["insights"]), it["detail"], _brief(it))
            for it in features
            if it["tier"] == tier
        ]
        header = ("Feature", "Confidence", "Insights", "Why", "Brief")
        blocks += [f"## {tier}", table(header, rows)]
    return page("Improvement plan", *blocks)


def brief(feature: Feature, it: Brief, insights: Sequence[Insight]) -> str:
    return page(
        feature.name,
        f"{feature.tier}. {inline(feature.rationale)}",
        *("## Problem", inline(it.problem)),
        *("## User stories", bullets(it.stories)),
        *("## Requirements", bullets(it.requirements)),
        *("## Acceptance criteria", bullets(it.acceptance)),
        *("## Non-goals", bullets(it.non_goals)),
        *("## Success metrics", bullets(it.metrics)),
        *("## Approach", inline(it.approach)),
        *("## Decisions", bullets(f"DECISION NEEDED: {text}" for text in it.decisions)),
        *("## Open questions", bullets(it.questions)),
        *("## Evidence", "\n\n".join(f"#{_insight(one)}" for one in insights) or "None."),
    )


def _brief(feature: Mapping[str, Any]) -> str:
    return str(feature["prd_path"] or "").rpartition("/")[2]


def _insight(it: Insight) -> str:
    rows = [
        (one.url, one.quote, f"no: {one.problem}" if one.problem else f"yes, on {one.site}")
        for one in it.evidence
    ]
    return (
        f"## {it.id} ({it.confidence}): {inline(it.claim)}\n\n{inline(it.implication)}\n\n"
        f"{table(('Source', 'Quotation', 'Found'), rows) if rows else 'No source was given.'}"
    )
