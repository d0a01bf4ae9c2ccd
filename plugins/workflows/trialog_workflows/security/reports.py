"""The Markdown reports of `security`."""

from collections.abc import Mapping, Sequence

from ..flow import fenced
from ..shared.prose import bullets, inline, page, table
from .model import OWASP, STRIDE, Finding, ThreatModel


def of_model(model: ThreatModel) -> dict[str, str]:
    threats = [(STRIDE[it.stride], it.threat) for it in model.threats]
    surface = [(it.name, it.place, it.reachable_by) for it in model.surface]
    return {
        "threat-model.md": page(
            "Threat model",
            inline(model.overview),
            *("## Assets", bullets(model.assets)),
            *("## Trust boundaries", bullets(model.boundaries)),
            *("## Threats", table(("STRIDE", "Threat"), threats)),
        ),
        "attack-surface-map.md": page(
            "Attack surface", table(("Entry", "Place", "Reachable by"), surface)
        ),
    }


def of_review(
    summary: str, findings: Sequence[Finding], reviews: Mapping[str, int], vectors: Sequence[str]
) -> dict[str, str]:
    """`reviews` counts the sound reviews of each OWASP category and STRIDE letter."""

    def coverage(names: Mapping[str, str]) -> str:
        rows = (
            (key, name, reviews[key], sum(key in (it.owasp, it.stride) for it in findings))
            for key, name in names.items()
        )
        return table(("Id", "Category", "Reviews", "Findings"), rows)

    index = [(it.severity, it.title, it.place) for it in findings]
    advice = [(it.severity, it.place, it.recommendation) for it in findings]
    return {
        "overview.md": page(
            "Security review",
            *map(inline, summary.split("\n")),
            table(("Severity", "Finding", "Place"), index) if index else "",
            "The quoted code was checked to exist. That it is a flaw is a model's judgement.",
        ),
        "findings.md": page("Findings", *map(_finding, findings), "" if findings else "None."),
        "owasp-coverage.md": page(
            "Coverage",
            *("## OWASP Top 10 (2021)", coverage({key: it[0] for key, it in OWASP.items()})),
            *("## STRIDE", coverage(STRIDE)),
            *("## Vectors examined", bullets(vectors)),
        ),
        "recommendations.md": page(
            "Recommendations", table(("Severity", "Place", "Change"), advice)
        ),
    }


def _finding(it: Finding) -> str:
    return (
        f"## {it.severity.capitalize()}: {inline(it.title)}\n\n"
        f"At {inline(it.place)}. OWASP {it.owasp}, {OWASP[it.owasp][0]}. "
        f"STRIDE: {STRIDE[it.stride]}.\n\n{fenced(it.quote)}\n"
        f"**Attack.** {inline(it.attack)}\n\n**Recommendation.** {inline(it.recommendation)}"
    )
