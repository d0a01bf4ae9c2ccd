"""Plugins' own state, folded from a study's events and kept current."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar

from ..events import Record, StudyRedacted

T = TypeVar("T")


class Reducer(Protocol[T]):
    """Folds a study's events into a plugin's own state. Read it with `Study.view` or `Log.view`.

    Both methods must be pure. The class is made with no arguments.
    """

    def initial(self) -> T:
        """The state before the first event."""

    def apply(self, view: T, record: Record) -> T:
        """The state after one more event. It may change `view` in place, and return it."""


@dataclass
class View(Generic[T]):
    """One reducer's state for one study, and the last record that it has seen."""

    reducer: Reducer[T]
    value: T
    last: Record | None = None


class Views:
    """The views of one log. Reading one costs only the events since it was last read."""

    def __init__(self, records: Callable[[str, int], Iterator[Record]]) -> None:
        self._records = records
        self._views: dict[tuple[object, str], View[Any]] = {}

    def read(self, reducer: Callable[[], Reducer[T]], study: str) -> T:
        # Taken out while it changes, so that a reducer that raises leaves no half-made view.
        view: View[T] | None = self._views.pop((reducer, study), None)
        if view is None or not self._advance(view, study):
            made = reducer()
            view = View(made, made.initial())
            for record in self._records(study, 0):
                view.value, view.last = made.apply(view.value, record), record
        self._views[reducer, study] = view
        return view.value

    def _advance(self, view: View[T], study: str) -> bool:
        """False if what the view has seen was since rolled back or redacted."""
        records = self._records(study, view.last.seq - 1 if view.last else 0)
        if view.last and getattr(next(records, None), "hash", "") != view.last.hash:
            return False
        for record in records:
            if isinstance(record.event, StudyRedacted):
                return False
            view.value, view.last = view.reducer.apply(view.value, record), record
        return True
