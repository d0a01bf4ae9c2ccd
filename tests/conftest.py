import os
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from trialog.testing import Repository

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

KEPT = ("PATH", "LANG", "TMPDIR", "CI", "RUSTUP_HOME")


def pytest_collection_modifyitems(config, items):
    if "optin" not in config.getoption("-m").replace("not optin", ""):
        items[:] = [item for item in items if not item.get_closest_marker("optin")]


@pytest.fixture(autouse=True)
def clean_environment(tmp_path_factory, monkeypatch):
    """No test sees the user's home, git configuration or keys."""
    home = tmp_path_factory.mktemp("home")
    for name in list(os.environ):
        if name not in KEPT and not name.startswith(("PYTEST_", "TRIALOG_TEST_", "OPENBLAS_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")


@pytest.fixture
def make_repo(tmp_path):
    return lambda files, name="repo": Repository(tmp_path / name, files)


@pytest.fixture
def repo(make_repo):
    """Its metric is the number in value.txt."""
    return make_repo({"value.txt": "10\n", "other.txt": "other\n"})
