"""The Markdown reports of `probe`."""

from collections.abc import Mapping, Sequence

from msgspec import structs

from ..flow import fenced
from ..shared.prose import bullets, inline, page, table
from .model import Constraint, Loop


def constraints(found: Sequence[Constraint], answers: Mapping[str, str]) -> str:
    """The user's answers are listed whole, whatever a model made of them."""
    header = ("Id", "Constraint", "Basis", "Question", "Evidence")
    said = ("## Your answers", table(("Question", "Answer"), answers.items())) if answers else ()
    return page("Constraints", table(header, map(structs.astuple, found)), *said)


def conflicts(found: Sequence[Constraint], pairs: Sequence[Mapping[str, str]]) -> str:
    texts = {it.id: f"{it.id}: {it.text}" for it in found}
    rows = [(texts[it["one"]], texts[it["other"]], it["why"]) for it in pairs]
    return page("Conflicts", table(("One", "Other", "Why"), rows))


def summary(topic: str, counts: str, found: Sequence[Constraint], loop: Loop | None) -> str:
    assumed = (f"{it.id}: {it.text}" for it in found if it.basis == "assumed")
    return page(
        *("Probe", inline(topic), counts),
        *("## Assumptions to confirm", bullets(assumed)),
        *("## Loop configuration", _block(loop) if loop else "None could be drafted."),
    )


def _block(loop: Loop) -> str:
    keys = structs.asdict(loop) | {"scope": ", ".join(loop.scope)}
    block = "\n".join(
        f"{key.title()}: {' '.join(it.splitlines())}" for key, it in keys.items() if it
    )
    advice = "Its commands were screened but not run. Save it, and start with `trialog run FILE`."
    return f"{fenced(block)}\n{advice if loop.verify else 'It still needs a Verify command.'}"
