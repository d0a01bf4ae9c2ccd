"""A real study with a step in every standing: proved together, withdrawn, alone and provisional."""

import threading

import trialog
from trialog.events import DecisionMade
from trialog.testing import Repository, scripted_agent

STATUSES = ["keep", "keep", "withdrawn", "withdrawn", "keep", "provisional"]
PROOFS = ["together", "together", None, None, "alone", None]


def drive_until(study, number, then=None):
    """Drive a study. Once an experiment is decided, call `then`, or else stop before the proof."""
    halt = threading.Event()

    def on_record(record):
        if isinstance(record.event, DecisionMade) and record.event.experiment == number:
            (then or halt.set)()

    return study.drive(on_record, halt=halt)


def mixed_study(folder):
    """The repository of the study `mixed`, which goes from 100 to a proved 93, and an unproved 85.

    The gain of #3 is gone by the time of the proof, so #4 is carried over as #5.
    """
    repo, gone = Repository(folder / "mixed", {"start.txt": "100\n"}), folder / "gone"
    steps = (
        "echo -1 > a.txt; echo Change: first",
        "echo -2 > b.txt; echo Change: second",
        "echo -16 > luck; echo Change: lucky",
        "echo -4 > c.txt; echo Change: third",
        "false",
        "echo -8 > d.txt; echo Change: fourth",
        "sleep 600",
    )
    luck = f"test -e {gone} || cat luck 2>/dev/null"
    config = trialog.Config(
        name="mixed",
        scope=("*.txt", "luck"),
        verify=f"(cat *.txt; {luck}; true) | awk '{{sum += $1}} END {{print sum}}'",
        direction="lower",
        agent_cmd=scripted_agent(*steps),
        iterations=2,
        canary=False,
        settings={"race": {"run_cost": 50}},  # too dear to prove each step alone
    )
    study = trialog.Study.start(config, repo.path)
    study.drive()
    study.reconfigure({"iterations": 4, "settings": {"race": {"run_cost": 0.01}}})
    drive_until(study, 4, gone.touch)
    study.reconfigure({"iterations": 6})
    steps = [it for number, it in sorted(drive_until(study, 6).experiments.items()) if number]
    assert ([it.status for it in steps], [it.proof for it in steps]) == (STATUSES, PROOFS)
    return repo
