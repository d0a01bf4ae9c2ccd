"""The shape of the code: no import circle, and a short path through the engine."""

import sys
import threading
import tomllib
from graphlib import TopologicalSorter
from pathlib import Path

import grimp

import trialog
from support import ROOT
from trialog import events as ev


def test_no_modules_import_each_other_in_a_circle():
    """Imports inside functions and under TYPE_CHECKING count too."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    graph = grimp.build_graph(*project["tool"]["importlinter"]["root_packages"], cache_dir=None)
    imports = {it: graph.find_modules_directly_imported_by(it) - {it} for it in graph.modules}
    assert "trialog.engine.planner" in imports["trialog.engine.driver"]
    TopologicalSorter(imports).prepare()  # its error lists the circle


def test_an_experiment_passes_through_at_most_six_files_of_the_engine(repo):
    """From the first experiment's decision to the second's, but for the watch on stop requests."""
    engine, files, decisions = str(ROOT / "core/trialog/engine"), set(), []

    def trace(frame, event, _):
        watching = threading.current_thread().name == "follow"
        if len(decisions) == 2 and not watching and frame.f_code.co_filename.startswith(engine):
            files.add(Path(frame.f_code.co_filename).stem)

    def count(record):
        if isinstance(record.event, ev.DecisionMade):
            decisions.append(record.event.status)

    config = trialog.Config(
        scope=("value.txt",),
        verify="cat value.txt",
        direction="lower",
        agent_cmd="echo $((10 - TRIALOG_EXPERIMENT)) > value.txt",
        iterations=2,
        judge="greedy",
    )
    study = trialog.Study.start(config, repo.path)
    study.writer.listeners.append(count)
    for module in (sys, threading):
        module.setprofile(trace)
    try:
        study.drive()
    finally:
        for module in (sys, threading):
            module.setprofile(None)
    assert decisions == ["baseline", "provisional", "provisional"]
    assert files == {"driver", "planner", "turns", "proposals", "runs", "decision"}
