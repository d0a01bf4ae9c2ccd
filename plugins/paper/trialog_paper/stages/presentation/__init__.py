"""Slides, a poster and speaker notes, whose numbers come from the log as the paper's do."""

import re
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

import msgspec

from trialog import BadAnswer

from ...pipeline import Failed, Input, Step, Work, latex, manuscript, results
from . import layout
from .layout import Line, Panel

T = TypeVar("T")
SLIDES, POSTER, NOTES = (f"presentation/{it}/{it}.tex" for it in ("slides", "poster", "notes"))
_WORDS_A_MINUTE = 130
_FRAME = re.compile(r"\\begin\{frame\}.*?\\end\{frame\}", re.DOTALL)


class Deck(msgspec.Struct):
    title: Line
    slides: Annotated[list[Panel], msgspec.Meta(min_length=1)]


class Poster(msgspec.Struct):
    title: Line
    message: Line
    columns: list[Annotated[list[Panel], msgspec.Meta(min_length=1, max_length=4)]]


class Script(msgspec.Struct):
    slides: list[Annotated[str, msgspec.Meta(min_length=1)]]


def make_slides(work: Work, minutes: int, audience: str) -> str:
    most, evidence = _minutes(minutes) + 1, manuscript.evidence(work)

    def source(deck: Deck) -> str:
        if len(deck.slides) > most:
            raise BadAnswer(f"{len(deck.slides)} slides do not fit the time. Give {most} at most.")
        layout.vet([deck.title], deck.slides, evidence)
        return layout.deck(deck.title, _authors(work), deck.slides)

    values = {"minutes": minutes, "most": most, "audience": audience, **evidence}
    return _make(work, SLIDES, "make_slides", Deck, source, values)


def make_poster(work: Work, size: str, portrait: bool) -> str:
    columns, evidence = 2 if portrait else 3, manuscript.evidence(work)

    def source(poster: Poster) -> str:
        if len(poster.columns) != columns:
            raise BadAnswer(f"Give exactly {columns} columns.")
        panels = [it for column in poster.columns for it in column]
        layout.vet([poster.title, poster.message], panels, evidence)
        return layout.poster(poster.title, _authors(work), poster.message, poster.columns, size)

    return _make(work, POSTER, "make_poster", Poster, source, {"columns": columns, **evidence})


def speaker_notes(work: Work, minutes: int) -> str:
    most, evidence = _minutes(minutes) * _WORDS_A_MINUTE, manuscript.evidence(work)
    deck = re.sub(r"(?m)(?<!\\)%.*", "", work.read(SLIDES) or "")
    frames = [it for it in _FRAME.findall(deck) if r"\bibliography" not in it]
    if not frames:
        raise Failed(f"{work.folder.path(SLIDES)} has no frame. Run make_slides.")

    def source(script: Script) -> str:
        if len(script.slides) != len(frames):
            raise BadAnswer(f"Give one text for each of the {len(frames)} slides.")
        if (words := sum(len(it.split()) for it in script.slides)) > most:
            raise BadAnswer(f"That is {words} words, and {most} fit the time. Cut it.")
        layout.vet_words(script.slides, evidence)
        parts, spoken = [], 0
        for number, (frame, text) in enumerate(zip(frames, script.slides, strict=True), 1):
            start, spoken = spoken, spoken + len(text.split())
            heading = f"Slide {number} ({_clock(start)} to {_clock(spoken)})"
            title = re.search(r"\\frametitle\{((?:[^{}]|\{[^{}]*\})*)\}", frame)
            parts.append((f"{heading}: {title[1]}" if title else heading, text))
        return layout.script(parts)

    values = {"frames": frames, "minutes": minutes, "most": most, **evidence}
    return _make(work, NOTES, "speaker_notes", Script, source, values)


def _make(
    work: Work,
    main: str,
    prompt: str,
    schema: type[T],
    source: Callable[[T], str],
    values: dict[str, Any],
) -> str:
    """Ask, build, and ask again while it overflows. A PDF stays only if it passes the gates."""
    paper, overflow = manuscript.text(work), ""
    for _ in range(work.settings.repairs + 1):
        text = source(work.ask(prompt, schema, source, paper=paper, overflow=overflow, **values))
        work.write(main, text)
        manuscript.install(work, main)
        built = latex.build(work, main)
        if not (report := manuscript.gate(work, main)).passed:
            work.write(_pdf(main), None)
            raise Failed(
                f"{work.folder.path(main)} does not pass the gates, so there is no PDF:\n"
                + manuscript.describe(report.findings)
            )
        faults = [
            *built.warnings,
            *["It has a second page."] * (main == POSTER and built.pages > 1),
        ]
        if not faults:
            break
        numbered = (f"{number}: {line}" for number, line in enumerate(text.split("\n"), 1))
        overflow = "\n".join([*faults, "", *numbered])
    lines = [f"The gates passed. See {work.folder.path(_pdf(main))}"]
    return "\n".join(lines + [f"warning: something does not fit. {it}" for it in faults])


def _minutes(minutes: int) -> int:
    if not 1 <= minutes <= 90:
        raise Failed(f"minutes must be from 1 to 90, not {minutes}.")
    return minutes


def _clock(words: int) -> str:
    minutes, seconds = divmod(round(60 * words / _WORDS_A_MINUTE), 60)
    return f"{minutes}:{seconds:02}"


def _authors(work: Work) -> str:
    return latex.escape(", ".join(work.settings.authors))


def _pdf(main: str) -> str:
    return main.removesuffix(".tex") + ".pdf"


_MINUTES = Input("The length of the talk, without questions.", 12)
STEPS = (
    Step(
        "make_slides",
        "Make a Beamer deck from the paper.",
        inputs={
            "minutes": _MINUTES,
            "audience": Input("Who will listen.", "researchers in the field, but not the subfield"),
        },
        needs=(manuscript.MAIN,),
        watches=("paper/sections/", results.STUDIES),
        produces=(_pdf(SLIDES), SLIDES),
        required=True,
        run=make_slides,
    ),
    Step(
        "make_poster",
        "Make a poster of one page from the paper.",
        inputs={
            "size": Input("The paper size.", "a0", ("a0", "a1")),
            "portrait": Input("Upright, in two columns, in place of wide, in three.", False),
        },
        needs=(manuscript.MAIN,),
        produces=(_pdf(POSTER), POSTER),
        run=make_poster,
    ),
    Step(
        "speaker_notes",
        "Write what to say on each slide, timed by code.",
        inputs={"minutes": _MINUTES},
        needs=(SLIDES,),
        produces=(_pdf(NOTES), NOTES),
        run=speaker_notes,
    ),
)
