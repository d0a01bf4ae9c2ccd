"""Times the difflib.py beside this file, and checks its results against Python's own copy."""

import difflib
import os
import runpy
import sys
import sysconfig
import time
from random import Random


def inputs(random):
    """New for each seed, so that remembering answers does not pay."""
    words = ["".join(random.choices("etaoinshrdlu", k=random.randint(3, 9))) for _ in range(1500)]
    edits = []
    for _ in range(20):
        old = [" ".join(random.sample(words, 8)) + "\n" for _ in range(60)]
        new = [it.replace("e", "a", 2) if i % 10 < 4 else it for i, it in enumerate(old)]
        edits.append((old, new))
    return words, edits


def work(library, words, edits):
    return (
        [library["get_close_matches"](word[1:] + "s", words) for word in words[:20]],
        [list(library["unified_diff"](old, new)) for old, new in edits],
        [list(library["ndiff"](old, new)) for old, new in edits],
    )


if __name__ == "__main__":
    seed = int(os.environ.get("TRIALOG_SEED", 0))
    data = inputs(Random(seed))
    start = time.perf_counter()
    results = work(vars(difflib), *data)
    seconds = time.perf_counter() - start
    original = runpy.run_path(os.path.join(sysconfig.get_path("stdlib"), "difflib.py"))
    if results != work(original, *inputs(Random(seed))):
        sys.exit("The results differ from those of the original difflib.")
    print(f"time: {seconds:.5f} s")
