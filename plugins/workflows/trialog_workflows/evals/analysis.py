"""Computes a study's trend, plateau, keep rate, cost and noise. It does no I/O."""

from collections import Counter
from math import sqrt
from statistics import NormalDist, fmean
from typing import Literal

from msgspec import Struct

import trialog
from trialog import kit

_PLATEAU, _LONG_PLATEAU = 3, 10
_LISTED = 10
_FEWEST_DISCARDS = 5
_UNUSUAL = 0.25  # a gap less likely than this, at the earlier rate of gains, calls for a change
_FAILED = ("crash", "timeout", "no-metric", "rejected", "no-change", "duplicate", "conflict")
_Z = NormalDist().inv_cdf(0.975)

Trend = Literal["improving", "slowing", "flat", "unknown"]
Advice = Literal["continue", "change-approach", "stop"]


class Move(Struct):
    """An experiment against the best value before it. A positive gain is an improvement."""

    number: int
    description: str
    gain: float
    within_noise: bool | None = None
    proof: str = ""  # how it was proved, or that it is not


class HotFile(Struct):
    path: str
    changed: int
    kept: int


class Noise(Struct):
    """The deviation of one run. From `discards`, it is only an upper estimate."""

    deviation: float
    source: Literal["given", "repeats", "discards"]


class Analysis(Struct):
    """What `evals --json` prints. What the record cannot tell is None."""

    study: str
    metric: str | None
    direction: str | None
    experiments: int
    kept: int  # the provisional steps included
    provisional: int
    keep_rate: float | None
    statuses: dict[str, int]
    guard_failures: int
    baseline: float | None
    best: float | None  # the proved result
    champion: float | None  # what the search builds on
    gain: float | None
    trend: Trend
    plateau: bool
    since_gain: int
    gains: list[Move]
    losses: list[Move]
    noise: Noise | None
    hot_files: list[HotFile]
    cost_usd: float | None
    cost_per_keep: float | None
    unpriced_turns: int
    advice: Advice
    reason: str


def analyse(state: trialog.State, noise: float | None = None) -> Analysis:
    """`noise` is the standard deviation of one run, if the user knows it."""
    tried = [state.experiments[it] for it in dict.fromkeys(state.decided) if it]
    tried = [it for it in tried if it.status not in ("pending", "cancelled")]
    summary = kit.summarize(state)
    baseline, best, champion = summary["baseline"], summary["best"], summary["champion_value"]
    start = state.experiments[0].value if 0 in state.experiments else None
    gains, losses, steps = _moves(state, tried, start)
    level = _noise(state, losses) if noise is None else Noise(noise, "given")
    for move in gains:
        move.within_noise = _within_noise(state.experiments[move.number], move.gain, level)
    judged = bool(state.config.direction and (gains or losses or baseline is not None))
    since = next((at for at, step in enumerate(reversed(steps)) if step), len(steps))
    known = judged and best is not None and baseline is not None
    kept = sum(it.kept for it in tried)
    cost = round(state.cost, 10) if state.priced_turns else None
    advice, reason = _advise(state, tried, gains, steps if judged else [], since, champion)
    read = state.measurements[0].details.get("name") if state.measurements else None
    return Analysis(
        study=state.name,
        metric=state.config.metric or read or None,
        direction=state.config.direction,
        experiments=len(tried),
        kept=kept,
        provisional=len(state.provisional),
        keep_rate=kept / len(tried) if tried else None,
        statuses=dict(Counter(it.status for it in tried).most_common()),
        guard_failures=sum(map(_failed_guard, tried)),
        baseline=baseline,
        best=best,
        champion=champion,
        gain=((best or 0) - (baseline or 0)) * state.config.sign + 0.0 if known else None,
        trend=_trend(steps) if judged else "unknown",
        plateau=judged and since >= _PLATEAU,
        since_gain=since,
        gains=sorted(gains, key=lambda it: -it.gain),
        losses=sorted((it for it in losses if it.gain < 0), key=lambda it: it.gain)[:_LISTED],
        noise=level,
        hot_files=_hot_files(tried),
        cost_usd=cost,
        cost_per_keep=cost / kept if cost is not None and kept else None,
        unpriced_turns=state.unpriced_turns,
        advice=advice,
        reason=reason,
    )


