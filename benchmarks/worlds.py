"""Made-up proposals and evaluators. Effects are in deviations of one run, and higher is better."""

from itertools import accumulate
from math import exp
from random import Random

STREAMS = ("mixed", "small", "late")
NOISES = (
    *("gauss", "spiky", "drift", "trend", "rounded", "log-normal", "student", "steps", "seeded"),
    *("two-levels", "cold", "load", "flaky-runs", "flaky-guard", "overnight"),
)


def effects(stream, seed, count=100):
    """The true effect of each proposal."""
    random = Random(f"effects {seed}")
    if stream == "null":
        return [0.0] * count
    if stream == "fifth":
        return [1.0 if n % 5 == 4 else -1.0 for n in range(count)]
    if stream == "late":
        gains = random.choices((True, False), (15, 85), k=count)
        return [random.expovariate(1 / 1.3) if it else -random.expovariate(1 / 6) for it in gains]
    mean = {"mixed": 3, "small": 1}[stream]
    signs = random.choices((1, 0, -1), (2, 3, 5), k=count)
    return [sign * random.expovariate(1 / mean) for sign in signs]


class World:
    """An evaluator: what one run reports for a commit of a given true value. None is a crash."""

    def __init__(self, shape, seed):
        self.shape, self.random, self.level = shape, Random(f"noise {seed}"), 0.0
        self.seen, self.runs, self.night = set(), 0, self.random.randrange(3, 12)

    def guard_passes(self):
        return self.shape != "flaky-guard" or self.random.random() >= 0.1

    def __call__(self, truth, run):
        random, first = self.random, run.commit not in self.seen
        noise, self.runs = random.gauss(0, 1), self.runs + 1
        self.seen.add(run.commit)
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
                noise = Random(run.seed).gauss(0, 1)
            case "two-levels":  # fast or slow at random, and little else
                noise = random.choice((-1, 1)) + 0.01 * noise
            case "cold" if first:
                noise -= 5
            case "load" if first and random.random() < 0.2:
                noise -= 20
            case "flaky-runs" if random.random() < 0.1:
                return None
            case "overnight":  # an exact metric, and a dependency that changes
                noise = 3.0 * (self.runs > self.night)
        return truth + noise + self.level


def transient(seed, index, effect):
    """How far a proposal's curve starts from where its effect alone would put it.

    Its early lead is only loosely tied to its final one, and one in ten is a slow starter.
    """
    random = Random(f"curve {seed} {index}")
    slow = -6.0 if random.random() < 0.1 else 0.0
    return random.gauss(0, 1) + 0.5 * effect * random.gauss(0, 1) + slow


def curve(value, start, seed, steps=20):
    """The lines that a run prints on its way to `value`. Its `start` fades as it goes on."""
    random = Random(seed)
    walk = list(accumulate(random.gauss(0, steps**-0.5) for _ in range(steps)))
    for step in range(1, steps + 1):
        left = 1 - step / steps
        ahead = value + start * left**2 + walk[step - 1] - walk[-1] + 0.2 * random.gauss(0, 1)
        yield f"step {50 * step} | train_loss {2 + 2 * left**3 - 0.005 * ahead:.5f}\n"
