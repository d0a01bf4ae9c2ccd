"""What the planner can ask the driver to do."""

from dataclasses import dataclass

from ..events import Event, Origin
from ..model.rules import Choice


@dataclass(frozen=True)
class Store:
    """Append these events. A `RunRequested` among them is an intent that the driver acts on."""

    events: tuple[Event, ...]


@dataclass(frozen=True)
class StartTurn:
    experiment: int | None  # None for a turn that plans directions
    origin: Origin
    harness: str
    model: str
    choice: Choice | None = None


@dataclass(frozen=True)
class Merge:
    """A winner over a former champion must be measured again on the present one."""

    experiment: int
    reason: str
    value: float | None


@dataclass(frozen=True)
class MakeCanary:
    """Commit the scoped files broken, and run that commit."""


@dataclass(frozen=True)
class DoubtGuard:
    """The guard passed on the broken commit: find out whether that should stop the study."""


@dataclass(frozen=True)
class Stop:
    reason: str
    finished: bool
    text: str


Action = Store | StartTurn | Merge | MakeCanary | DoubtGuard | Stop
