"""Turns a tree into a pinned commit and the events that propose it."""

import re
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from ..events import (
    DecisionMade,
    Event,
    Origin,
    ProposalMade,
    Purpose,
    Status,
    VerificationRecorded,
)
from ..git.commands import Git
from ..model.state import Experiment, State
from ..plugins.selection import Rules
from .actions import Merge
from .decision import author

MOST_FILES = 10_000


def read_message(text: str) -> tuple[str, str]:
    """The description and the hypothesis in an agent's final message."""
    text = re.sub(r"\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f]", "", text[-20_000:])
    labelled, plain = {}, "(no description)"
    for line in text.split("\n"):
        if match := re.match(r"[\s*_#>-]*(hypothesis|change)[*_]*:[*_]*\s*(.+)", line, re.I):
            labelled[match[1].lower()] = match[2].strip()
        elif line.strip(" `\t"):
            plain = line.strip()
    return labelled.get("change", plain)[:300], labelled.get("hypothesis", "")[:1000]


def propose(
    git: Git,
    study: str,
    number: int,
    tree: str,
    parents: list[Experiment],
    rival: Experiment,
    origin: Origin,
    description: str,
    **fields: Any,
) -> list[Event]:
    assert rival.commit
    with ThreadPoolExecutor(1) as aside:
        comparing = aside.submit(git.changes, rival.commit, tree)
        commit = git.commit(tree, [it.commit or "" for it in parents], f"experiment: {description}")
        git.pin(study, commit)
    changes = comparing.result()
    deletes = any(change.removed for change in changes)
    simpler = deletes and sum(change.removed - change.added for change in changes) > 0
    proposal = ProposalMade(
        experiment=number,
        commit=commit,
        tree=tree,
        description=description,
        origin=origin,
        changes=changes[:MOST_FILES],
        simpler=simpler and git.removes_code(rival.commit, commit),
        **fields,
    )
    if len(changes) > MOST_FILES:
        reason = f"It changes {len(changes):,} files, and the limit is {MOST_FILES:,}."
        return [proposal, veto(number, "rejected", reason)]
    return [proposal]


def veto(number: int, status: str, reason: str) -> Event:
    return VerificationRecorded(
        verifier="core", experiment=number, veto=Status(status), reason=reason
    )


def merge(git: Git, state: State, rules: Rules, step: Merge) -> list[Event]:
    """Carry a stale winner's change over to the champion, as a new experiment."""
    winner, champion = state.experiments[step.experiment], state.experiments[state.champion or 0]
    rival, number = state.experiments[winner.origin.rival or 0], state.next_number
    tree = git.transplant(champion.commit or "", rival.commit or "", winner.commit or "")
    moved = f"It beat experiment {rival.number}, but {champion.number} is now the champion"
    evidence = {"verdict": step.reason}
    if tree is None:
        again = winner.origin.purpose != "resolve" and author(state, winner)[0] in rules.agents
        reason = f"{moved}, and the two changes conflict."
        followup = Purpose.RESOLVE if again else None
        return [
            DecisionMade(
                experiment=winner.number,
                status=Status.CONFLICT,
                reason=reason,
                value=step.value,
                promoted=False,
                evidence=evidence,
                flags=(),
                followup=followup,
            )
        ]
    origin = Origin(
        Purpose.MERGE,
        (champion.number, winner.number),
        champion.number,
        True,
        winner.number,
        winner.origin.direction,
        winner.origin.tag,
    )
    reason = f"{moved}, so experiment {number} measures the two together."
    return [
        DecisionMade(
            experiment=winner.number,
            status=Status.DISCARD,
            reason=reason,
            value=step.value,
            promoted=False,
            evidence=evidence,
            flags=("merged",),
        ),
        *propose(
            *(git, state.id, number, tree, [champion, winner], champion, origin),
            winner.description,
            hypothesis=winner.hypothesis,
        ),
    ]
