"""Picks the next point. The same trials and seed always give the same answer."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from math import inf, prod
from random import Random

import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

from .spans import Choices, Number, Range, Span

Point = Mapping[str, Number]

_BEST, _LATEST = 30, 170  # the trials that Optuna sees, so that a turn's time has a limit
_AT_RANDOM = 4
_ASKS = 8


@dataclass(frozen=True)
class Trial:
    """A point that has been tried, and its result."""

    point: Point
    loss: float = inf  # also of a failed or unfinished one, which steers the search away from it


def propose(
    space: Mapping[str, Span],
    start: Point,
    trials: Sequence[Trial],
    tried: Sequence[Point],
    seed: int,
) -> Point | None:
    """A point that is not in `tried`, near `start` if possible. None when there is none left."""
    random = Random(seed)
    seen = {tuple(map(point.get, space)) for point in (start, *tried)}
    # A value that starts outside its range moves in at once.
    outside = [key for key, span in space.items() if start[key] not in span]
    candidates = chain(
        _from_optuna(space, outside, trials, random), _at_random(space, outside, random)
    )
    for change in candidates:
        point = {**start, **change}
        if tuple(map(point.get, space)) not in seen:
            return point
    return None


def size(space: Mapping[str, Span]) -> int | None:
    grids = [span.grid() for span in space.values()]
    return prod(len(grid) for grid in grids if grid) if all(grids) else None


def _from_optuna(
    space: Mapping[str, Span], outside: list[str], trials: Sequence[Trial], random: Random
) -> Iterator[Point]:
    """Optuna's values for a few constants: when all move, one bad value hides the rest."""
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    shown = [*sorted(trials[:-_LATEST], key=lambda it: it.loss)[:_BEST], *trials[-_LATEST:]]
    for _ in range(_ASKS):
        count = min(len(space), random.choice((1, 1, 2, 2, 3)))
        keys = list(dict.fromkeys([*random.sample(list(space), count), *outside]))
        wanted = {key: _distribution(space[key]) for key in keys}
        sampler = optuna.samplers.TPESampler(
            n_startup_trials=_AT_RANDOM, seed=random.getrandbits(32)
        )
        study = optuna.create_study(sampler=sampler, study_name="tune")
        for trial in shown:
            if all(key in trial.point and trial.point[key] in space[key] for key in keys):
                params = {key: trial.point[key] for key in keys}
                study.add_trial(
                    optuna.trial.create_trial(params=params, distributions=wanted, value=trial.loss)
                )
        asked = study.ask(wanted).params
        yield {
            key: span.snap(asked[key]) if isinstance(span := space[key], Range) else asked[key]
            for key in keys
        }


def _distribution(span: Span) -> BaseDistribution:
    if isinstance(span, Choices):
        return CategoricalDistribution(span.values)
    if isinstance(span.low, int):
        return IntDistribution(span.low, int(span.high), span.log)
    return FloatDistribution(span.low, span.high, span.log)


def _at_random(space: Mapping[str, Span], outside: list[str], random: Random) -> Iterator[Point]:
    """For when Optuna only repeats itself: neighbours of `start`, and then every point in turn."""
    grids = {key: span.grid() for key, span in space.items()}

    def draw(key: str) -> Number:
        if isinstance(span := space[key], Range) and grids[key] is None:
            return random.uniform(span.low, span.high)
        return random.choice(grids[key] or ())

    for _ in range(200):
        yield {key: draw(key) for key in (random.choice(list(space)), *outside)}
    if (total := size(space)) is None:
        yield {key: draw(key) for key in space}
        return
    first = random.randrange(total)
    for index in range(first, first + total):
        point = {}
        for key, grid in grids.items():
            assert grid
            index, place = divmod(index, len(grid))
            point[key] = grid[place]
        yield point
