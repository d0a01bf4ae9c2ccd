"""Tests the idea in a real study. A model plans and edits; the loop measures and decides."""

from ...pipeline import Input, Step, Work
from ...pipeline.results import STUDIES
from . import ablations, record, study


def run_all(work: Work) -> str:
    return [work.call(it.name) for it in STEPS if it.required][-1]


STEPS = (
    Step(
        "design_experiment",
        "Plan a study of the idea: its metric, its measuring command and what may change.",
        needs=("idea/idea.json",),
        produces=(study.PLAN,),
        required=True,
        run=study.design,
    ),
    Step(
        "build_experiment",
        "Write the baseline and the measuring code, if the repository lacks them.",
        needs=(study.PLAN,),
        produces=(study.CODE,),
        required=True,
        run=study.build,
    ),
    Step(
        "run_experiment",
        "Run the study, then measure its gain and each kept change afresh.",
        needs=(study.PLAN, study.CODE),
        produces=(STUDIES,),
        required=True,
        run=study.run,
    ),
    Step(
        "export_record",
        "Export run_record.json and a summary from the log.",
        needs=(STUDIES,),
        required=True,
        model=False,
        run=record.export,
    ),
    Step(
        "ablate_components",
        "Split the final method into components, and measure it without each.",
        inputs={"most": Input("How many variants at most.", 3)},
        needs=(STUDIES,),
        run=ablations.ablate,
    ),
    Step(
        "diagnose_runs",
        "Read the runs' output for divergence, overfitting and a stalled search.",
        needs=(STUDIES,),
        produces=(record.DIAGNOSIS,),
        run=record.diagnose,
    ),
    Step(
        "run_experiments",
        "Design, build, run and export afresh.",
        manual=True,
        run=run_all,
    ),
)
