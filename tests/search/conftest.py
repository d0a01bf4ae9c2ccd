import os

import pytest

import trialog
from trialog.testing import scripted_agent


class Lab:
    """Runs real studies whose agents and runs wait for one another through marker files.

    In a script, `mark NAME` leaves a marker and `await NAME` waits for one. Events leave markers
    too: `proposed-N`, `requested-N` and `decided-N`.
    """

    def __init__(self, markers):
        self.markers, self.records = markers, []

    def run(self, repo, *steps, **changes):
        self.repo, self.records = repo, []
        defaults = {
            "scope": ("*.txt",),
            "verify": "cat value.txt",
            "direction": "lower",
            "judge": "greedy",
            "canary": False,
            "finishers": (),
            "backoff": 0,
            "iterations": len(steps),
            "agent_cmd": scripted_agent(*steps),
            "timeout": 300,
        }
        self.state = trialog.run(trialog.Config(**defaults | changes), repo.path, self._hear)
        return self.state

    def _hear(self, record):
        self.records.append(record)
        words = {
            "proposal.made": "proposed",
            "run.requested": "requested",
            "decision.made": "decided",
        }
        if word := words.get(record.kind):
            (self.markers / f"{word}-{record.event.experiment}").touch()

    def statuses(self):
        return [self.state.experiments[n].status for n in sorted(self.state.experiments)[1:]]

    def brief(self, number):
        session = self.state.sessions[self.state.experiments[number].session]
        return trialog.Project(self.repo.path).log.blobs.text(session.brief)

    def section(self, number, title):
        return self.brief(number).partition(f"## {title}\n")[2].partition("\n\n## ")[0]

    def champion_file(self, name):
        return self.repo.git("show", f"trialog/{self.state.name}:{name}")

    def in_flight(self):
        """(turns, runs) after each event."""
        turns = runs = 0
        for it in self.records:
            turns += (it.kind == "session.started") - (it.kind == "session.finished")
            runs += (it.kind == "run.requested") - (it.kind == "run.finished")
            yield turns, runs


@pytest.fixture
def lab(tmp_path, monkeypatch, clean_environment):
    markers, programs = tmp_path / "markers", tmp_path / "bin"
    markers.mkdir()
    programs.mkdir()
    for name, body in {
        "mark": f'touch "{markers}/$1"',
        "await": f'until [ -e "{markers}/$1" ]; do [ $SECONDS -lt 90 ] || exit 9; sleep 0.03; done',
    }.items():
        (programs / name).write_text(f"#!/usr/bin/env bash\n{body}\n")
        (programs / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{programs}{os.pathsep}{os.environ['PATH']}")
    return Lab(markers)
