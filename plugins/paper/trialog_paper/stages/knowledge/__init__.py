"""The wiki, a Markdown vault in `wiki/`, and what can be learnt from earlier runs."""

from ...pipeline import Input, Step
from ..literature import PAPER
from ..literature.record import SURVEY
from . import growth, lessons, upkeep

_TOPIC = Input("The topic's page.")
_FILED = Input("The topic to file under, which is made if need be. Default: a model picks.", "")
STEPS = (
    Step(
        "wiki_init",
        "Start the wiki, empty or with a copy of your notes, and give each page a type.",
        inputs={"source": Input("A folder of Markdown notes to copy in.", "", path=True)},
        produces=("wiki/Home.md",),
        required=True,
        model=False,
        run=upkeep.wiki_init,
    ),
    Step(
        "wiki_import_survey",
        "Put the survey's topics and papers in the wiki.",
        needs=(SURVEY,),
        model=False,
        run=upkeep.wiki_import_survey,
    ),
    Step(
        "wiki_ingest",
        "Read a paper, and give it a page.",
        inputs=PAPER | {"topic": _FILED},
        run=growth.wiki_ingest,
    ),
    Step(
        "wiki_survey",
        "Write a topic's overview from its pages.",
        inputs={"topic": _TOPIC},
        run=growth.wiki_survey,
    ),
    Step(
        "wiki_research",
        "Search in one direction, add the best papers that are new, and renew their topics.",
        inputs={
            "direction": Input("The question to look into."),
            "topic": _FILED,
            "papers": Input("How many to add at most.", 5),
        },
        run=growth.wiki_research,
    ),
    Step(
        "wiki_refactor",
        "Split a crowded topic into two to four.",
        inputs={"topic": _TOPIC},
        run=growth.wiki_refactor,
    ),
    Step(
        "wiki_rename",
        "Rename a page, with its folder and every link to it.",
        inputs={"page": Input("Its name or path."), "to": Input("Its new name.")},
        model=False,
        run=upkeep.wiki_rename,
    ),
    Step(
        "wiki_dedup",
        "Merge the pages that are about one paper, keeping all their text.",
        model=False,
        run=upkeep.wiki_dedup,
    ),
    Step(
        "wiki_lint",
        "Report broken links, orphans, duplicates, and faults of metadata and folders.",
        required=True,
        model=False,
        run=upkeep.wiki_lint,
    ),
    Step(
        "review_runs",
        "Count what failed in earlier runs, and suggest changes to prompts and settings.",
        produces=(lessons.LESSONS,),
        manual=True,
        run=lessons.review_runs,
    ),
)
