"""The true gain that `apply` lands for what a study costs, and how often a claim is false.

Studies are simulated as in `simulation.py`. Cost is turns plus run time, the proof included.
"""

import argparse
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from simulation import TURN, CurveSimulation, Simulation
from worlds import NOISES, STREAMS, World, effects

FIRST_SEED = 300_000  # the constants were chosen on lower seeds
COSTS = {"1/30 of a turn": 1 / 30, "1 turn": 1.0, "5 turns": 5.0}


def outcome(judge, shape, stream, seed, proposals=100, curves=False, **settings):
    """What one study gained, cost and claimed."""
    kind = CurveSimulation if curves else Simulation
    world = World(shape, seed)
    study = kind(judge, world, effects(stream, seed, proposals), seed=seed, **settings).run()
    state, shown = study.state, study.state.confirmed
    steps = state.lineage(state.best)[1:]
    alone = [it for it in steps if it.proof == "alone"]
    holds = shown and shown.low - 1e-9 <= study.truth(shown.champion) <= shown.high + 1e-9
    return Counter(
        studies=1,
        gain=study.truth(state.best or 0),
        cost=study.cost,
        time=study.now / TURN,
        runs=len(state.runs),
        claims=bool(steps),
        steps=len(steps),
        idle=sum(study.effect(it.number) <= 0 for it in steps),
        alone=len(alone),
        false=sum(study.effect(it.number) <= 0 for it in alone),
        intervals=bool(shown),
        held=bool(holds),
    )


def totals(judge, shape, stream, seeds, each=map, **settings):
    """Sums over one study for each seed."""
    total = Counter()
    for one in each(partial(outcome, judge, shape, stream, **settings), seeds):
        total.update(one)
    return total


def against_greedy(shape, stream, seeds, each=map, unit="cost", **settings):
    """The totals of `race`, and its gain for each unit as a multiple of a serial greedy loop's."""
    race = totals("race", shape, stream, seeds, each, **settings)
    plain = {"run_cost": settings["run_cost"], "finishers": ()}
    greedy = totals("greedy", shape, stream, seeds, each, **plain)
    return race, race["gain"] / race[unit] / (greedy["gain"] / greedy[unit])


def share(part, whole):
    return f"{part / whole:.1%}" if whole else "-"


def gains(seeds, each):
    yield "One run costs", "Gain in mixed / small / late", "Runs", "Idle steps", "False, of alone"
    rows = [(label, {"run_cost": cost}) for label, cost in COSTS.items()]
    rows.append(("5 turns, with curves", {"run_cost": 5.0, "curves": True}))
    for label, settings in rows:
        found = [against_greedy("gauss", it, seeds, each, **settings) for it in STREAMS]
        total = sum((it for it, _ in found), Counter())
        yield (
            *(label, " / ".join(f"{ratio:.2f}" for _, ratio in found)),
            " / ".join(f"{it['runs'] / it['studies']:.0f}" for it, _ in found),
            share(total["idle"], total["steps"]),
            f"{total['false']} of {total['alone']}",
        )


def hourly(seeds, each):
    yield "One run takes", "Gain an hour in mixed / small / late, with the cost measured"
    for label, cost in COSTS.items():
        settings = {"run_cost": cost, "measured": True, "unit": "time"}
        found = [against_greedy("gauss", it, seeds[::4], each, **settings) for it in STREAMS]
        yield label, " / ".join(f"{ratio:.2f}" for _, ratio in found)


def claims(seeds, each):
    yield (
        *("Noise", "Null studies with a claim, 10 proposals", "The same, 100"),
        *("False, of alone", "Intervals that hold", "Gain in mixed, at 1 turn"),
    )
    for shape in NOISES:
        short, long, mixed = Counter(), Counter(), Counter()
        for index, cost in enumerate(COSTS.values()):
            own = partial(totals, "race", shape, each=each, run_cost=cost)
            short.update(own("null", seeds[:: 1 if index else 2], proposals=10))
            long.update(own("null", seeds[:: 4 if index else 10]))
            mixed.update(own("mixed", seeds[::4], proposals=10))
        total = short + long + mixed
        yield (
            *(shape, *(share(it["claims"], it["studies"]) for it in (short, long))),
            *(f"{total['false']} of {total['alone']}", share(total["held"], total["intervals"])),
            f"{against_greedy(shape, 'mixed', seeds[::10], each, run_cost=1.0)[1]:.2f}",
        )


def main():
    tables = {"gains": gains, "hourly": hourly, "claims": claims}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", help=f"of {', '.join(tables)}; by default all")
    parser.add_argument("--seeds", type=int, default=160)
    parser.add_argument("--quick", action="store_true", help="4 seeds")
    options = parser.parse_args()
    seeds = range(FIRST_SEED, FIRST_SEED + (4 if options.quick else options.seeds))
    with ProcessPoolExecutor() as pool:
        for name in options.tables or tables:
            rows = tables[name](seeds, partial(pool.map, chunksize=5))
            header = next(rows)
            print(f"\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
            for row in rows:
                print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
