"""Scores the packing that pack.py prints.

pack.py runs in another process, so it cannot alter this one or print the score. Its numbers are
read as exact fractions, so there is no tolerance to exploit and no NaN to slip past a comparison.
"""

import re
import subprocess
import sys
from fractions import Fraction
from itertools import combinations

COUNT, SECONDS = 26, 60
DECIMAL = re.compile(r"-?[0-9]{1,40}(\.[0-9]{1,40})?([eE][-+]?[0-9]{1,3})?")


def candidate():
    try:
        done = subprocess.run(
            [sys.executable, "pack.py"], capture_output=True, errors="replace", timeout=SECONDS
        )
    except subprocess.TimeoutExpired:
        sys.exit(f"pack.py took more than {SECONDS} seconds.")
    if done.returncode:
        sys.exit(f"{done.stderr[-2000:]}pack.py failed.")
    return done.stdout


def circles(text):
    rows = [line.split() for line in text.splitlines() if line.strip()]
    if len(rows) != COUNT:
        sys.exit(f"pack.py printed {len(rows)} lines, and must print {COUNT}.")
    for index, row in enumerate(rows, 1):
        if len(row) != 3 or not all(map(DECIMAL.fullmatch, row)):
            sys.exit(f"Line {index} is not three decimal numbers.")
    return [tuple(map(Fraction, row)) for row in rows]


def score(packing):
    for index, (x, y, r) in enumerate(packing, 1):
        if not 0 < r <= min(x, y, 1 - x, 1 - y):
            sys.exit(f"Circle {index} has no positive radius, or leaves the square.")
    for (i, (x, y, r)), (j, (u, v, s)) in combinations(enumerate(packing, 1), 2):
        if (x - u) ** 2 + (y - v) ** 2 < (r + s) ** 2:
            sys.exit(f"Circles {i} and {j} overlap.")
    return sum(r for _, _, r in packing)


if __name__ == "__main__":
    # Rounded down, so that the score never claims more than the packing has.
    whole, part = divmod(int(score(circles(candidate())) * 10**10), 10**10)
    print(f"sum_radii: {whole}.{part:010}")
