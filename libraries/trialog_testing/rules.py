"""The contracts of the roles that a study consults: a real study, with every answer checked."""

from collections.abc import Callable
from copy import deepcopy
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import pytest

from trialog.model.agents import Turn
from trialog.model.config import Config
from trialog.model.rules import Choice, Finding, Verdict
from trialog.model.state import State
from trialog.plugins.registry import Plugins
from trialog.plugins.roles import ROLES
from trialog.project import Project
from trialog_kit.app.study import run

from .fixtures import Contract
from .repositories import Repository, scripted_agent

_PURE = ("inspect", "prepare", "gate", "choose", "judge")
_SCRIPT = (
    "echo 5 > value.txt",
    "echo 50 > value.txt",
    "rm value.txt",
    "echo no number > value.txt",
    "true",
    r"echo 40 > value.txt; printf '\377\0' > 'odd näme.bin'",
    "echo 1 > value.txt",
)
_MOST_RUNS = 500


class _Witness:
    """Wraps a plugin and checks its answers. A second instance gets each pure question too."""

    def __init__(self, kind: str, build: Callable[[], Any]) -> None:
        self._kind, self._build, self._plugin, self.calls = kind, build, build(), 0

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._plugin, name)
        if name not in ROLES[self._kind].members:
            return found
        return self._prepare_turn if self._kind == "preparer" else partial(self._ask, name)

    def _prepare_turn(self, turn: Turn, state: State) -> Turn:
        self.calls += 1
        answer = self._plugin.prepare(turn, state)
        assert isinstance(answer, Turn), f"prepare returned {answer!r}"
        for field in ("worktree", "scratch", "cancel", "emit"):
            assert getattr(answer, field) == getattr(turn, field), f"it replaced the turn's {field}"
        return answer

    def _ask(self, method: str, state: State, *rest: Any) -> Any:
        self.calls += 1
        assert len(state.runs) < _MOST_RUNS, "it asks for runs without end"
        pure = method in _PURE
        before, copies = repr(state), deepcopy((state, *rest)) if pure else ()
        answer = getattr(self._plugin, method)(state, *rest)
        allowed = ROLES[self._kind].members[method]
        assert isinstance(answer, allowed), f"{method} returned {answer!r}"
        if pure:
            assert repr(state) == before, f"{method} changed the state"
            again = getattr(self._build(), method)(*copies)
            assert again == answer, f"{method} is not pure: it said {answer}, then {again}"
        if isinstance(answer, Verdict) or (isinstance(answer, Finding) and answer.veto):
            assert answer.reason, f"{method} gave no reason"
        if isinstance(answer, Choice):
            for number in (answer.parent, *answer.ancestors):
                known = state.experiments.get(number)
                assert known and known.commit, f"it chose {number}, which has no commit"
        return answer


class _RuleContract(Contract):
    #: The repository. Replace it, and set `verify` in `config`, to print what the plugin needs.
    files = {"value.txt": "10\n"}
    _kind: str

    def _name(self, config: Config) -> str:
        return str(getattr(config, self._kind))

    @pytest.fixture
    def study(
        self, config: Config, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
    ) -> Callable[..., State]:
        """Runs seven proposals: better, worse, a crash, no number, no change, worse, better."""
        real, subject = Plugins.build, (self._kind, self._name(config))
        witnesses: list[_Witness] = []

        def build(plugins: Plugins, *arguments: Any) -> Any:
            if arguments[:2] != subject:
                return real(plugins, *arguments)
            witnesses.append(_Witness(self._kind, partial(real, plugins, *arguments)))
            return witnesses[-1]

        def drive(**changes: Any) -> State:
            path = Repository(tmp_path / "repository", self.files).path
            table = {
                "verify": config.verify or "cat value.txt",
                "scope": ("value.txt", "*.bin"),
                "direction": "lower",
                "harness": "command",
                "agent_cmd": scripted_agent(*_SCRIPT),
                "iterations": len(_SCRIPT),
                "repairs": 0,
                "finishers": (),
            }
            state = run(msgspec.structs.replace(config, **table | changes), path)
            assert state.stopped and state.stopped.reason == "iterations", state.stopped
            assert any(it.calls for it in witnesses), "the study never asked it"
            assert Project(path).log.replay().experiments == state.experiments
            return state

        monkeypatch.setattr(Plugins, "build", build)
        return drive


class VerifierContract(_RuleContract):
    """Subclass it, and define the fixture `config`, whose `verifiers` ends with yours."""

    _kind = "verifier"

    def _name(self, config: Config) -> str:
        return config.verifiers[-1]

    def test_it_is_pure_and_sees_every_kind_of_outcome(self, study: Callable[..., State]) -> None:
        state = study()
        assert state.experiments[0].status == "baseline"
        assert not {3, 4, 5} & set(state.keeps), "it gave a value to a run that had none"


class PolicyContract(_RuleContract):
    """Subclass it, and define the fixture `config`, whose `policy` is yours."""

    _kind = "policy"

    @pytest.mark.parametrize("workers", [1, 3])
    def test_it_is_pure_and_always_finds_a_parent(
        self, study: Callable[..., State], workers: int
    ) -> None:
        assert study(workers=workers).keeps


class JudgeContract(_RuleContract):
    """Subclass it, and define the fixture `config`, whose `judge` is yours."""

    _kind = "judge"

    def test_it_is_pure_and_tells_better_from_worse(self, study: Callable[..., State]) -> None:
        state = study()
        assert [it.value for it in state.lineage()] == [10, 5, 1]


class PreparerContract(_RuleContract):
    """Subclass it, and define the fixture `config`, whose `preparers` ends with yours."""

    _kind = "preparer"

    def _name(self, config: Config) -> str:
        return config.preparers[-1]

    def test_it_adds_to_each_turn_and_nothing_to_a_proposal(
        self, study: Callable[..., State]
    ) -> None:
        state = study()
        assert [it.value for it in state.lineage()] == [10, 5, 1]
        assert [it.path for it in state.experiments[1].changes] == ["value.txt"]


class EarlyStopContract(_RuleContract):
    """Subclass it, and define the fixture `config`, whose `early_stop` ends with yours."""

    _kind = "early-stop"

    def _name(self, config: Config) -> str:
        return config.early_stop[-1]

    def test_it_lets_a_winning_run_finish(
        self, study: Callable[..., State], config: Config
    ) -> None:
        # A run must last long enough for the rule to be asked.
        state = study(verify=config.verify or "cat value.txt && sleep 0.6", judge="greedy")
        assert [it.value for it in state.lineage()] == [10, 5, 1]
