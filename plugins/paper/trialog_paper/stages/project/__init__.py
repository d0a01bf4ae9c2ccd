"""The project as a whole: its folder, its brief, a fixed run and the last checks."""

import re

from msgspec.structs import replace

from trialog.kit import suggest

from ...pipeline import Failed, Input, Step, Work
from ...pipeline.controller import Controller
from ...pipeline.manuscript import MAIN
from ...settings import DEFAULT, ORDERED
from . import brief, submission


def run_pipeline(work: Work, stages: str, start: str) -> str:
    names = re.findall(r"[^\s,;]+", stages.lower()) or list(DEFAULT)
    for name in set(names) - set(ORDERED):
        raise Failed(f"{name!r} is not a stage of the sequence. {suggest(name, ORDERED)}")
    if not (chosen := tuple(it for it in ORDERED[ORDERED.index(start) :] if it in names)):
        raise Failed(f"None of those stages comes at or after {start}.")
    if not work.topic:
        raise Failed("There is no topic. Give one with --topic.")
    work.call("init_project")
    settings = replace(work.settings, stages=chosen, fixed=True)
    controller = Controller(inner := Work(work.steps, settings, work.catalog))
    if controller.run() != "done":
        last = [f"{it.step}: {it.text}" for it in controller.history if not it.ok][-1:]
        raise Failed("\n".join(["The sequence was not completed.", *last]))
    lines = [f"Stages completed: {', '.join(chosen)}."]
    if {"writing", "review"} & set(chosen):
        lines += [inner.call("check_paper"), inner.call("check_submission")]
    return "\n".join(lines)


STEPS = (
    Step(
        "init_project",
        "Lay out the work folder, with the first questions. It replaces nothing.",
        produces=(brief.QUESTIONS, brief.GUIDE),
        required=True,
        model=False,
        run=brief.init_project,
    ),
    Step(
        "interview",
        "Turn your answers into the brief, and ask what is still unclear.",
        inputs={"answer": Input(f"What you want to add to {brief.QUESTIONS}.", "")},
        produces=(brief.BRIEF,),
        manual=True,
        run=brief.interview,
    ),
    Step(
        "run_pipeline",
        "Lay out the folder, run the stages in a fixed order, and check the submission.",
        inputs={
            "stages": Input("Only these, with commas. Default: all but the rebuttal.", ""),
            "start": Input("The first stage.", ORDERED[0], ORDERED),
        },
        manual=True,
        run=run_pipeline,
    ),
    Step(
        "check_submission",
        "Build the paper, and go through a checklist for submission.",
        inputs={
            "pages": Input("The most pages of the whole PDF. 0: no limit.", 0),
            "anonymous": Input("The first page may name no author.", False),
        },
        needs=(MAIN,),
        produces=(submission.CHECKLIST,),
        model=False,
        run=submission.check_submission,
    ),
)
