"""An agent's turn, from a fresh worktree to the events that it leaves. Runs on a worker thread."""

import os
import re
import sys
import threading
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec

from ..diagnostics import logger
from ..events import Event, SessionFinished, StudyReconfigured, TurnOutcome, Usage
from ..git import inputs
from ..git.commands import GitError
from ..model import budgets
from ..model.agents import Entry, Harness, Turn, TurnResult
from ..model.config import Config, Prices
from ..model.errors import InfrastructureError
from ..model.state import Session, State
from ..project import Project
from . import proposals
from .berth import Berth

_TRANSCRIPT_BYTES, _ENTRY_CHARACTERS = 8 * 2**20, 20_000
_FULL = Entry("info", "The transcript has reached its limit of 8 MB. The rest is not stored.")
_SLEPT = 20.0


def scratch_folder(project: Project) -> TemporaryDirectory[str]:
    (project.cache_dir / "turns").mkdir(parents=True, exist_ok=True)
    return TemporaryDirectory(dir=project.cache_dir / "turns", ignore_cleanup_errors=True)


def new_turn(state: State, session: Session, brief: str, tree: Path, scratch: Path) -> Turn:
    config = state.config
    env = {
        k: v
        for k, v in os.environ.items()
        if k not in ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
    }
    env |= {"PWD": str(tree), "TRIALOG_STUDY": state.id, "TRIALOG_SESSION": session.key}
    # Last, so that the agent finds `trialog` without getting Trialog's own Python.
    env["PATH"] = os.pathsep.join([env.get("PATH", os.defpath), str(Path(sys.executable).parent)])
    if session.experiment is not None:
        env["TRIALOG_EXPERIMENT"] = str(session.experiment)
    if not config.agent_gpus:
        env |= dict.fromkeys(("CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES"), "")
    others = budgets.spent(state) - state.cost / max(1, state.priced_turns)  # less this turn
    left = config.max_cost and max(0.01, config.max_cost - others)
    return Turn(
        *(tree, brief, scratch, env, config.turn_timeout),
        model=session.model,
        max_cost=left,
        experiment=session.experiment,
        parent=next(iter(session.origin.parents), None),
        seed=state.seed("turn", session.experiment),
        history=tuple(state.experiments.values()),
    )


def take(
    project: Project, config: Config, key: str, harness: Harness, turn: Turn
) -> tuple[TurnResult, SessionFinished]:
    """Let the harness work, and describe how that went, whatever it does."""
    transcript, listener = bytearray(), turn.emit

    def emit(entry: Entry) -> None:
        if len(transcript) < _TRANSCRIPT_BYTES:
            text = project.log.mask(entry.text)[:_ENTRY_CHARACTERS]
            transcript.extend(msgspec.json.encode(replace(entry, text=text)) + b"\n")
            if len(transcript) >= _TRANSCRIPT_BYTES:
                transcript.extend(msgspec.json.encode(_FULL) + b"\n")
        listener(entry)

    wall, steady, result = time.time(), time.monotonic(), TurnResult()
    try:
        result = harness.take_turn(replace(turn, emit=emit))
        project.require_space()
    except InfrastructureError as error:
        result = TurnResult(str(error), result.usage, error.remedy)
    except Exception as error:
        logger().debug("harness raised", exc_info=True)
        result = TurnResult(f"The harness failed: {type(error).__name__}: {error}", failure="stop")
    slept = (time.time() - wall) - (time.monotonic() - steady) > _SLEPT and not turn.interactive
    outcome = "interrupted" if turn.cancel.is_set() or slept else result.failure or "ok"
    usage = _priced(result.usage, config.prices, outcome)
    cause = "The machine slept." if slept else result.text[-2000:] if result.failure else ""
    blob = project.log.blobs.put(bytes(transcript)) if transcript else None
    return replace(result, usage=usage), SessionFinished(
        session=key, outcome=TurnOutcome(outcome), usage=usage, transcript=blob, error=cause
    )


