"""The contract of the harness role."""

import dataclasses
import os
import secrets
import shutil
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, get_args

import msgspec
import pytest

from trialog.events import Status
from trialog.model.agents import Abilities, Entry, Harness, Readiness, Turn, TurnResult
from trialog.model.config import Config
from trialog.model.errors import InfrastructureError, Remedy
from trialog.model.state import Experiment
from trialog.plugins.registry import Plugins
from trialog.project import Project
from trialog_kit.app.study import run

from .fixtures import Contract
from .processes import marked, wait
from .repositories import Repository

_GOAL = "Make the number that value.py prints smaller."
_MARK = "CONTRACT_TURN"


class HarnessContract(Contract):
    """Subclass it, and define the fixture `config`, whose `harness` is yours.

    Point the harness at a model whose replies you script. Each turn must change `value.py` so that
    it still prints a number (`echo 'print(5)' > value.py`), and `emit` at least one entry. A turn
    that fails must say why in its `text`.
    """

    #: Whether a turn starts a program, to which `Turn.prefix` then applies.
    runs_program = True

    def __init_subclass__(cls) -> None:
        if not cls.runs_program:
            cls.test_a_program_in_trouble_leaves_nothing = None  # type: ignore[method-assign]

    @pytest.fixture
    def repository(self, tmp_path: Path) -> Repository:
        return Repository(tmp_path / "repository", {"value.py": "VALUE = 10\nprint(VALUE)\n"})

    @pytest.fixture
    def study(self, config: Config) -> Config:
        task: dict[str, Any] = {"goal": _GOAL, "scope": ("value.py",), "direction": "lower"}
        task |= {"verify": "python3 -S value.py", "judge": "greedy", "finishers": ()}
        return msgspec.structs.replace(config, **task, iterations=1, repairs=0)

    @pytest.fixture
    def harness(self, study: Config, repository: Repository) -> Harness:
        built: Harness = Plugins().build("harness", study.harness, study, Project(repository.path))
        return built

    @pytest.fixture
    def turn(self, study: Config, repository: Repository, tmp_path: Path) -> Callable[..., Turn]:
        """Makes a turn, in a worktree of its own."""

        def make(**fields: Any) -> Turn:
            folder = tmp_path / (key := secrets.token_hex(6))
            shutil.copytree(repository.path, folder / "worktree")
            (folder / "scratch").mkdir()
            start = Experiment(
                0, repository.git("rev-parse", "HEAD"), status=Status.BASELINE, value=10
            )
            turn = Turn(folder / "worktree", _GOAL, folder / "scratch", os.environ | {_MARK: key})
            fields = {"model": study.model, "experiment": 1, "parent": 0, **fields}
            fields.setdefault("history", (start,))
            return dataclasses.replace(turn, **fields)

        return make

    def test_turns_side_by_side_edit_their_own_worktrees(
        self, harness: Harness, turn: Callable[..., Turn], repository: Repository
    ) -> None:
        abilities, found = harness.abilities, harness.detect()
        assert isinstance(abilities, Abilities) and isinstance(found, Readiness)
        assert found.ready, found.detail
        entries: list[Entry] = []
        turns = [turn(experiment=number, emit=entries.append) for number in (1, 2, 3)]
        results = [harness.take_turn(turns[0])]  # alone: a program's first start may set it up
        with ThreadPoolExecutor() as pool:
            results += pool.map(harness.take_turn, turns[1:])
        for it, result in zip(turns, results, strict=True):
            assert result.failure is None, result.text
            assert result.text.strip(), "its last line must describe the change"
            assert repository.git("-C", str(it.worktree), "status", "--porcelain") == "M value.py"
            assert not abilities.priced or result.usage.cost_usd is not None
            assert not abilities.metered or result.usage.output_tokens is not None
            _require_no_process(it)
        assert entries or not abilities.agent, "an agent's turn has a transcript"
        assert all(isinstance(it, Entry) for it in entries)
        assert not repository.git("status", "--porcelain"), "it changed the user's checkout"

    def test_its_proposal_is_measured(self, study: Config, repository: Repository) -> None:
        state = run(study, repository.path)
        assert state.stopped and state.stopped.reason == "iterations", state.stopped
        first = state.experiments[1]
        assert first.kept or first.status == "discard", first.reason
        assert state.experiments[1].description

    @pytest.mark.parametrize("trouble", ["crash", "timeout", "cancel"])
    def test_a_program_in_trouble_leaves_nothing(
        self, harness: Harness, turn: Callable[..., Turn], tmp_path: Path, trouble: str
    ) -> None:
        begun = tmp_path / "begun"
        # A prefix that never starts the program plays one that crashes or hangs.
        script = 'touch "$0"; ' + ("exit 3" if trouble == "crash" else "sleep 900 & sleep 900")
        seconds = 1 if trouble == "timeout" else 900
        it = turn(prefix=("bash", "-c", script, str(begun)), timeout=seconds)
        pool = ThreadPoolExecutor()
        try:
            future = pool.submit(_take, harness, it)
            wait(lambda: begun.exists() or future.done(), "the turn did not begin")
            if trouble == "cancel":
                it.cancel.set()
            wait(future.done, f"the turn went on after the {trouble}")
            result = future.result()
            assert trouble == "timeout" or begun.exists(), "Turn.prefix was ignored"
            if trouble != "cancel":
                assert result.failure in get_args(Remedy) and result.text, result
            _require_no_process(it)
        finally:
            pool.shutdown(wait=False)
            for process in marked(_MARK, it.env[_MARK]):
                process.kill()


def _take(harness: Harness, turn: Turn) -> TurnResult:
    try:
        return harness.take_turn(turn)
    except InfrastructureError as error:
        return TurnResult(str(error), failure=error.remedy)


def _require_no_process(turn: Turn) -> None:
    wait(lambda: not marked(_MARK, turn.env[_MARK]), "a process outlived its turn")
