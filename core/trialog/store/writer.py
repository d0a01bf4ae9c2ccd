"""One study's events, for writing."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from msgspec.structs import asdict

from ..events import Event, Record
from ..model.errors import TrialogError, UsageError
from ..model.fold import apply
from ..model.state import State
from . import codec, projections
from .log import Log


class StudyWriter:
    """Appends to a study and keeps its folded state current. Many processes may do so at once."""

    def __init__(self, log: Log, id: str) -> None:
        self.log, self.id = log, id
        self.listeners: list[Callable[[Record], None]] = []
        self._state = State(id=id)
        self._head = ""
        self._unsaved: list[Record] | None = None  # None outside a transaction
        self._heard: list[Record] = []
        self._stale = True

    @property
    def state(self) -> State:
        return self.refresh() if self._stale else self._state

    def refresh(self) -> State:
        """Take in what other processes have appended."""
        with self.log._lock:
            state, seen, redactions = self._state, self._state.seq, self._state.redactions
            if self.log._advance(state, 2**62).seq != seen:
                if seen and state.redactions != redactions:  # or a projection would get it back
                    for name, value in asdict(self.log.replay(self.id)).items():
                        setattr(state, name, value)
                self._head = self.log.hash_at(self.id, state.seq)
                self.log.masker.add(state.config.secrets)
                if self.listeners and not self._stale:
                    records = self.log.records(self.id, seen)
                    self._heard += [record for record in records if record.seq <= state.seq]
            self._stale = False
            return state

    @contextmanager
    def transaction(self) -> Iterator[State]:
        """Read the latest state and append to it, with no other writer in between."""
        with self.log._lock:
            if self._unsaved is not None:
                yield self._state
                return
            if self._stale:
                self.refresh()  # a long replay must not hold up other writers
            unsaved = self._unsaved = []
            try:
                with self.log._transaction():
                    yield self.refresh()
                    if unsaved:
                        self._project(unsaved)
            except BaseException:
                if unsaved:  # the fold is ahead of the disk
                    self._state, self._head, self._stale = State(id=self.id), "", True
                raise
            finally:
                self._unsaved = None
            heard, self._heard = self._heard + unsaved, []
            for record in heard:
                for listener in self.listeners:
                    listener(record)

    def append(self, *events: Event) -> None:
        """Store the events durably: all of them or none."""
        with self.transaction() as state:
            assert self._unsaved is not None
            self.require_own()
            for event in events:
                kind, payload = codec.encode(event, self.log.masker)
                seq, now, digest = state.seq + 1, round(time.time(), 6), codec.digest(payload)
                head = codec.link(self._head, self.id, seq, kind, event.version, now, digest)
                # The live state is folded from the stored form, exactly as a replay's is.
                stored = codec.decode(kind, event.version, payload)
                self._unsaved.append(Record(self.id, seq, kind, now, stored, head))
                self.log._db.execute(
                    "INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                    (self.id, seq, kind, event.version, now, payload, digest, head),
                )
                apply(state, seq, now, stored)
                self._head = head

    def require_own(self) -> None:
        """Its owner may go on with a received study, so a write here would split its history."""
        if found := self.log._query("SELECT source FROM received WHERE study = ?", self.id):
            raise UsageError(
                f"The study {self.state.name} came from {found[0][0]}, and is read-only here. "
                f"Make a copy of your own with `trialog fork {self.id[:8]}`."
            )

    def _project(self, new: list[Record]) -> None:
        projected = self.log._query("SELECT seq FROM studies WHERE id = ?", self.id)
        if projected and projected[0][0] >= new[0].seq:
            raise TrialogError(
                "Events are missing from the end of this study's log, and writing would hide "
                "that. Run `trialog audit`."
            )
        projections.write_changes(self.log._db, self._state, self._head, [r.event for r in new])