def _moves(
    state: trialog.State, tried: list[trialog.Experiment], best: float | None
) -> tuple[list[Move], list[Move], list[float]]:
    """The keeps, the discards, and how far each experiment moved the best value."""
    gains, losses, steps = list[Move](), list[Move](), list[float]()
    for it in tried:
        step = 0.0
        if it.value is not None and state.config.direction and (it.kept or it.status == "discard"):
            if best is not None:
                # The judge's own figure allows for a machine that drifts between two runs.
                gain = it.evidence.get("gain", (it.value - best) * state.config.sign)
                gain = proved[0] if (proved := kit.proved_gain(it)) else gain
                (gains if it.kept else losses).append(
                    Move(it.number, it.description, gain + 0.0, proof=kit.proof_words(it))
                )
                step = max(0.0, gain) if it.kept else 0.0
            if step or (best is None and it.kept):
                best = it.value
        steps.append(step)
    return gains, losses, steps


def _noise(state: trialog.State, losses: list[Move]) -> Noise | None:
    squares, freedom = 0.0, 0
    for experiment in state.experiments.values():
        if values := [it.value for it in experiment.measurements if it.value is not None]:
            mean = values[0] if len(set(values)) == 1 else fmean(values)
            squares += sum((it - mean) * (it - mean) for it in values)
            freedom += len(values) - 1
    if freedom and (freedom > 1 or not squares):
        return Noise(sqrt(squares / freedom), "repeats")
    gaps = sorted(abs(it.gain) for it in losses if it.gain)
    if len(gaps) < _FEWEST_DISCARDS:
        return None
    # If no discard had any effect, a quarter would lie this close. Real effects only widen it.
    return Noise(gaps[len(gaps) // 4] / NormalDist().inv_cdf(0.625) / sqrt(2), "discards")


def _within_noise(experiment: trialog.Experiment, gain: float, noise: Noise | None) -> bool | None:
    if gain <= 0:
        return True
    if not (noise and noise.source == "given"):
        if proved := kit.proved_gain(experiment):
            return proved[1] <= 0
        if kit.proof_words(experiment) and noise and noise.deviation:
            return None  # only the runs that chose it speak for it
    if noise is None:
        return None
    spread = noise.deviation * sqrt(1 + 1 / max(1, len(experiment.measurements)))
    if gain > _Z * spread:
        return False
    return None if noise.source == "discards" else True


def _trend(steps: list[float]) -> Trend:
    """The latest third of the experiments against the rest."""
    if len(steps) < _PLATEAU:
        return "unknown"
    size = max(_PLATEAU, len(steps) // 3)
    earlier, recent = steps[:-size], steps[-size:]
    if not any(recent):
        return "flat"
    return "slowing" if earlier and fmean(recent) < fmean(earlier) / 2 else "improving"


def _failed_guard(experiment: trialog.Experiment) -> bool:
    logged = str(experiment.params.get("guard", "")).lower().startswith("fail")
    return logged or any(it.exit_code != 0 for it in experiment.results("guard"))


def _hot_files(tried: list[trialog.Experiment]) -> list[HotFile]:
    changed = Counter(change.path for it in tried for change in it.changes)
    kept = Counter(change.path for it in tried if it.kept for change in it.changes)
    return [HotFile(path, times, kept[path]) for path, times in changed.most_common(_LISTED)]


def _advise(
    state: trialog.State,
    tried: list[trialog.Experiment],
    gains: list[Move],
    steps: list[float],
    since: int,
    best: float | None,
) -> tuple[Advice, str]:
    target, recent = state.config.target, tried[-_LONG_PLATEAU:]
    if target is not None and best is not None and (best - target) * state.config.sign >= 0:
        return "stop", "The target is reached."
    failed = Counter(it.status for it in recent if it.status in _FAILED)
    if len(recent) >= _PLATEAU and failed.total() > len(recent) / 2:
        return "change-approach", (
            f"{failed.total()} of the last {len(recent)} experiments were never judged on the "
            f"metric, most often as {failed.most_common(1)[0][0]}."
        )
    if not steps:
        return "continue", "There is no judged result to go by."
    if len(gains) > 1 and all(it.within_noise for it in gains):
        return "change-approach", "No keep stands out from the noise. Steady the measurement."
    if since < _PLATEAU:
        return "continue", "The last gain is recent." if any(steps) else "It is too early to tell."
    gap = f"{since:,} experiments in a row brought no gain"
    # Laplace's rule, so that a short history does not give a rate of 0 or 1.
    rate = (sum(map(bool, steps)) + 1) / (len(steps) - since + 2)
    if (1 - rate) ** since >= _UNUSUAL:
        return "continue", f"{gap}, which is usual at this study's rate of gains."
    return "stop" if since >= _LONG_PLATEAU else "change-approach", f"{gap}."
