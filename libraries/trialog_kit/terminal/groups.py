"""The groups in which `trialog --help` lists commands."""

from collections.abc import Callable
from typing import TypeVar

C = TypeVar("C")

_OTHERS = "From other plugins"
#: In the order in which they are listed. Any other title follows them.
_TITLES = (
    "Start here",
    "Steer a study",
    "Look at the record",
    "Workflows",
    "Work beside an agent",
    "Share",
    "Set up and tidy up",
)


def help_group(title: str, order: int = 100) -> Callable[[C], C]:
    """A decorator that lists a command, or a `typer.Typer`, under `title` in `trialog --help`.

    Within a group, commands are sorted by `order` and then by name.
    """

    def mark(command: C) -> C:
        vars(command)["trialog_help_group"] = title, order
        return command

    return mark


def position(command: object) -> tuple[int, str, int]:
    """The rank of a command's group, the group's title, and the command's order in it."""
    title, order = getattr(command, "trialog_help_group", (_OTHERS, 100))
    rank = _TITLES.index(title) if title in _TITLES else len(_TITLES) + (title == _OTHERS)
    return rank, title, order
