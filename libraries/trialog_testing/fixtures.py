"""The fixtures and the base class of the conformance suites."""

from pathlib import Path

import pytest

from trialog.model.config import Config

from .repositories import Repository


def isolate(folder: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    """Keep a test's files under `folder`, and out of any study that the tests run in."""
    monkeypatch.setenv("TRIALOG_CACHE_DIR", str(folder / "cache"))
    for name in ("TRIALOG_SESSION", "TRIALOG_STUDY"):  # the tests may run inside a study
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def repository(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Repository:
    """A temporary git repository that holds `value.txt`, with 10 in it. Import it to use it."""
    isolate(tmp_path, monkeypatch)
    return Repository(tmp_path / "repository", {"value.txt": "10\n"})


class Contract:
    """The base of the suites that test the plugin which the fixture `config` names."""

    @pytest.fixture
    def config(self) -> Config:
        raise NotImplementedError("Define the fixture `config`, which names the plugin.")

    @pytest.fixture(autouse=True)
    def _isolated(self, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
        isolate(tmp_path, monkeypatch)
