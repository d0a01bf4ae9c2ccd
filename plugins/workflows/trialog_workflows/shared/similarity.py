"""Tells repeats from new statements by their words, with no model."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from typing import Generic, Literal, TypeVar

T = TypeVar("T")
Novelty = Literal["new", "extension", "duplicate"]

_FILLER = re.compile(
    "a|an|the|is|are|was|were|be|been|being|it|its|this|that|these|those|of|to|in|on|at|by|for"
    "|with|from|as|and|when|if|then|has|have|had|do|does|did|must|should|shall|will|can|could"
    "|their|there|which|so|s"
)
_DENIAL = re.compile(r"\b(?:cannot|never|no|not)\b|n['’]t\b")
# Chinese and Japanese put no space between words, so each sign counts as one.
_WORD = re.compile(r"[\u3040-\u9fff]|(?:(?<!\w)-)?\d+(?:\.\d+)?|[^\W\d_\u3040-\u9fff]+")
_ENDING = re.compile(r"(?<=\w{3})(?:ing|ed|es|(?<!s)s|e)$")
_SAME, _RELATED = 0.8, 0.5


@lru_cache(maxsize=4096)
def words(text: str) -> frozenset[str]:
    """What a text says, less its case, order, word endings and filler."""
    text = _DENIAL.sub(" not ", unicodedata.normalize("NFKC", text).casefold())
    found = _WORD.findall(re.sub(r"(?<=\d),(?=\d{3})", "", text))
    kept = frozenset(_ENDING.sub("", it) for it in found if not _FILLER.fullmatch(it))
    return kept or frozenset(text.split())


def overlap(one: str, other: str) -> float:
    """The share of their words that two texts have in common, from 0 to 1."""
    a, b = words(one), words(other)
    return len(a & b) / len(a | b) if a | b else 1.0


def novelty(text: str, earlier: str) -> Novelty:
    """One changed word can be the whole point, so a duplicate only adds or only drops words.

    It is never a number or a negation that it adds or drops.
    """
    share, new, old = overlap(text, earlier), words(text), words(earlier)
    if share < _RELATED:
        return "new"
    if any(word == "not" or word[-1].isdigit() for word in new ^ old):
        return "extension"
    return "duplicate" if new <= old or (old <= new and share >= _SAME) else "extension"


class Seen(Generic[T]):
    """The distinct statements so far, each with the item that made it."""

    def __init__(self) -> None:
        self.items: list[T] = []
        self._texts: list[Sequence[str]] = []

    def repeats(self, text: str) -> bool:
        return any(novelty(text, whole) == "duplicate" for whole, *_ in self._texts)

    def add(self, item: T, text: str, *parts: str) -> tuple[Novelty, T]:
        """Keep `item` unless it is a duplicate, and return whichever of the two is kept.

        It is a duplicate, too, if one of its `parts` says the same as that part of another.
        """
        verdict: Novelty = "new"
        for other, (whole, *others) in zip(self.items, self._texts, strict=True):
            found = novelty(text, whole)
            pairs = zip(parts, others, strict=True)
            if found == "duplicate" or any(words(a) == words(b) for a, b in pairs):
                return "duplicate", other
            verdict = verdict if found == "new" else found
        self._texts.append((text, *parts))
        self.items.append(item)
        return verdict, item
