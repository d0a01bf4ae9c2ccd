"""The steps that edit wording without changing facts, and that report on logic and style."""

import re
from collections import Counter

import msgspec

from trialog import BadAnswer

from ...pipeline import Failed, Work, documents, manuscript, results
from .drafting import STYLE, unfenced

#: Each kind of edit, and its row in the table of capabilities.
EDITS = (
    *("formal", "natural", "plain", "shorten", "lengthen", "to-english", "to-chinese"),
    *("chinese-formal", "chinese-polish", "chinese-natural"),
)
_FACT = re.compile(r"\\(result|cite|ref|eqref|label|input)[a-z]*(?:\[[^\]]*\])*\{([^{}]*)\}")
_LEAST, _MOST = 5, 15


class Remark(msgspec.Struct):
    quote: str
    problem: str
    remedy: str


class Remarks(msgspec.Struct):
    remarks: list[Remark]


def edit(work: Work, how: str, section: str, text: str) -> str:
    if bool(section) == bool(text):
        raise Failed("Give section=NAME or text=..., and not both.")
    path = f"paper/sections/{section.strip().lower().removesuffix('.tex')}.tex"
    if section and "chinese" in how:
        raise Failed("The paper is built in English. Give the passage as text=... instead.")
    if section and not (text := work.read(path) or ""):
        raise Failed(f"{work.folder.path(path)} is missing or empty.")

    def check(reply: str) -> None:
        before, after = _facts(text), _facts(unfenced(reply))
        if changed := (before - after) + (after - before):
            raise BadAnswer(f"These were added, lost or changed: {', '.join(changed)}.")
        grown = len(unfenced(reply).split()) - len(text.split())
        sign = {"shorten": -1, "lengthen": 1}.get(how)
        if sign and not _LEAST <= sign * grown <= _MOST:
            raise BadAnswer(
                f"The length changed by {grown:+} words. {how} it by {_LEAST} to {_MOST}."
            )

    edited = unfenced(work.ask("edit_text", str, check, how=how, text=text, style=work.read(STYLE)))
    if not section:
        return edited
    work.write(path, f"{edited}\n")
    return f"See {work.folder.path(path)}"


def _facts(text: str) -> Counter[str]:
    named = [f"{kind} {it.strip()}" for kind, keys in _FACT.findall(text) for it in keys.split(",")]
    return Counter(named + re.findall(r"[0-9]+(?:\.[0-9]+)*", _FACT.sub("", text)))


def paper_text(work: Work, file: str) -> str:
    """A user's document, or else the paper with its values filled in."""
    if file:
        return documents.load(work, file)
    if not (source := manuscript.text(work)):
        raise Failed(f"There is no {work.folder.path(manuscript.MAIN)}. Give file=PATH.")
    return manuscript.filled(source, results.current(work))


def remarks(work: Work, prompt: str, text: str) -> list[str]:
    """A reviewer's remarks, each on a passage that is really there."""
    squeezed = "".join(text.split())

    def check(answer: Remarks) -> None:
        for it in answer.remarks:
            if not it.quote.strip() or "".join(it.quote.split()) not in squeezed:
                raise BadAnswer(f"{it.quote[:200]!r} is not in the text. Copy it exactly.")

    found = work.ask(prompt, Remarks, check, agent=work.reviewer, text=text).remarks
    return [f'- "{it.quote}": {it.problem} {it.remedy}' for it in found]


def check_logic(work: Work, file: str) -> str:
    found = remarks(work, "check_logic", paper_text(work, file))
    return "\n".join(found) or "The model found no serious fault of logic."


def learn_style(work: Work, file: str) -> str:
    sample = documents.load(work, file)
    sentences = [len(it.split()) for it in re.split(r"(?<=[.!?])\s+", sample)]
    median = sorted(sentences)[len(sentences) // 2]
    work.write(STYLE, work.ask("learn_style", str, sample=sample, median=median) + "\n")
    return f"See {work.folder.path(STYLE)}"
