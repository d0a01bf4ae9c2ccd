"""A reply to every point of the reviews, within a limit, with numbers from the log."""

from ...pipeline import Input, Step, Work
from ...pipeline.manuscript import MAIN
from . import concerns, reply
from .concerns import CONCERNS, PLAN, REVIEWS
from .reply import CHECK, REBUTTAL


def write_rebuttal(work: Work, file: str, limit: int, unit: str) -> str:
    work.call("parse_reviews", file=file)
    work.call("plan_rebuttal")
    work.call("draft_rebuttal", limit=limit, unit=unit)
    failures, warnings = reply.examine(work, limit, unit)
    if (failures or warnings) and work.settings.repairs:
        reply.draft_rebuttal(work, limit, unit, (*failures, *warnings))
        failures, warnings = reply.examine(work, limit, unit)
    return reply.conclude(work, failures, warnings)


def check_rebuttal(work: Work, limit: int, unit: str) -> str:
    return reply.conclude(work, *reply.examine(work, limit, unit))


_FILE = {"file": Input(f"Reviews to add to {REVIEWS} first.", "", path=True)}
_LIMIT = {
    "limit": Input("The venue's limit on the whole reply.", 5000),
    "unit": Input("What the limit counts.", "characters", ("characters", "words")),
}
STEPS = (
    Step(
        "write_rebuttal",
        "Split the reviews, plan, draft and check the reply, and redraft once if need be.",
        inputs=_FILE | _LIMIT,
        needs=(MAIN,),
        watches=(REVIEWS,),
        produces=(REBUTTAL, CHECK),
        required=True,
        run=write_rebuttal,
    ),
    Step(
        "parse_reviews",
        "Split the reviews into concerns, each quoted from them.",
        inputs=_FILE,
        produces=(CONCERNS,),
        run=concerns.parse_reviews,
    ),
    Step(
        "plan_rebuttal",
        "Group the concerns, and choose a response to each.",
        needs=(CONCERNS, MAIN),
        produces=(PLAN,),
        run=concerns.plan_rebuttal,
    ),
    Step(
        "draft_rebuttal",
        "Write the reply from the plan, within the limit.",
        inputs=_LIMIT,
        needs=(CONCERNS, PLAN, MAIN),
        produces=(REBUTTAL,),
        run=reply.draft_rebuttal,
    ),
    Step(
        "check_rebuttal",
        "Check the reply's length and numbers, and flag flattery, deferrals and evasions.",
        inputs=_LIMIT,
        needs=(CONCERNS, REBUTTAL, MAIN),
        produces=(CHECK,),
        run=check_rebuttal,
    ),
)
