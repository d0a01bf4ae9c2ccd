"""A real study of a real duration: edits that only change a comment, and one twofold speed-up.

Exits 1 if more than 2% of the comment edits are kept, or the speed-up is not.
"""

import argparse
import os
import shlex
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import trialog
from trialog.testing import Repository

PROGRAM = """\
# edit 0
PASSES = 2
def work():
    for _ in range(PASSES):
        total = sum(n * n % 7 for n in range(150_000))
    return total
"""
TIMER = """\
import sys, time
sys.path.insert(0, ".")
from program import work
start = time.perf_counter()
work()
print(f"time: {1000 * (time.perf_counter() - start):.4f} ms")
"""
AGENT = """\
if [ "$TRIALOG_EXPERIMENT" = {fast} ]; then edit='s/PASSES = 2/PASSES = 1/'
else edit="1s/.*/# edit $TRIALOG_EXPERIMENT/"; fi
text=$(sed "$edit" program.py) && echo "$text" > program.py && echo "$edit"
"""


def study(folder, judge, edits):
    """How many comment edits were kept, whether the speed-up was, and the state."""
    repo = Repository(folder / judge, {"program.py": PROGRAM, "timer.py": TIMER})
    fast = edits // 2
    config = trialog.Config(
        scope=("program.py",),
        verify=f"{shlex.quote(sys.executable)} -BIS timer.py",
        metric="time",
        direction="lower",
        agent_cmd=AGENT.format(fast=fast),
        iterations=edits + 1,
        judge=judge,
        finishers=(),
    )
    state = trialog.run(config, repo.path)
    if state.iterations != edits + 1:
        sys.exit(f"The study stopped early: {state.stopped.text}")
    return sum(number != fast for number in state.keeps), fast in state.keeps, state


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="20 edits, and no pass mark")
    parser.add_argument("--judge", default="race")
    options = parser.parse_args()
    edits = 20 if options.quick else 300
    with TemporaryDirectory() as folder:
        os.environ["TRIALOG_CACHE_DIR"] = f"{folder}/cache"
        false, found, state = study(Path(folder), options.judge, edits)
    last = state.experiments[edits + 1]
    noise = f"{last.evidence['noise'] / last.value:.1%}" if "noise" in last.evidence else "-"
    print("| Judge | Comment edits kept | Speed-up kept | Runs a proposal | Noise of a run |")
    print("|---|---|---|---|---|")
    runs = len(state.runs) / state.iterations
    row = options.judge, f"{false} of {edits}", "yes" if found else "no", f"{runs:.2f}", noise
    print(f"| {' | '.join(row)} |")
    sys.exit(not options.quick and (false > 6 or not found))


if __name__ == "__main__":
    main()
