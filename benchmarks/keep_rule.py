"""How often each judge keeps a change that does nothing, and what that care costs.

The shipped judges decide, the real planner schedules and the real fold keeps the state. Only the
agent, the evaluator and the clock are simulated. Effects are in deviations of one run.
"""

import argparse
import heapq
from collections import Counter
from math import exp
from random import Random
from statistics import fmean

import msgspec

import trialog
from trialog import Stop
from trialog import events as ev
from trialog.engine.decision import Merge, Store
from trialog.engine.planner import StartTurn, next_step
from trialog.model.fold import apply
from trialog.plugins.selection import Rules
from trialog_builtin.confirm.interval import compare
from trialog_builtin.greedy import Greedy
from trialog_builtin.race.judge import Race

JUDGES = {"greedy": Greedy, "race": Race}
TUNED_ON = ("gauss", "spiky", "drift", "trend")
HELD_OUT = ("rounded", "log-normal", "student", "steps", "seeded")
FIRST_SEED = 200_000  # the judge's constants were chosen on lower seeds


class World:
    """An evaluator: what one run reports for a commit of a given true value."""

    def __init__(self, shape, seed):
        self.shape, self.random, self.level = shape, Random(f"noise {seed}"), 0.0

    def __call__(self, truth, seed):
        random = self.random
        noise = random.gauss(0, 1)
        match self.shape:
            case "exact":
                noise = 0.0
            case "spiky" if random.random() < 0.08:
                noise -= random.expovariate(1 / 6)
            case "drift":
                self.level += random.gauss(0, 0.35)
            case "trend":
                self.level += 0.15
            case "rounded":
                return 2.0 * round((truth + noise * 0.82) / 2)
            case "log-normal":  # skewed toward lucky runs, the harder side
                noise = (exp(0.6 * noise) - 1.197) / 0.788
            case "student":  # three degrees of freedom
                noise /= random.gammavariate(1.5, 2) ** 0.5
            case "steps" if random.random() < 0.04:  # other work starts or ends
                self.level = -5.0 - self.level
            case "seeded":  # the same luck for every commit on one seed
                noise = Random(seed).gauss(0, 1)
        return truth + noise + self.level


def effects(stream, seed, count=100):
    """The true effect of each proposal."""
    random = Random(f"effects {seed}")
    if stream == "null":
        return [0.0] * count
    if stream == "planted":
        return [3.0 * (n % 6 == 5) for n in range(60)]
    if stream == "fifth":
        return [1.0 if n % 5 == 4 else -1.0 for n in range(count)]
    mean = {"mixed": 3, "small": 1}[stream]
    signs = random.choices((1, 0, -1), (2, 3, 5), k=count)
    return [sign * random.expovariate(1 / mean) for sign in signs]


class Simulation:
    """One study on a virtual clock, where a turn and a run each take one unit of time."""

    def __init__(self, judge, world, proposals, simpler=False, details=None, **settings):
        defaults = {"direction": "higher", "canary": False, "harness": "simulated"}
        config = trialog.Config(iterations=len(proposals), **defaults | settings)
        self.rules = Rules(self, JUDGES[judge](trialog.Context(judge, config)), {})
        self.world, self.proposals, self.simpler = world, iter(proposals), simpler
        self.details = details or {}
        self.state, self.now, self.agenda = trialog.State(id="s"), 0.0, []
        self.truth, self.effect = {0: 0.0}, {}
        self.record(
            ev.StudyStarted(config=msgspec.to_builtins(config), base="0"),
            ev.ProposalMade(
                experiment=0,
                commit="0",
                tree="0",
                description="baseline",
                origin=ev.Origin("baseline"),
            ),
        )

    def choose(self, state, random):
        return trialog.Choice(state.champion)

    def place(self, request):
        return ""

    def record(self, *events):
        for event in events:
            apply(self.state, self.state.seq + 1, self.now, event)
            if isinstance(event, ev.RunRequested | ev.SessionStarted):
                heapq.heappush(self.agenda, (self.now + 1, self.state.seq, event))

    def run(self):
        while not isinstance(step := next_step(self.state, self.rules, self.now), Stop):
            match step:
                case Store(events):
                    self.record(*events)
                case StartTurn(number, origin):
                    self.record(
                        ev.SessionStarted(
                            session=f"s{number}",
                            harness="simulated",
                            brief="",
                            model="",
                            experiment=number,
                            origin=origin,
                        )
                    )
                case Merge(winner, reason, value):
                    champion, number = self.state.champion, self.state.next_number
                    self.record(
                        ev.DecisionMade(
                            experiment=winner, status="discard", reason=reason, value=value
                        )
                    )
                    origin = ev.Origin("merge", (champion, winner), champion, True, winner)
                    self.propose(number, origin, self.effect[winner])
                case None:
                    self.now, _, event = heapq.heappop(self.agenda)
                    self.finish(event)
        return self

    def finish(self, event):
        if isinstance(event, ev.SessionStarted):
            self.record(ev.SessionFinished(session=event.session, outcome="ok"))
            self.propose(event.experiment, event.origin, next(self.proposals))
            return
        self.request = event
        value = self.world(self.truth[event.subject], event.seed)
        self.record(
            ev.RunFinished(
                run=event.run, outcome="exited", exit_code=0, duration=1.0, host=self.place(event)
            ),
            ev.VerificationRecorded(
                verifier="metric",
                experiment=event.experiment,
                run=event.run,
                value=value,
                details=self.details,
            ),
        )

    def propose(self, number, origin, effect):
        self.effect[number], self.truth[number] = effect, self.truth[origin.parents[0]] + effect
        name = str(number)
        self.record(
            ev.ProposalMade(
                experiment=number,
                commit=name,
                tree=name,
                description="",
                origin=origin,
                simpler=self.simpler,
            )
        )


