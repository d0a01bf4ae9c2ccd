import pytest

from support import survivors, wait_for
from trialog_sessions import studies


@pytest.fixture
def start(repo, monkeypatch):
    """Starts a manual study, as a command typed in the user's checkout would."""
    monkeypatch.chdir(repo.path)
    yield lambda **settings: studies.join_or_start(None, None, settings)
    wait_for(lambda: not survivors())


@pytest.fixture
def gate(tmp_path, start):
    """A file that commands wait for. It is made at the end, so that none is left waiting."""
    path = tmp_path / "gate"
    yield path
    path.touch()
