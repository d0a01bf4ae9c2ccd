"""How often the `pareto` judge keeps an edit that does nothing, and finds one that gains.

python benchmarks/pareto_noise.py [--quick]

The shipped judge decides on simulated runs with two objectives. Effects are in deviations of a run.
"""

import argparse
from random import Random

import trialog
from trialog.events import Origin, RunOutcome

PLUGINS = trialog.Plugins()
SETTINGS = {"pareto": {"objectives": [{"metric": "time", "direction": "lower"}]}}
#: The noise of one run in (error, time), given a generator and the number of runs so far.
WORLDS = {
    "Both exact": lambda random, _: (0, 0),
    "Time is noisy": lambda random, _: (0, random.gauss(0, 1)),
    "Both are noisy": lambda random, _: (random.gauss(0, 1), random.gauss(0, 1)),
    "Time has two levels": lambda random, _: (0, random.choice((-1, 1)) + random.gauss(0, 0.1)),
    "Time has outliers": lambda random, _: (0, random.gauss(0, 8 if random.random() < 0.05 else 1)),
    "The machine speeds up": lambda random, runs: (0, random.gauss(-0.05 * runs, 1)),
}


def study(noise, truths, seed):
    """The state after a baseline at (100, 100), and experiments with these true points."""
    config = trialog.Config(
        metric="error", direction="lower", judge="pareto", policy="pareto", settings=SETTINGS
    )
    judge, random = PLUGINS.build("judge", "pareto", config), Random(seed)
    state, truths = trialog.State(config=config), [(100, 100), *truths]
    for n in range(len(truths)):
        it = state.experiments[n] = trialog.Experiment(n, origin=Origin(parents=(0,) if n else ()))
        while True:
            answer = judge.judge(state, it, state.experiments.get(state.champion))
            if isinstance(answer, trialog.Verdict):
                break
            subject, runs = n if answer.subject is None else answer.subject, len(state.measurements)
            error, time = map(sum, zip(truths[subject], noise(random, runs), strict=True))
            run = trialog.Run(f"r{runs}", "verify", "", "", answer.seed, n, subject)
            run.outcome, run.value, run.metrics = RunOutcome.EXITED, error, {"time": time}
            for held in (it.runs, state.measurements, state.experiments[subject].measurements):
                held.append(run)
        it.status = "baseline" if not n else "keep" if answer.keep else "discard"
        it.value, it.reason, state.highest = it.mean, answer.reason, n
        state.keeps += [n] if n and answer.keep else []
        state.champion = n if answer.keep and answer.promote else state.champion
    return state


def idle(noise, studies, edits=25):
    """The share of idle edits that are kept, and the runs for each."""
    states = [study(noise, [(100, 100)] * edits, seed) for seed in range(studies)]
    runs = sum(len(it.measurements) - len(it.experiments[0].runs) for it in states)
    return sum(len(it.keeps) for it in states) / (studies * edits), runs / (studies * edits)


def found(noise, studies, gain):
    """The share of studies that keep a gain in time, which comes after ten idle edits."""
    truths = [(100, 100)] * 10 + [(100, 100 - gain)]
    return sum(11 in study(noise, truths, seed).keeps for seed in range(studies)) / studies


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="20 studies in place of 200")
    studies = 20 if parser.parse_args().quick else 200
    print("| Noise | Idle edits kept | Runs for each | A gain of 3 found | A gain of 6 found |")
    print("|---|---|---|---|---|")
    for name, noise in WORLDS.items():
        kept, runs = idle(noise, studies)
        gains = " | ".join(f"{found(noise, studies, gain):.0%}" for gain in (3, 6))
        print(f"| {name} | {kept:.1%} | {runs:.1f} | {gains} |", flush=True)
