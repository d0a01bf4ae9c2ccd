import pytest

import trialog
from simulation import Simulation
from trialog.testing import scripted_agent


@pytest.fixture
def simulate():
    """A study in the benchmark's simulator: the real planner, judge and proof."""

    def run(world, effects, judge="race", **settings):
        return Simulation(judge, world, effects, **{"run_cost": 0.1} | settings).run()

    return run


@pytest.fixture
def run():
    """A real study of a repository, whose agent follows the steps, one for each turn."""

    def drive(repo, *steps, run_cost=0.5, **settings):
        count = repo.path.parent / "turns"
        agent = f"echo >> {count}; TRIALOG_EXPERIMENT=$(($(wc -l < {count})))\n"
        table = {"scope": ("*.txt",), "verify": "cat value.txt", "direction": "lower"}
        table |= {"agent_cmd": agent + scripted_agent(*steps), "iterations": len(steps)}
        table |= {"canary": False, "repairs": 0} | settings
        table["settings"] = {"race": {"run_cost": run_cost}} | settings.get("settings", {})
        return trialog.run(trialog.Config(**table), repo.path)

    return drive
