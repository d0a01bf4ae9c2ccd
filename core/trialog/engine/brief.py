"""The brief for a turn. It is built from the log, and its size does not grow with the study."""

import re
from collections.abc import Iterable, Iterator

from ..model.state import Experiment, State
from ..model.summary import number
from ..project import Project
from .actions import StartTurn
from .planner import turns

_STALE = 8  # experiments without a gain before the brief asks for another kind of idea

_TASK = """\
Make ONE focused change to the files in your working directory, then stop.

Trialog commits your change, measures it in a separate checkout, and keeps or discards it. Do not \
commit, revert or run the full measurement yourself; a quick check that the code runs is welcome. \
A change outside the scope is rejected unmeasured. A gain must come from better code, not from \
changing what is measured or fitting the visible cases.

End your reply with these two lines:
Hypothesis: why this should improve the metric
Change: what you changed, in one line"""

_PLAN = """\
Read the code, but change nothing. Name {count} directions that this study should explore. Each \
should attack the goal in a different way and leave room for several experiments. Give each on a \
line of its own, as:
Direction: the idea, in one sentence"""


def build(project: Project, state: State, step: StartTurn) -> str:
    """Every section has a limit in bytes. With their titles they add up to less than 16,000."""
    parent = state.experiments[step.origin.parents[0]]
    recent = [state.experiments[n] for n in state.decided[-15:] if n]
    task = _TASK if step.experiment else _PLAN.format(count=state.config.plan_directions)
    focus = list(_focus(project, state, step, parent))
    sections: list[tuple[str, Iterable[str], int]] = [
        ("Goal", [state.config.goal or "Improve the metric."], 2000),
        ("The study", _facts(state, parent), 2000),
        ("Notes from the user, newest first", (f"- {it}" for it in state.notes[::-1][:50]), 2000),
        ("This turn", focus, 3500),
        (
            "Kept so far, newest first",
            (_line(state.experiments[n]) for n in state.keeps[:-21:-1]),
            1100,
        ),
        ("Recent attempts that were not kept", _failures(recent), 1900),
        ("Related earlier attempts", _related(project, state, step, parent, recent), 800),
        ("Being tried now by other workers", _in_flight(state), 500),
        ("The end of the last error", _last_error(project, recent, step), 1000),
        ("Your task", [task], 900),
    ]
    texts = ((title, _fit(lines, limit)) for title, lines, limit in sections)
    return "\n\n".join(f"## {title}\n{text}" for title, text in texts if text) + "\n"


def _fit(lines: Iterable[str], limit: int) -> str:
    text = "\n".join(lines).encode(errors="replace")
    return (
        text.decode()
        if len(text) <= limit
        else text[: limit - 6].decode(errors="ignore") + " [...]"
    )


def _facts(state: State, parent: Experiment) -> Iterator[str]:
    config, champion = state.config, state.experiments[state.champion or 0]
    metric = config.metric[:100] or "the number that verify prints"
    yield f"Metric: {metric} ({config.direction} is better)"
    yield f"Baseline: {number(state.experiments[0].value)}"
    yield f"Champion: experiment {champion.number}, at {number(champion.value)}"
    yield f"Your files are those of experiment {parent.number}."
    for label, value in (
        ("Scope (the only files that you may change)", ", ".join(config.scope)),
        ("Protected (never change these)", ", ".join(config.protect + config.link)),
        ("Measured by", config.verify),
        ("Must still pass", config.guard),
        ("Bounds", ", ".join(config.bounds)),
    ):
        if value:
            yield _fit([f"{label}: {value}"], 450)


def _focus(project: Project, state: State, step: StartTurn, parent: Experiment) -> Iterator[str]:
    origin, choice = step.origin, step.choice
    if origin.direction:
        yield f"Explore this direction: {origin.direction[:400]}"
    if origin.purpose == "repair":
        yield f"Your files hold this attempt, which crashed:\n{_line(parent)}"
        yield "Repair it and keep its idea. If the idea cannot work, change nothing."
        yield _output(project, parent, 2400)
    elif origin.purpose == "resolve" and origin.follows is not None:
        yield "This change was a gain, but it conflicts with the new champion. Make it again here."
        yield _diff(project, state, state.experiments[origin.follows], 2900)
    elif state.since_gain >= _STALE:
        yield (
            f"The last {state.since_gain} experiments brought no gain. Do not vary them further: "
            "try a different kind of idea, such as another algorithm or part of the code."
        )
    if choice:
        yield choice.note[:500]
        for ancestor in choice.ancestors:
            it, limit = state.experiments[ancestor], 2400 // len(choice.ancestors)
            if it is parent:
                yield _diff(project, state, it, limit)
            else:  # its own patch would show only the last step of its line
                patch = project.diff(parent.commit or "", it.commit or "")
                yield _fit([_line(it), "From your files to its files:", patch], limit)


def _diff(project: Project, state: State, it: Experiment, limit: int) -> str:
    before = state.experiments[it.parents[0]] if it.parents else it
    patch = project.diff(before.commit or "", it.commit or "")
    return _fit([_line(it), patch], limit)


def _line(it: Experiment) -> str:
    value = "" if it.value is None else f" {number(it.value)}"
    why = "" if it.status == "keep" else f" ({it.reason[:140]})"
    return f"- #{it.number} {it.status}{value}: {it.description[:140]}{why}"


def _failures(recent: list[Experiment]) -> Iterator[str]:
    for it in reversed(recent):
        if it.status != "keep" and "merged" not in it.flags:
            yield _line(it)


def _related(
    project: Project, state: State, step: StartTurn, parent: Experiment, recent: list[Experiment]
) -> Iterator[str]:
    words = [step.origin.direction, *state.notes[-1:], state.config.goal[:200]]
    words += [parent.description] * bool(parent.number) + list(state.config.scope[:3])
    shown = {it.number for it in recent} | set(state.keeps[-20:])
    for hit in project.log.search(" ".join(words), limit=30, window=60):
        if hit["id"] != state.id or hit["number"] not in shown:
            where = "" if hit["id"] == state.id else f"study {hit['study']}, "
            if where and project.log.status(hit["id"])["mode"] == "import":
                where = f"imported {where}"
            yield f"- {where}#{hit['number']} {hit['status']}: {hit['description'][:140]}"


def _in_flight(state: State) -> Iterator[str]:
    for it in state.open_experiments.values():
        yield f"- #{it.number}: {it.description[:140]}"
    for session in turns(state):
        if session.origin.direction:
            yield f"- #{session.experiment}: something toward: {session.origin.direction[:100]}"


def _last_error(project: Project, recent: list[Experiment], step: StartTurn) -> Iterator[str]:
    for it in recent[:-4:-1]:
        failed = it.status in ("crash", "timeout", "no-metric", "rejected")
        if failed and step.origin.purpose != "repair" and (output := _output(project, it, 900)):
            yield f"From experiment {it.number}:\n{output}"
            return


def _output(project: Project, it: Experiment, limit: int) -> str:
    last = it.runs[-1] if it.runs else None
    if last is None or last.hidden:
        return ""
    text = re.sub(r"\x1b\[[0-9;?]*[A-Za-z]|\0", "", project.log.blobs.text(last.output, limit))
    return text.encode()[-limit:].decode(errors="ignore").strip()