def _priced(usage: Usage, prices: Prices, outcome: str) -> Usage:
    if usage.cost_usd is not None:
        return usage
    cost = prices.turn if outcome in ("ok", "interrupted", "retry") else None
    if prices.input is not None and prices.output is not None and usage.input_tokens is not None:
        cached = prices.input if prices.cached is None else prices.cached
        tokens = usage.input_tokens * prices.input + (usage.output_tokens or 0) * prices.output
        cost = (cost or 0.0) + (tokens + (usage.cached_tokens or 0) * cached) / 1e6
    return msgspec.structs.replace(usage, cost_usd=cost)


class LoopTurn:
    """One of the loop's turns. It is made on the driver's thread, and `work` runs on another."""

    def __init__(
        self, project: Project, state: State, session: Session, harness: Harness, free: list[Berth]
    ) -> None:
        """It takes a worktree from `free`, or a new one, and leaves it there afterwards."""
        self._project, self._session, self._harness = project, session, harness
        self._study, self._config, self._inputs = state.id, state.config, state.inputs
        self._parent = state.experiments[session.origin.parents[0]]
        self._rival = state.experiments[session.origin.rival or 0]
        self._free, self._timed = free, state.timed
        self._berth = free.pop(0) if free else Berth(project, state.config.link)
        self._worktree = self._berth.worktree
        self._scratch = scratch_folder(project)
        brief = project.log.blobs.text(session.brief)
        self.turn = new_turn(state, session, brief, self._worktree.path, Path(self._scratch.name))

    def work(self, cancel: threading.Event) -> list[Event]:
        try:
            try:
                self._berth.occupy(self._parent.commit or "")
            except (GitError, OSError) as error:
                return [
                    SessionFinished(
                        session=self._session.key, outcome=TurnOutcome.RETRY, error=str(error)
                    )
                ]
            turn = replace(self.turn, cancel=cancel)
            result, finished = take(
                self._project, self._config, self._session.key, self._harness, turn
            )
            if finished.outcome != "ok":
                return [finished]
            if self._session.experiment is None:
                return self._directions(result, finished)
            try:
                return [finished, *self._proposal(self._session.experiment, result)]
            except (GitError, OSError) as error:
                cause = f"The agent's work could not be committed: {error}"
                return [msgspec.structs.replace(finished, outcome="retry", error=cause)]
        finally:
            self._scratch.cleanup()
            if not (self._timed or cancel.is_set()):  # nothing may overlap a timed run
                self._berth.tidy(self._rival.commit or "")
            self._free.append(self._berth)

    def _directions(self, result: TurnResult, finished: SessionFinished) -> list[Event]:
        text = self._project.log.mask(result.text)
        found = re.findall(r"^[ \t*_#>\d.-]*direction[*_]*:[*_]*\s*(.{1,300})", text, re.I | re.M)
        if not found:
            cause = "The planning turn named no direction. Name them with --explore."
            return [msgspec.structs.replace(finished, outcome="retry", error=cause)]
        directions = list(dict.fromkeys(found))[: self._config.plan_directions]
        return [finished, StudyReconfigured(changes={"directions": directions})]

    def _proposal(self, number: int, result: TurnResult) -> list[Event]:
        description, hypothesis = proposals.read_message(self._project.log.mask(result.text))
        tree = self._worktree.snapshot()
        events = proposals.propose(
            *(self._project.git, self._study, number, tree, [self._parent], self._rival),
            *(self._session.origin, description),
            hypothesis=hypothesis,
            session=self._session.key,
            params=result.params,
        )
        if spoiled := inputs.changed(self._worktree.path, self._inputs):
            reason = f"The linked input {spoiled[0]} was changed during the agent's turn."
            events.append(proposals.veto(number, "rejected", reason))
        elif tree == self._parent.tree and (ignored := self._worktree.ignored()):
            reason = f"Only files that git ignores were written ({ignored[0]}); no run sees those."
            events.append(proposals.veto(number, "no-change", reason))
        return events
