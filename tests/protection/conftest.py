import pytest

import trialog
from trialog.testing import scripted_agent


@pytest.fixture
def study():
    """Runs a study with one scripted step for each experiment. Lower is better."""

    def run(repo, *steps, **fields):
        defaults = {
            "scope": ("value.txt",),
            "verify": "cat value.txt",
            "direction": "lower",
            "judge": "greedy",
            "agent_cmd": scripted_agent(*steps),
            "iterations": len(steps),
            "canary": False,
            "repairs": 0,
            "backoff": 0,
            "finishers": (),
            "early_stop": (),
        }
        return trialog.run(trialog.Config(**defaults | fields), repo.path)

    return run
