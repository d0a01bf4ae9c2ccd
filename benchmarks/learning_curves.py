"""Replays real learning curves through the verifier and the early stop `curve`.

python benchmarks/learning_curves.py [--quick] [--seed N]

A study meets the trained settings in a shuffled order, with one run each. The best finished run is
the champion. The rule's constants were chosen on the seeds 101 and 102.
"""

import argparse
import re
from collections import Counter
from itertools import accumulate
from random import Random
from types import SimpleNamespace

import trialog
from small_model import train, tuned, varied
from trialog.events import Origin

NEAR = 0.02  # of validation loss: about twice the deviation between seeds
PLUGINS = trialog.Plugins()


def with_total(text):
    """The same log from a script that prints `step 120/2000`."""
    steps = re.findall(r"step (\d+)", text)[-1]
    return re.sub(r"step \d+", rf"\g<0>/{steps}", text)


class Replay:
    """Studies over one set of results, each printed in one style."""

    def __init__(self, results, style=str):
        self.results, self.texts = results, [style(it.text) for it in results]
        config = trialog.Config(direction="lower")
        verifier, state = PLUGINS.build("verifier", "curve", config), trialog.State(config=config)
        run = trialog.Run("", "verify", "", "", 0)
        self.details = [
            verifier.read(state, run, SimpleNamespace(text=it)).details for it in self.texts
        ]

    def study(self, proposals, seed):
        """Counts of seconds, winners and near misses: in all, and saved or ended."""
        config = trialog.Config(direction="lower", seed=seed)
        rule, state = PLUGINS.build("early-stop", "curve", config), trialog.State(config=config)
        counts, best = Counter(), float("inf")
        for n, pick in enumerate(Random(seed).sample(range(len(self.results)), proposals + 1)):
            result, run = self.results[pick], trialog.Run(f"r{n}", "verify", "", "", n, n, n)
            origin = Origin(parents=(state.champion or 0,), rival=state.champion)
            state.experiments[n] = trialog.Experiment(n, origin=origin)
            left = self._left(rule, state, run, self.texts[pick])
            if n:
                won, near = result.value < best, best <= result.value < best + NEAR
                counts.update(seconds=result.seconds, winners=won, near=near)
                if left:
                    counts.update(saved=left * result.seconds, winners_ended=won, near_ended=near)
                    continue
            run.value, run.details = result.value, dict(self.details[pick])
            state.measurements.append(run)
            state.experiments[n].measurements.append(run)
            if result.value < best:
                state.champion, best = n, result.value
                state.keeps += [n] if n else []
        return counts

    def _left(self, rule, state, run, text):
        """The share of its steps that the run had left when it was ended, or zero."""
        outputs = list(accumulate(text.splitlines(keepends=True)[:-1]))
        for done, output in enumerate(outputs, 1):
            if rule.hopeless(state, run, 0.0, output):
                return 1 - done / len(outputs)
        return 0.0


def report(settings, styles, lengths):
    """Train, then print a row for each style of log and each (proposals, studies) in `lengths`."""
    results = [train(it) for it in settings]
    print(f"{len(results)} settings, trained in {sum(it.seconds for it in results):.0f} s\n")
    print("| Log | Proposals | Run time saved | Winners ended | Near misses ended |")
    print("|---|---|---|---|---|")
    for name, style in styles:
        replay = Replay(results, style)
        for proposals, studies in lengths:
            total = sum((replay.study(proposals, seed) for seed in range(studies)), Counter())
            shares = [
                f"{total[f'{it}_ended'] / max(1, total[it]):.1%} of {total[it]}"
                for it in ("winners", "near")
            ]
            saved = total["saved"] / total["seconds"]
            print(f"| {name} | {proposals} | {saved:.0%} | {' | '.join(shares)} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="30 settings, to see that it works")
    parser.add_argument("--seed", type=int, default=1, help="of the settings")
    arguments = parser.parse_args()
    logs = [("`step 120`", str), ("`step 120/2000`", with_total)]
    if arguments.quick:
        report(varied(30, arguments.seed), logs, [(25, 10)])
    else:
        report(varied(200, arguments.seed), logs, [(10, 100), (25, 100), (100, 50)])
        print("\nWith small changes only: ", end="")
        report(tuned(120, arguments.seed), logs[:1], [(25, 100), (100, 50)])
