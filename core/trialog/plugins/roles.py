"""The one table of what plugins can offer, and the check on what a role returns."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from types import NoneType
from typing import Any

from ..model.agents import Readiness, Section, Turn, TurnResult
from ..model.bench import Stop
from ..model.compute import JobStatus
from ..model.errors import TrialogError
from ..model.rules import Choice, Combine, Finding, Probe, Verdict, Withdraw


@dataclass(frozen=True)
class Role:
    """One kind of offer.

    Attributes:
        hook: The hook that offers it.
        protocol: The public class that describes it. A command or a tool has none.
        members: What it must have, each with the types that a call may return, if that matters.
        optional: The same, for what it may have.
    """

    hook: str
    protocol: str = ""
    members: Mapping[str, tuple[type, ...]] = field(default_factory=dict)
    optional: Mapping[str, tuple[type, ...]] = field(default_factory=dict)


ROLES = {
    "harness": Role(
        "trialog_harnesses",
        "Harness",
        {"abilities": (), "detect": (Readiness,), "take_turn": (TurnResult,)},
    ),
    "backend": Role(
        "trialog_backends",
        "Backend",
        {"detect": (Readiness,), "ensure": (), "poll": (JobStatus,), "cancel": ()},
    ),
    "verifier": Role(
        "trialog_verifiers",
        "Verifier",
        {
            "inspect": (Finding, NoneType),
            "prepare": (Probe,),
            "read": (Finding, NoneType),
            "gate": (Probe, Finding, NoneType),
        },
    ),
    "policy": Role("trialog_policies", "Policy", {"choose": (Choice, NoneType)}),
    "judge": Role(
        "trialog_judges",
        "Judge",
        {"judge": (Verdict, Probe)},
        {"review": (Probe, Withdraw, Combine, NoneType), "retry": (bool,)},
    ),
    "early-stop": Role("trialog_early_stops", "EarlyStop", {"hopeless": (str, NoneType)}),
    "preparer": Role("trialog_preparers", "Preparer", {"prepare": (Turn,)}),
    "brief-sections": Role("trialog_brief_sections", "BriefSections", {"sections": (Iterable,)}),
    "starter": Role("trialog_starters", "Starter", {"start": (Stop, NoneType)}),
    "finisher": Role("trialog_finishers", "Finisher", {"finish": ()}, {"runs_needed": (int,)}),
    "workflow": Role("trialog_workflows", "Workflow", {"needs_agent": (), "run": ()}),
    "driver": Role("trialog_drivers", "Driver", {"check": (), "drive": ()}),
    "command": Role("trialog_commands"),
    "tool": Role("trialog_tools"),
}


class Checked:
    """A plugin whose answers are checked, so that a wrong one is reported under its name."""

    def __init__(self, kind: str, name: str, plugin: object) -> None:
        self._kind, self._name, self._plugin = kind, name, plugin

    def __getattr__(self, member: str) -> Any:
        value = getattr(self._plugin, member)
        role = ROLES[self._kind]
        allowed = role.members.get(member) or role.optional.get(member)
        return self._checking(member, value, allowed) if allowed else value

    def _checking(
        self, member: str, method: Callable[..., object], allowed: tuple[type, ...]
    ) -> Callable[..., object]:
        def call(*arguments: object) -> object:
            answer = method(*arguments)
            if not isinstance(answer, allowed):
                raise self._wrong(member, answer, allowed)
            if isinstance(answer, Iterable) and Iterable in allowed:
                answer = list(answer)
                if wrong := [item for item in answer if not isinstance(item, Section)]:
                    raise self._wrong(member, wrong[0], (Section,))
            return answer

        return call

    def _wrong(self, member: str, answer: object, allowed: tuple[type, ...]) -> TrialogError:
        names = " or ".join("None" if kind is NoneType else kind.__name__ for kind in allowed)
        return TrialogError(
            f"The {self._kind} {self._name} returned {answer!r:.100} from `{member}`, in place of "
            f"{names}. Nothing recorded is lost: correct the plugin and run `trialog resume`. See: "
            f"python -m pydoc trialog.{ROLES[self._kind].protocol}"
        )
