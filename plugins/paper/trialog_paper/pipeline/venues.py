"""What each venue's reviewers weigh, and on which scale."""

import tomllib
from pathlib import Path
from typing import Annotated

import msgspec

from trialog import UsageError
from trialog.kit import suggest

from .work import Work

_STORED = Path(__file__).parents[1] / "venues.toml"


class Venue(msgspec.Struct, forbid_unknown_fields=True):
    """Overall scores run from 1 to `scale`, and those of the `criteria` from 1 to 4."""

    names: list[str]
    scale: Annotated[int, msgspec.Meta(ge=2, le=100)]
    accept: float
    criteria: Annotated[dict[str, str], msgspec.Meta(min_length=1)]
    guidance: str = ""


def find(name: str, root: Path) -> Venue:
    """From `.trialog/venues.toml`, or else the stored ones. `NeurIPS 2026` is `neurips`."""
    known: dict[str, Venue] = {}
    for file in filter(Path.exists, [_STORED, root / ".trialog" / "venues.toml"]):
        try:
            venues = msgspec.convert(tomllib.loads(file.read_text("utf-8-sig")), _File).venue
        except (ValueError, msgspec.ValidationError) as error:
            raise UsageError(f"{file} cannot be used: {error}. Fix or remove it.") from None
        known |= {_key(alias): it for it in venues for alias in it.names}
    if not (found := known.get(_key(name))):
        advice = suggest(_key(name), known)
        raise UsageError(f"No venue {name!r} is stored. {advice} Add it in .trialog/venues.toml.")
    return found


def recorded(work: Work, name: str = "") -> Venue:
    """As a step. Default: the run's venue."""

    def venue(name: str) -> Venue:
        return find(name, work.steps.project.root)

    return work.steps.do("venue", venue, name or work.settings.venue)


class _File(msgspec.Struct):
    venue: list[Venue]


def _key(name: str) -> str:
    return "".join(filter(str.isalpha, name.lower()))
