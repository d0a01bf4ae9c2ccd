"""Turns insights into ranked features, and those into product briefs."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..flow import Flow
from ..shared.asking import sift
from ..shared.prose import slug
from . import reports
from .model import TIERS, Brief, Feature, Insight, Plan
from .sources import LEVELS

_MOST_BRIEFS = 7


class Planner:
    """`wanted` names the features that the user wants briefs for. `known` goes into prompts."""

    def __init__(
        self,
        flow: Flow[Any],
        insights: Sequence[Insight],
        wanted: Sequence[str],
        known: Mapping[str, object],
    ) -> None:
        self._flow, self._wanted, self._known = flow, wanted, known
        self._insights = {it.id: it for it in insights}

    def work(self) -> str:
        """Fill in the flow's findings and write the briefs. Returns what could not be written."""
        flow, values = self._flow, {"insights": [*self._insights.values()], "wanted": self._wanted}
        plan, fault = sift(flow, "plan", Plan, self._sieve, **values, **self._known)
        if not plan:
            return f"There is no plan. {fault}"
        flow.findings = [
            {"title": it.name, "tier": it.tier, "detail": it.rationale, "insights": it.insights}
            | {"confidence": LEVELS[self._level(it)], "prd_path": None}
            for it in plan.features
        ]
        musts = [it.name for it in plan.features if it.tier == "Must-have"][:_MOST_BRIEFS]
        chosen = {*map(slug, self._wanted or musts or [it.name for it in plan.features[:1]])}
        missing = []
        for feature, finding in zip(plan.features, flow.findings, strict=True):
            if slug(feature.name) in chosen:
                finding["prd_path"] = self._brief(feature)
                missing += [] if finding["prd_path"] else [feature.name]
        return f"No usable brief came for: {', '.join(missing)}." if missing else ""

    def _level(self, feature: Feature) -> int:
        levels = (LEVELS.index(self._insights[it].confidence) for it in feature.insights)
        return max(levels, default=0)

    def _sieve(self, plan: Plan, faults: list[str]) -> Plan:
        features = {slug(it.name): it for it in plan.features}
        for it in features.values():
            if unknown := [id for id in it.insights if id not in self._insights]:
                faults.append(f"No insight has the id {unknown[0][:40]!r}.")
            it.insights = [id for id in dict.fromkeys(it.insights) if id in self._insights]
            if it.tier == "Must-have" and not self._level(it):
                faults.append(f"{it.name!r} has no verified insight, so it is no Must-have.")
                it.tier = "Nice-to-have"
        for name in (it for it in self._wanted if slug(it) not in features):
            faults.append(f"Include the feature {name!r}.")
            features[slug(name)] = Feature(name, "Nice-to-have", "You asked for it.", [])
        return Plan(sorted(features.values(), key=lambda it: TIERS.index(it.tier)))

    def _brief(self, feature: Feature) -> str | None:
        flow, support = self._flow, [self._insights[it] for it in feature.insights]
        values = {"feature": feature, "insights": support, "files": flow.files()}
        if not (brief := sift(flow, "brief", Brief, **values, **self._known).answer):
            return None
        name = f"prd-{slug(feature.name)}.md"
        flow.folder.write(name, reports.brief(feature, brief, support))
        flow.say(f"Wrote {name}.")
        return f"{flow.folder.name}/{name}"
