"""All the numbers in a run's output, and the choice of the one that is the metric."""

import shlex
from collections.abc import Iterable, Mapping
from math import isfinite

from . import coverage, names, plain, structured, summaries, timing
from .readings import BARE, Reading, clean
from .request import WALL_TIME, Request

STDOUT, BOTH = "stdout", "output"
_LISTED = 12


class Unreadable(Exception):
    """There is no usable number. The text says why, and what to pass instead."""

    def __init__(self, reason: str, status: str = "no-metric") -> None:
        super().__init__(reason)
        self.status = status


class Readings:
    """All the numbers in one run's output.

    `sources` maps STDOUT, BOTH (stderr included) and file names to text, the preferred first.
    """

    def __init__(self, sources: Mapping[str, str], request: Request) -> None:
        self._request = request
        self._texts = {source: clean(text) for source, text in sources.items()}
        self._all: list[Reading] = []
        self._best: dict[str, Reading] = {}
        for source, text in self._texts.items():
            if source != BOTH or text != self._texts.get(STDOUT):
                self._add(source, _scan(text, request))

    def _add(self, source: str, found: list[Reading]) -> None:
        found.sort(key=_precedence)
        for reading in found:
            reading.source = source
            held = self._best.get(reading.name, reading)
            if (
                held.source == source
                or held.summary
                and not reading.summary
                and reading.form != "spaced"
            ):
                self._best[reading.name] = reading
        self._all += found

    @property
    def distinct(self) -> list[Reading]:
        """The preferred reading of each name."""
        return list(self._best.values())

    def counts(self, reading: Reading) -> dict[str, int]:
        """How often a name was printed: in each source, and in each form there."""
        counts: dict[str, int] = {}
        for it in self._all:
            if it.name == reading.name and (reading.summary or not it.summary):
                for key in (it.source, f"{it.source} as {it.form}"):
                    counts[key] = counts.get(key, 0) + it.count
        return counts

    def same(self, name: str, form: str, source: str) -> Reading | None:
        """The reading that was printed in just this way."""
        if form == "spaced":
            self._add_spaced(name)
        # With nothing on stderr, the two streams together are stdout.
        if source == BOTH and self._texts.get(BOTH) == self._texts.get(STDOUT):
            source = STDOUT
        wanted = name, form, source
        return next((it for it in self._all if (it.name, it.form, it.source) == wanted), None)

    def choose(self, name: str) -> Reading:
        """The reading that a name or a label means, or the obvious one if the name is empty."""
        if self._request.pattern and name == self._request.name:
            found = [it for it in self.distinct if it.form == "regex" and it.name == name]
            if not found:
                raise Unreadable(f"The metric's regex matches nothing.{self.choices()}")
        else:
            found = self._named(name) if name else self._default()
        if len(found) > 1:
            what = f"{name!r} fits several numbers" if name else "The output has several numbers"
            raise Unreadable(f"{what}.{self.choices(found)}")
        if not found:
            what = f"nothing named {name!r}" if name and self._best else "no number to read"
            raise Unreadable(f"The output has {what}.{self.choices()}")
        return found[0]

    def _named(self, name: str) -> list[Reading]:
        readings = [it for it in self.distinct if not it.text or it.name == name]
        own, number = [it for it in readings if not it.summary], self._best.get(BARE)
        if number and number.headline:  # as after `ruff check && python error_rate.py`
            readings = [it for it in readings if not it.summary or it.name == name]
        for among in (own, readings):
            if found := names.find(name, among, loose=False):
                return found
        self._add_spaced(name)
        if name in self._best:
            return [self._best[name]]
        if found := names.find(name, [it for it in own or readings if it.name != BARE]):
            return found
        # The name is a label for a bare number, unless it may be a slip for a name beside it.
        beside = number and any(it.source == number.source for it in own if it is not number)
        return [number] if number and (not beside or number.headline and " " in name) else []

    def _add_spaced(self, name: str) -> None:
        if not any(it.form == "spaced" and it.name == name for it in self._all):
            for source, text in self._texts.items():
                self._add(source, list(plain.spaced(text, name)))

    def _default(self) -> list[Reading]:
        usable = [it for it in self.distinct if not it.text and not names.is_error_bar(it.name)]
        # In `pytest && python bench.py`, the tests are only a step on the way to the number.
        ends = {it.source: it.position for it in usable if it.summary}
        own = [it for it in usable if not it.summary]
        if any(it.position > ends.get(it.source, -1) for it in own):
            usable = own
        first = [it for it in usable if it.source == usable[0].source]
        printed = [it for it in usable if it.source in (STDOUT, BOTH, usable[0].source)]
        return (
            [it for it in printed if it.form == "METRIC"]
            or [it for it in printed if it.headline and (it.tool or it.source == first[0].source)]
            or first
        )

    def choices(self, among: Iterable[Reading] | None = None) -> str:
        """Sentences that list the candidates and show how to pick one."""
        found = [it for it in among or self.distinct if isfinite(it.value)]
        if not found:
            return (
                " Print a line such as `score: 0.93`, or pass --metric 're:PATTERN', "
                f"--metric file:PATH or --metric {WALL_TIME}."
            )
        found.sort(key=lambda it: not it.headline)
        listed = ", ".join(f"{it.name} = {it.value:.6g}" for it in found[:_LISTED])
        more = f" and {len(found) - _LISTED} more" if len(found) > _LISTED else ""
        prefix = f"file:{self._request.file}:" if self._request.file else ""
        return f" Found: {listed}{more}. Name one with --metric {shlex.quote(prefix + 'NAME')}."


def usable(reading: Reading) -> Reading:
    """The same reading, if its value can be trusted."""
    if reading.doubt and reading.tool:
        raise Unreadable(f"The {reading.name} {reading.doubt}: {reading.line.strip()[:200]}")
    if reading.doubt:
        raise Unreadable(
            f"The {reading.name} {reading.doubt}. Print the metric under a name of its own, keep "
            "one line with `| tail -1`, or pass --metric 're:PATTERN'."
        )
    if not isfinite(reading.value):
        raise Unreadable(
            f"The last {reading.name} is not a finite number written like 1234.5 or 1,234.5: "
            f"{reading.line.strip()[:200]}"
        )
    return reading


def _precedence(it: Reading) -> tuple[int, ...]:
    """Of two readings with one name, the greater wins."""
    return it.form == "regex", it.form == "METRIC", not it.summary, it.tool, it.position


def _scan(text: str, request: Request) -> list[Reading]:
    found, rest = structured.split_json(text)
    found += [*coverage.from_text(rest), *timing.from_text(rest), *summaries.from_text(rest)]
    reported = {it.line.strip() for it in found if it.tool}
    printed = [*plain.named(rest), *plain.bare(rest), *structured.table(rest)]
    found += [it for it in printed if it.line.strip() not in reported]
    if request.pattern:
        found += plain.matched(text, request.pattern, request.name)
    samples: dict[tuple[str, str], list[Reading]] = {}
    for reading in found:
        samples.setdefault((reading.name, reading.form), []).append(reading)
    for *earlier, last in samples.values():
        if earlier:
            last.count += len(earlier)
            if last.unit != "%":  # samples of one benchmark; a later coverage report replaces one
                alike = [it.value for it in (*earlier, last) if it.unit == last.unit]
                last.value = float(f"{sum(alike) / len(alike):.15g}")
    return [group[-1] for group in samples.values()]