def totals(judge, shape, stream, seeds, **settings):
    """Sums over one study for each seed."""
    total = Counter()
    for seed in seeds:
        proposals = effects(stream, seed)
        study = Simulation(judge, World(shape, seed), proposals, seed=seed, **settings).run()
        state = study.state
        total.update(
            studies=1,
            proposals=len(proposals),
            real=sum(effect > 0 for effect in proposals),
            keeps=len(state.keeps),
            false=sum(study.effect[number] <= 0 for number in state.keeps),
            gain=study.truth[state.champion],
            runs=len(state.runs),
            time=study.now,
            flattery=sum(state.experiments[n].value - study.truth[n] for n in state.keeps),
        )
    return total


def table(title, header, rows):
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)


def error_rates(shapes, seeds):
    for shape in shapes:
        floor = None
        for judge in JUDGES:
            mixed = totals(judge, shape, "mixed", seeds)
            null, planted = (totals(judge, shape, it, seeds[:100]) for it in ("null", "planted"))
            floor = floor or mixed["gain"]
            yield (
                *(shape, judge, f"{mixed['false'] / mixed['keeps']:.1%}"),
                f"{mixed['gain'] / mixed['studies']:.1f} ({mixed['gain'] / floor:.2f})",
                f"{mixed['runs'] / mixed['proposals']:.2f}",
                f"{null['keeps'] / null['proposals']:.2%}",
                f"{(planted['keeps'] - planted['false']) / planted['real']:.0%}",
            )


def trade(seeds):
    thorough = {"race": {"resolution": 1.0, "max_runs": 21}}
    for stream in ("mixed", "small"):
        floor = None
        for judge, label, settings in (
            ("greedy", "greedy", {}),
            ("race", "race", {}),
            ("greedy", "greedy, 2 workers", {"workers": 2}),
            ("race", "race, 2 workers", {"workers": 2}),
            ("race", "race, resolution 1, max_runs 21", {"settings": thorough}),
        ):
            it = totals(judge, "gauss", stream, seeds, **settings)
            rates = [it["gain"] / it[unit] for unit in ("proposals", "runs", "time")]
            floor = floor or rates
            yield (
                *(stream, label, f"{it['false'] / it['keeps']:.1%}"),
                f"{it['runs'] / it['proposals']:.2f}",
                *(f"{rate / base:.2f}" for rate, base in zip(rates, floor, strict=True)),
                f"{it['flattery'] / it['keeps']:+.2f}",
            )


def coverage(shape, seeds, pairs=6, truth=2.0):
    """The share of `confirm`'s intervals that hold the true gain."""
    hits = []
    for seed in seeds:
        world, sides = World(shape, seed), ([], [])
        for pair in range(pairs):
            for side in (0, 1) if pair % 2 == 0 else (1, 0):
                sides[side].append(world(truth * side, seed * pairs + pair))
        result = compare(*sides, sign=1, level=0.95)
        hits.append(result.low - 1e-9 <= truth <= result.high + 1e-9)
    return fmean(hits)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="3 seeds in place of 100 or 200")
    count = 3 if parser.parse_args().quick else 200
    seeds = range(FIRST_SEED, FIRST_SEED + count)
    header = ["World", "Judge", "False share of keeps", "True gain (of greedy's)"]
    header += ["Runs a proposal", "Null kept", "Planted kept"]
    table("Noise that the judge was tuned on", header, error_rates(TUNED_ON, seeds))
    table("Noise that it was not tuned on", header, error_rates(HELD_OUT, seeds[:100]))
    header = ["Effects", "Judge", "False share of keeps", "Runs a proposal", "Gain a proposal"]
    header += ["Gain a run", "Gain an hour", "Bias of a keep's value"]
    table("Against a serial greedy loop, on one slot", header, trade(seeds[:100]))
    exact = totals("race", "exact", "fifth", seeds[:1])
    row = str(exact["keeps"]), f"{exact['runs'] / exact['proposals']:.2f}"
    table("A deterministic metric, 100 proposals", ["Keeps", "Runs a proposal"], [row])
    shapes, trials = (*TUNED_ON, *HELD_OUT), range(FIRST_SEED, FIRST_SEED + 25 * count)
    row = [f"{coverage(shape, trials):.1%}" for shape in shapes]
    table("Coverage of confirm's 95% interval", shapes, [row])


if __name__ == "__main__":
    main()
