"""Matches the name that a user gave, perhaps as free text, to the names in an output."""

import re
from collections.abc import Sequence
from functools import lru_cache

from .quantities import BYTES, SECONDS
from .readings import Reading

_SYNONYMS = {
    word: group.split()[0]
    for group in (
        "val valid validation",
        "acc accuracy",
        "mean avg average",
        "train training",
        "eval evaluation",
        "statements statement stmts",
        "branches branch",
        "functions function funcs",
        "lines line",
        "errors error",
        "coverage cov",
        "memory mem",
        "min minimum",
        "max maximum",
        "sys system",
    )
    for word in group.split()
}
_TIME_UNITS = SECONDS.keys() - {"min", "m", "h"}
_FILLER = {"the", "of", "in", "a", "pct", "percent", "percentage", *_TIME_UNITS, *BYTES} - {"b"}
# Words that make it another metric: `loss` is no stand-in for `val loss`.
_QUALIFIER = re.compile(
    r"val|test|train|eval|holdout|min|max|mean|median|peak|best|worst|per|rate|ratio|std|stddev"
    r"|stderr|se|user|sys|cpu|memory|size|branches|functions|lines|.*\d.*"
)
_TIMED = re.compile(
    r"(?i)(?<![a-z])(time|runtime|walltime|latency|duration|elapsed|took|throughput|[qrf]ps"
    r"|(nano|micro|milli)?sec(ond)?s?|millis|minutes|[mnuµ]s)(?![a-z])|[_/ (]s\)?$"
)


def _words(text: str) -> list[str]:
    return [_SYNONYMS.get(word, word) for word in re.findall(r"[^\W_]+", text.lower())]


@lru_cache(maxsize=256)
def _meaning(text: str) -> frozenset[str]:
    words = frozenset(_words(re.sub(r"/s(ec)?\b", " per s", text)))
    return words - _FILLER or words


def timed(name: str) -> bool:
    """Whether a name is evidently that of an elapsed time, or of a rate in time."""
    return bool(_TIMED.search(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)))


def is_label(wanted: str) -> bool:
    """Whether this is a description rather than a name that a program would print."""
    return " " in wanted or "%" in wanted


def find(wanted: str, readings: Sequence[Reading], loose: bool = True) -> list[Reading]:
    """The readings that fit best. More than one means that the name is ambiguous."""
    if exact := [it for it in readings if it.name == wanted]:
        return exact
    words, meaning = _words(wanted), _meaning(wanted)
    if not words:
        return []
    spelled = [(it, _words(it.name)) for it in readings]
    if same := [it for it, own in spelled if "".join(own) == "".join(words)]:
        return same
    if same := [it for it in readings if _meaning(it.name) == meaning]:
        return same
    tools = [it for it in readings if it.tool and meaning <= _meaning(f"{it.name} {it.about}")]
    # `Final loss` and `eval.loss` end in the name `loss`; `val_loss` is another name.
    tail = "[ ._/-]".join(map(re.escape, re.split("[ ._/-]", wanted)))
    ending = re.compile(rf"[ ./]{tail}$", re.I)
    found = (
        [it for it in tools if _meaning(it.name) <= meaning]
        or [it for it in tools if it.headline]
        or [it for it in readings if ending.search(it.name)]
        or tools
    )
    if not found and set(words) <= _TIME_UNITS:
        found = [it for it in readings if it.headline and it.unit == "s"]
    return found or (_described(meaning, readings) if loose and is_label(wanted) else [])


def _described(meaning: frozenset[str], readings: Sequence[Reading]) -> list[Reading]:
    """Readings whose name says more than the label, or less without leaving out what matters."""
    named = [(it, _meaning(it.name)) for it in readings]
    spread = {"std", "stddev", "stderr", "se"}
    if fuller := [it for it, own in named if meaning <= own and not (own - meaning) & spread]:
        return fuller
    elsewhere = {word for it, own in named if not it.tool for word in own}
    alone = len(readings) == 1 and readings[0].count == 1 and not readings[0].tool
    fits = []
    for it, own in named:
        about = _meaning(it.about)
        if own <= meaning or it.headline and about & meaning - {"test", "tests", "total"}:
            missing = meaning - own - about
            if alone or not any(
                _QUALIFIER.fullmatch(word) or word in elsewhere for word in missing
            ):
                fits.append((own <= meaning, it))
    return [it for by_name, it in fits if by_name] or [it for _, it in fits]


def is_error_bar(name: str) -> bool:
    return bool(re.search(r"(?i)(^|[ _.])(std_?err|sem?|standard[ _]error)(,|$)", name))


def error_bar(primary: Reading, readings: Sequence[Reading]) -> Reading | None:
    """The standard error that the evaluator printed for this metric."""
    bars = [it for it in readings if is_error_bar(it.name) and it.value >= 0]
    own = set(_words(primary.name))
    marks = {"stderr", "std", "err", "se", "sem", "standard", "errors"}
    for rest in (own - marks, set(_words(primary.name.rpartition(".")[0])), set()):
        for it in bars:
            if set(_words(it.name)) - marks == rest:
                return it
    return None
