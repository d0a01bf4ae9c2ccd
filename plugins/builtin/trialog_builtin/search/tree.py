"""The `tree` policy.

A round is a set of siblings with one parent, one direction and one tag. `main` rounds start from
the champion. `side` rounds follow a line that began at a sibling which had lost.
"""

from random import Random
from typing import Annotated

import msgspec

import trialog

from . import history
from .history import Attempt


class Tree:
    """Rounds of sibling alternatives, each from the last one's winner; backtracks when stuck."""

    class Settings(msgspec.Struct):
        width: Annotated[int, msgspec.Meta(ge=1, le=16)] = 3  # siblings in a round
        patience: Annotated[int, msgspec.Meta(ge=1, le=8)] = 3  # rounds from a node with no gain
        explore: Annotated[float, msgspec.Meta(ge=0, le=1)] = 0.8  # side rounds, once stuck

    def __init__(self, context: trialog.Context) -> None:
        self._settings = context.settings(self.Settings)

    def choose(self, state: trialog.State, random: Random) -> trialog.Choice:
        recent = history.attempts(state)
        rounds: dict[str, list[Attempt]] = {}
        for it in recent:
            if it.origin.tag.startswith(("main ", "side ")):
                rounds.setdefault(it.origin.tag, []).append(it)
        if rounds:
            tag, members = next(reversed(rounds.items()))
            siblings = [it for it in members if it.origin.purpose == "propose"]
            if 0 < len(siblings) < self._settings.width:
                return _sibling(
                    state, siblings[0].parent, siblings[0].origin.direction, tag, members
                )
        side = self._side_parent(state, recent, rounds, random)
        parent, kind = (state.champion or 0, "main") if side is None else (side, "side")
        direction = history.next_direction(state, recent, random)
        return _sibling(state, parent, direction, f"{kind} {state.next_number}", [])

    def _side_parent(
        self,
        state: trialog.State,
        recent: list[Attempt],
        rounds: dict[str, list[Attempt]],
        random: Random,
    ) -> int | None:
        """Where the next round starts, unless that is the champion."""
        champion, tries = state.champion or 0, history.tries(recent)
        enough = self._settings.width * self._settings.patience
        fresh = champion > state.highest - history.WINDOW and tries[champion] < enough
        if fresh or random.random() >= self._settings.explore:
            return None
        if last := next((it for tag, it in reversed(rounds.items()) if tag[:4] == "side"), None):
            # With many workers, an earlier round from the same parent may hold the winner.
            parent = last[0].parent
            line = [state.experiments[parent]]
            line += [
                it.result
                for it in recent
                if it.result and (it.parent == parent or it.origin.tag == last[0].origin.tag)
            ]
            tip = max(
                filter(history.usable, line), key=lambda it: history.score(state, it), default=None
            )
            if tip and tip.status == "discard" and tries[tip.number] < enough:
                return tip.number
        losers = [
            it.number
            for it in recent
            if it.result
            and it.result.status == "discard"
            and not (tries[it.number] or it.origin.tag.startswith("side"))
        ]
        return random.choice(losers) if losers else None


def _sibling(
    state: trialog.State, parent: int, direction: str, tag: str, earlier: list[Attempt]
) -> trialog.Choice:
    note = "This is one of several alternatives from the same files; only the best goes on."
    if earlier:
        others = ", ".join(f"#{it.number}" for it in earlier[-8:])
        note += f" Answer the same question as {others} in a different way."
    note = f"{note} {history.off_champion(state, parent)}".strip()
    return trialog.Choice(parent, direction=direction, note=note, tag=tag, merge=False)
