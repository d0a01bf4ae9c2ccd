"""A survey of retrieved papers. It goes on from `literature/survey.json`, wherever that stands."""

from trialog import BadAnswer

from ...pipeline import Failed, Input, Step, Work
from . import collect, reading, record, report
from .record import INCLUDED, REVIEW, SURVEY

_MOST_ROUNDS = 8


def survey_literature(work: Work, rounds: int, read: int) -> str:
    if not 1 <= rounds <= _MOST_ROUNDS or read < 0:
        raise Failed(f"rounds must be from 1 to {_MOST_ROUNDS}, and read cannot be negative.")
    if not ((survey := record.load(work)).criteria and survey.searches):
        work.call("find_surveys")
    for number in range(rounds):
        before = len(survey.having(INCLUDED))
        if number or not survey.topics:
            work.call("map_topics")
        work.call("search_papers")
        work.say(work.call("screen_papers"))
        if len((survey := record.load(work)).having(INCLUDED)) == before:
            break
    papers = record.included(work, survey)
    for key in sorted(papers, key=lambda key: -(papers[key].work.citations or 0))[:read]:
        try:
            if work.missing([f"literature/notes/{key}.md"]):
                work.call("digest_paper", paper=key)
        except (Failed, BadAnswer) as error:
            work.say(f"warning: there are no notes on {key}. {error}")
    return work.call("write_survey")


PAPER = {
    "paper": Input("A citation key, a DOI, an arXiv id, or a link to one.", ""),
    "file": Input("A PDF to read in place of an open copy.", "", path=True),
}
STEPS = (
    Step(
        "survey_literature",
        "Search, screen and restructure in rounds, then write the survey.",
        inputs={
            "rounds": Input("Rounds at most. One that includes no new paper is the last.", 2),
            "read": Input("How many of the most cited papers to read in full.", 3),
        },
        produces=(REVIEW,),
        required=True,
        run=survey_literature,
    ),
    Step(
        "find_surveys",
        "Fix the criteria for inclusion, and search for earlier surveys.",
        produces=(SURVEY,),
        run=collect.find_surveys,
    ),
    Step(
        "map_topics",
        "Draw the tree of topics, or redraw it to fit the papers found.",
        needs=(SURVEY,),
        run=collect.map_topics,
    ),
    Step(
        "search_papers",
        "Search the indexes, and add what they return to the records to be screened.",
        inputs={
            "query": Input("A few words. Default: each topic's queries not yet made.", ""),
            "source": Input(
                "The index.",
                "all",
                ("all", "arxiv", "biorxiv", "crossref", "openalex", "semanticscholar"),
            ),
            "after": Input("The earliest year.", ""),
            "limit": Input("Records for each query.", collect.PER_QUERY),
        },
        model=False,
        run=collect.search_papers,
    ),
    Step(
        "screen_papers",
        "Include or exclude each new record. Those included get a topic, and may be cited.",
        needs=(SURVEY,),
        run=collect.screen_papers,
    ),
    Step(
        "digest_paper",
        "Read one paper, and make notes with quotations that code checks.",
        inputs=PAPER,
        run=reading.digest_paper,
    ),
    Step(
        "write_survey",
        "Write the survey from the included papers, one section at a time.",
        needs=(SURVEY,),
        produces=(REVIEW,),
        run=report.write_survey,
    ),
    Step(
        "count_screening",
        "Count the records found, removed, screened and included.",
        needs=(SURVEY,),
        produces=(report.SCREENING,),
        model=False,
        run=report.count_screening,
    ),
)
