"""The work folder's first files, and an interview that goes on in one of them."""

import re
from typing import Annotated, Literal

import msgspec

from trialog import BadAnswer

from ... import wiki
from ...pipeline import Work
from ...settings import ORDERED
from ..literature.grounding import quotes

BRIEF, QUESTIONS, GUIDE = "project/brief.md", "project/questions.md", "README.md"
_QUESTIONS = """\
# Questions

> Write under any question, then run `trialog paper step interview`.

## What do you want to find out, and who would act differently once it is known?

## Which result would show that you are wrong?

## What code, data and compute are there, and what is the strongest baseline?

## What must not be changed or tried?
"""
_GUIDE = """\
# The work folder of `trialog paper`

`topic.md` holds the topic, and `project/brief.md` what you want. Each stage has a folder, and the
paper is in `paper/`. `trialog paper steps` lists the steps that fill them.

Edit any file outside a folder named `generated`: later steps start from your version. If a step
replaces a file that you wrote or changed, your version is kept in `replaced/`.
"""


class Item(msgspec.Struct):
    """Without `quote`, which must be the user's own words, it is only an assumption."""

    heading: Literal["Question", "Evidence wanted", "Resources", "Constraints", "Audience"]
    text: Annotated[str, msgspec.Meta(min_length=1)]
    quote: str = ""


class Brief(msgspec.Struct):
    items: Annotated[list[Item], msgspec.Meta(min_length=1)]
    questions: Annotated[list[str], msgspec.Meta(max_length=3)]


def init_project(work: Work) -> str:
    def folders() -> None:
        for stage in ORDERED:
            work.folder.path("paper" if stage == "writing" else stage).mkdir(exist_ok=True)

    files = {GUIDE: _GUIDE, QUESTIONS: _QUESTIONS}
    for path in work.missing(files):
        work.write(path, files[path])
    work.steps.do("folders", folders)
    return f"The folder is ready. To shape the work, answer {work.folder.path(QUESTIONS)}"


def interview(work: Work, answer: str) -> str:
    talk, brief = work.read(QUESTIONS) or _QUESTIONS, work.read(BRIEF) or ""
    if answer and answer not in talk:
        work.write(QUESTIONS, talk := f"{talk.rstrip()}\n\n## In your words\n\n{answer}\n")
    own = wiki.own_text(brief)
    said = "\n".join([work.topic, own, re.sub(r"(?m)^(?:#|> Write under).*", "", talk)])

    def check(answer: Brief) -> None:
        for it in answer.items:
            if it.quote and not quotes(it.quote, said):
                raise BadAnswer(f"The user did not say {it.quote!r}. Quote them, or give no quote.")

    found = work.ask("interview", Brief, check, talk=talk, brief=own)
    parts: dict[str, list[str]] = {}
    for it in found.items:
        heading = it.heading if it.quote else "Assumed by a model, and not confirmed"
        parts.setdefault(heading, []).append(f"- {it.text}" + f' ("{it.quote}")' * bool(it.quote))
    text = "\n\n".join("\n".join([f"## {heading}\n", *lines]) for heading, lines in parts.items())
    work.write(BRIEF, wiki.with_block(brief or "# Brief\n", "brief", text))
    asked = [" ".join(it.split()) for it in found.questions if not quotes(it, talk)]
    work.write(QUESTIONS, talk + "".join(f"\n## {it}\n" for it in asked))
    more = f"Answer in {work.folder.path(QUESTIONS)}, or with answer=, and run this again:"
    return "\n".join([f"See {work.folder.path(BRIEF)}", *[more] * bool(asked), *asked])
