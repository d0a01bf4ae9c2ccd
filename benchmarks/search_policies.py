"""Compares the shipped search policies at equal runs, on simulated landscapes.

The policies and the greedy judge are the installed plugins, and they read a real `trialog.State`.
Only the agent and the evaluator are simulated. A program is a tuple of choices. The agent is the
same for every policy and landscape, and never sees a score: it alters one choice at random, more
if that program was tried already, or mixes two programs if the brief shows it two.
"""

import argparse
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from random import Random
from statistics import fmean, stdev

import trialog
from trialog.events import Origin

POLICIES = ("climb", "tree", "population")
Program = tuple[int, ...]


@dataclass(frozen=True)
class Landscape:
    start: Program
    options: int  # for each choice
    value: Callable[[Program], float]  # from 0 to 1


def deceptive(random: Random) -> Landscape:
    """The first choice is a design, and the others tune it, differently for each design.

    The better a design scores untuned, the lower its ceiling, so a first measurement misleads.
    """
    wanted = [[random.randrange(4) for _ in range(5)] for _ in range(4)]

    def value(program: Program) -> float:
        design, *knobs = program
        floor, ceiling = 0.45 - 0.15 * design, 0.55 + 0.15 * design
        tuned = fmean(1 - (a - b) % 4 / 3 for a, b in zip(knobs, wanted[design], strict=True))
        return floor + (ceiling - floor) * tuned**3

    return Landscape((0, *(random.randrange(4) for _ in range(5))), 4, value)


def rugged(random: Random) -> Landscape:
    """Kauffman's NK model, with N = 20 and K = 6: many local peaks, and no bias among them."""
    salt = random.random()
    part = cache(lambda place, bits: Random(f"{salt} {place} {bits}").random())
    return Landscape(
        tuple(random.randrange(2) for _ in range(20)),
        2,
        lambda program: fmean(part(i, (program * 2)[i : i + 7]) for i in range(20)),
    )


def traps(random: Random) -> Landscape:
    """Five 4-bit traps: in each, every step towards the best setting loses, until the last."""
    return Landscape(
        tuple(random.randrange(2) for _ in range(20)),
        2,
        lambda program: fmean(
            (3, 2, 1, 0, 4)[sum(program[i : i + 4])] / 4 for i in range(0, 20, 4)
        ),
    )


def smooth(random: Random) -> Landscape:
    """Sixty independent choices whose gains add up: one peak, and no reason to leave the slope."""
    worth = [random.sample(range(4), 4) for _ in range(60)]
    return Landscape(
        tuple(random.randrange(4) for _ in range(60)),
        4,
        lambda program: fmean(row[it] / 3 for row, it in zip(worth, program, strict=True)),
    )


LANDSCAPES = (deceptive, rugged, traps, smooth)


def propose(
    parent: Program, shown: list[Program], tried: set[Program], options: int, random: Random
) -> Program:
    base = tuple(map(random.choice, zip(*shown, strict=True))) if shown else parent
    program, draws = base, 0
    while program in tried:
        changed = list(base)
        for place in random.sample(range(len(base)), min(len(base), 1 + draws // 20)):
            changed[place] = (changed[place] + random.randrange(1, options)) % options
        program, draws = tuple(changed), draws + 1
    return program


def study(
    plugins: trialog.Plugins, policy: str, make: Callable[[Random], Landscape], seed: int, runs: int
) -> trialog.State:
    """A study with one worker, in which every proposal is new and costs one run."""
    config = trialog.Config(direction="higher", policy=policy, judge="greedy", seed=seed)
    search, judge = (
        plugins.build("policy", policy, config),
        plugins.build("judge", "greedy", config),
    )
    landscape, agent = make(Random(f"landscape {seed}")), Random(f"agent {seed}")
    state, programs, tried = trialog.State(config=config), [landscape.start], {landscape.start}
    origin = Origin("baseline")
    for number in range(runs + 1):
        if number:
            choice = search.choose(state, Random(state.seed("search", number)))
            shown = [programs[it] for it in choice.ancestors]
            programs.append(
                propose(programs[choice.parent], shown, tried, landscape.options, agent)
            )
            tried.add(programs[-1])
            origin = Origin(parents=(choice.parent,), rival=state.champion, tag=choice.tag)
        value = landscape.value(programs[number])
        run = trialog.Run(str(number), "verify", "", "", 0, number, number, value=value)
        it = trialog.Experiment(number, origin=origin, value=value, measurements=[run])
        state.experiments[number], state.highest = it, number
        verdict = judge.judge(state, it, state.experiments[origin.rival] if number else None)
        it.status = "baseline" if not number else "keep" if verdict.keep else "discard"
        state.decided.append(number)
        if verdict.keep:
            state.champion = number
            state.keeps += [number] if number else []
    return state


def best_values(make: Callable[[Random], Landscape], seeds: range, runs: int) -> dict[str, list]:
    """For each policy, the champion's value at the end of each seed's study."""
    plugins = trialog.Plugins()
    states = {}
    for policy in POLICIES:
        states[policy] = [study(plugins, policy, make, seed, runs) for seed in seeds]
    return {
        name: [it.experiments[it.champion].value for it in each] for name, each in states.items()
    }


def versus(values: list[float], climb: list[float]) -> str:
    gains = [mine - theirs for mine, theirs in zip(values, climb, strict=True)]
    error = stdev(gains) / len(gains) ** 0.5
    record = f"{sum(it > 0 for it in gains)}-{sum(it < 0 for it in gains)}"
    return f"{fmean(values):.3f} ({fmean(gains):+.3f} ± {error:.3f}; {record})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--quick", action="store_true", help="3 seeds and the larger budget only")
    parser.add_argument("--first-seed", type=int, default=0)
    arguments = parser.parse_args()
    seeds = range(arguments.first_seed, arguments.first_seed + (3 if arguments.quick else 20))
    print(f"Mean best value over {len(seeds)} seeds; higher is better. In brackets: the difference")
    print("from climb ± its standard error, and the seeds won and lost.\n")
    print(f"| Landscape | Runs | {' | '.join(POLICIES)} |\n|---|---|---|---|---|")
    for make in LANDSCAPES:
        for runs in (200,) if arguments.quick else (25, 200):
            climb, *others = best_values(make, seeds, runs).values()
            cells = [f"{fmean(climb):.3f}", *(versus(it, climb) for it in others)]
            print(f"| {make.__name__} | {runs} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
