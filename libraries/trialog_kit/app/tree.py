"""Lays out a study's experiments as a tree."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

_DEEPEST = 12  # levels of indentation


class TreeRow(NamedTuple):
    """One experiment's line in the drawing."""

    number: int
    #: A mark for each level: `|` passes by, `+` forks, `L` forks last, and ` ` is empty.
    rails: str
    #: Whether it is the champion or one of its ancestors, which run down the left.
    trunk: bool
    children: int


def tree_rows(parents: Mapping[int, int | None], champion: int | None) -> Iterator[TreeRow]:
    """The rows in drawing order, given each experiment's first parent."""
    children: defaultdict[int | None, list[int]] = defaultdict(list)
    for number, parent in sorted(parents.items()):
        children[parent if parent in parents else None].append(number)
    trunk = set()
    while champion is not None and champion not in trunk:
        trunk.add(champion)
        champion = parents.get(champion)
    stack = [(number, "", "") for number in reversed(children[None])]
    while stack:
        number, rails, indent = stack.pop()
        below = children[number]
        yield TreeRow(number, rails[-_DEEPEST:], number in trunk, len(below))
        main = [(child, "", "") for child in below if child in trunk]
        stack += main
        for index, child in enumerate(child for child in reversed(below) if child not in trunk):
            fork, rail = ("+", "|") if index or main else ("L", " ")
            stack.append((child, indent + fork, (indent + rail)[-_DEEPEST:]))
