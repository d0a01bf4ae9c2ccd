"""The steps that define the claim, outline the paper and draft its sections."""

import re
from typing import Annotated, Any

from msgspec import Meta, Struct

from trialog import BadAnswer
from trialog.kit import suggest

from ...pipeline import Failed, Work, manuscript, venues
from . import assembly
from .visuals import DIAGRAM

CONTRIBUTION, OUTLINE = "paper/contribution.json", "paper/outline.json"
ANALYSIS, STYLE = "experiment/analysis.tex", "paper/style.md"
Text = Annotated[str, Meta(min_length=1)]
_FRAME = re.compile(r"\\(documentclass|usepackage|section|bibliography|\w+\{(document|abstract))\b")


class Contribution(Struct):
    claim: Text
    support: list[str]
    limits: Annotated[list[str], Meta(min_length=1)]
    title: Annotated[str, Meta(min_length=1, max_length=200)]


class Section(Struct):
    name: Annotated[str, Meta(pattern=r"^[a-z][a-z-]{0,39}\Z")]
    title: Text
    purpose: Text
    exhibits: list[str] = []


class Outline(Struct):
    sections: Annotated[list[Section], Meta(min_length=1, max_length=14)]


_ABSTRACT = Section("abstract", "Abstract", "The paper in one paragraph.")


def material(work: Work) -> dict[str, Any]:
    """The values of the prompts `_material.md` and `_evidence.md`."""
    files = {"brief": "project/brief.md", "survey": "literature/review.md", "analysis": ANALYSIS}
    files |= {"idea": "idea/idea.json", "plan": "experiment/plan.json", "style": STYLE}
    values: dict[str, Any] = {name: work.read(path) or "" for name, path in files.items()}
    values["theory"] = work.read_all("theory/*.md")
    values["diagram"] = work.read(DIAGRAM.replace(".tex", ".mmd")) or ""
    return values | manuscript.evidence(work)


def define(work: Work) -> str:
    values = material(work)
    if not (values["results"] or values["idea"] or values["survey"] or values["theory"]):
        raise Failed("There is nothing to write about. Run the earlier stages, or name a --study.")

    def check(answer: Contribution) -> None:
        named = values["results"].named if values["results"] else {}
        if unknown := [it for it in answer.support if it not in named]:
            raise BadAnswer(f"`support` holds names of results, and these are none: {unknown}.")
        if named and not answer.support:
            raise BadAnswer("Name the results on which the claim rests.")

    work.save(CONTRIBUTION, found := work.ask("define_contribution", Contribution, check, **values))
    return f"{found.title}: {found.claim}"


def outline(work: Work) -> str:
    values: dict[str, Any] = material(work) | {
        "contribution": work.need(CONTRIBUTION, Contribution)
    }

    def check(answer: Outline) -> None:
        names = [it.name for it in (_ABSTRACT, *answer.sections)]
        if len(set(names)) < len(names):
            raise BadAnswer("Each section needs a name of its own, and code adds the abstract.")
        placed = [exhibit for it in answer.sections for exhibit in it.exhibits]
        if len(set(placed)) < len(placed) or not set(placed) <= values["exhibits"].keys():
            raise BadAnswer(f"Place each at most once, and only these: {list(values['exhibits'])}.")
        kinds = {it[-3:] for it in placed}
        if values["exhibits"] and kinds != {"tex", "pdf"}:
            raise BadAnswer("Place at least one table and one figure.")

    values["venue"] = venues.recorded(work)
    work.save(OUTLINE, found := work.ask("outline_paper", Outline, check, **values))
    return "\n".join(f"{it.name}: {it.purpose}" for it in found.sections)


def write_section(work: Work, section: str, wish: str) -> str:
    sections = {it.name: it for it in (*work.need(OUTLINE, Outline).sections, _ABSTRACT)}
    if not (wanted := sections.get(section.strip().lower().removesuffix(".tex"))):
        raise Failed(f"The outline has no section {section!r}. {suggest(section, sections)}")
    values: dict[str, Any] = material(work) | {
        "contribution": work.need(CONTRIBUTION, Contribution)
    }
    texts = {name: work.read(_path(name)) or "" for name in sections if not _stale(work, name)}

    def check(text: str) -> None:
        manuscript.vet(text, values)
        if found := _FRAME.search(text):
            raise BadAnswer(f"Give the section's body alone, with no {found[0]}.")
        for exhibit in wanted.exhibits:
            if f"generated/{exhibit[:-4]}" not in text:
                raise BadAnswer(f"The section must show generated/{exhibit[:-4]}.")

    values |= {"section": wanted, "sections": sections, "texts": texts, "wish": wish}
    text = unfenced(work.ask("write_section", str, check, **values))
    heading = rf"\section{{{assembly.plain(wanted.title)}}}\label{{sec:{wanted.name}}}" + "\n"
    work.write(_path(wanted.name), heading * (wanted is not _ABSTRACT) + text + "\n")
    return f"See {work.folder.path(_path(wanted.name))}"


def write_paper(work: Work) -> str:
    """What a reader meets first is written last, so that it promises what the rest delivers."""
    names = [it.name for it in work.need(OUTLINE, Outline).sections]
    for name in (*names[1:], names[0], _ABSTRACT.name):
        if _stale(work, name) or work.missing([_path(name)]):
            work.call("write_section", section=name)
    assembly.assemble(work, work.need(CONTRIBUTION, Contribution).title, names)
    return f"See {work.folder.path(manuscript.MAIN)}"


def analyze(work: Work) -> str:
    values = material(work)
    text = work.ask("analyze_results", str, lambda it: manuscript.vet(it, values), **values)
    work.write(ANALYSIS, unfenced(text) + "\n")
    return manuscript.filled(unfenced(text), values["results"])


def unfenced(text: str) -> str:
    """What is inside a reply's code fence, if it has one."""
    fenced = re.search(r"(?ms)^```\w*\n(.*)^```", text)
    return (fenced[1] if fenced else text).strip()


def _path(name: str) -> str:
    return f"paper/sections/{name}.tex"


def _stale(work: Work, name: str) -> bool:
    """Whether this run has made a new outline since the section was written."""
    return [it for it in work.written if it in (OUTLINE, _path(name))][-1:] == [OUTLINE]
