"""Real studies of a real duration on a busy machine: a 5% speed-up among comment-only edits.

Exits 1 unless most studies apply the speed-up and none claims a comment as a gain.
"""

import argparse
import os
import shlex
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from statistics import fmean, stdev
from tempfile import TemporaryDirectory

import trialog
from trialog.kit import apply_keeps
from trialog.testing import Repository

PROGRAM = """\
PASSES = 20
def work(size):
    for _ in range(PASSES):
        total = sum(n * n % 7 for n in range(size))
    return total
"""
TIMER = """\
import sys, timeit
sys.path.insert(0, ".")
from program import work
repeats = int(sys.argv[1])
best = min(timeit.repeat(lambda: work(120_000 // repeats), number=1, repeat=repeats))
print(f"time: {1000 * best:.4f} ms")
"""
AGENT = """\
echo >> {count}; turn=$(wc -l < {count})
if [ $turn = {fast} ]; then
    text=$(sed 's/PASSES = 20/PASSES = 19/' program.py) && echo "$text" > program.py && echo faster
else echo "# note $turn" > note$((turn)).py && echo comment; fi
"""
# Works and rests in turn, for up to a second each.
LOAD = """\
import random, time
while True:
    end = time.time() + random.random()
    while time.time() < end:
        pass
    time.sleep(random.random())
"""


@contextmanager
def busy(processes):
    load = [subprocess.Popen([sys.executable, "-c", LOAD]) for _ in range(processes)]
    try:
        yield
    finally:
        for process in load:
            process.kill()
            process.wait()


def study(folder, edits, seed, repeats):
    """One row of the table, whether the speed-up was applied, and the comments claimed."""
    repo = Repository(folder / "repository", {"program.py": PROGRAM, "timer.py": TIMER})
    config = trialog.Config(
        scope=("program.py", "note*.py"),
        verify=f"{shlex.quote(sys.executable)} -BIS timer.py {repeats}",
        metric="time",
        direction="lower",
        agent_cmd=AGENT.format(count=shlex.quote(str(folder / "turns")), fast=edits // 2),
        iterations=edits + 1,
        seed=seed,
        settings={"race": {"run_cost": 0.02}},  # this agent is instant, where a real one is slow
    )
    state = trialog.run(config, repo.path)
    if not state.stopped.finished:
        sys.exit(f"The study stopped early: {state.stopped.text}")
    apply_keeps(trialog.Project(repo.path), state)
    applied = "PASSES = 19" in (repo.path / "program.py").read_text()
    steps = state.lineage(state.best)[1:]
    claimed = sum(it.proof == "alone" and "faster" not in it.description for it in steps)
    values = [run.value for run in state.runs.values() if run.subject == 0 and run.value]
    proof = next((it.proof for it in steps if "faster" in it.description), None)
    row = [f"{stdev(values) / fmean(values):.0%}", f"yes, proved {proof}" if applied else "no"]
    row += [str(claimed), str(len(list(repo.path.glob("note*.py")))), str(len(state.runs))]
    return row, applied, claimed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="one short study, and no pass mark")
    parser.add_argument("--studies", type=int, default=3)
    parser.add_argument("--load", type=int, default=os.cpu_count(), help="competing processes")
    parser.add_argument("--best-of", type=int, default=40, help="timings in a run, as in timeit")
    options = parser.parse_args()
    print("| Noise of a run | Speed-up applied | Comments claimed | Comments applied | Runs |")
    print("|---|---|---|---|---|")
    results = []
    for seed in range(1 if options.quick else options.studies):
        with TemporaryDirectory() as folder, busy(options.load):
            os.environ["TRIALOG_CACHE_DIR"] = f"{folder}/cache"
            row, *result = study(Path(folder), 4 if options.quick else 12, seed, options.best_of)
        results.append(result)
        print(f"| {' | '.join(row)} |", flush=True)
    applied, claimed = map(sum, zip(*results, strict=True))
    sys.exit(not options.quick and (2 * applied <= len(results) or claimed > 0))


if __name__ == "__main__":
    main()
