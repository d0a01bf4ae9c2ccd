"""Takes back from git the experiments of a log that has lost events or whole studies.

Git holds the commits, but no measurement. So the lost champion is measured and proved again where
the study can do that. Elsewhere it is recorded with no value: as a keep as far as it was proved,
and as provisional beyond. All of these carry the flag `recovered`.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from trialog import events as ev
from trialog.model.errors import TrialogError
from trialog.model.state import State
from trialog.model.summary import count
from trialog.project import Project
from trialog.store import chain
from trialog.store.marks import Mark
from trialog.store.projections import RECOVERED
from trialog.store.writer import StudyWriter

from .app import naming
from .app.study import Study

_PREFIX = "experiment: "
_BY_AGENTS = _PREFIX, "edits of turn "  # how the subjects of their commits begin


class Pin(NamedTuple):
    """A commit that a study has pinned."""

    tree: str
    parent: str
    subject: str


def recover(project: Project) -> Iterator[str]:
    """Fix each study that has lost events, and say what was done."""
    project.require_user("recover a study")
    log = project.log
    for id, mark in lost_studies(project).items():
        yield _restart(project, id, mark)
    for id in log.rows.ids():
        if log.source(id):  # a lost study that was pulled back
            log.marks.forget(id)
        elif log.lost_events(id) or log.behind_branch(project.git, id):
            yield _extend(project, id)
        busy = log.source(id) or log.driven(id) or not log.status(id)["pending"]
        for number in () if busy else unmeasured(log.replay(id)):
            yield f"Measuring the recovered keeps again, as experiment {number}."
            study = Study(id, project)
            if study.drive(propose=False).provisional:
                study.prove()
            it = study.state.experiments[number]
            yield f"Experiment {number}: {it.status}. {it.reason}"


def unmeasured(state: State) -> list[int]:
    """The recovered experiments that still wait to be measured."""
    return [number for number, it in state.open_experiments.items() if RECOVERED in it.flags]


def lost_studies(project: Project) -> dict[str, Mark]:
    """By id, the studies that a mark or a branch shows to have run, and the log does not hold."""
    log = project.log
    marks = {id: log.marks.read(id) for id in log.marks.ids()}
    refs = "--format=%(objectname) %(refname)", "refs/trialog/", "refs/heads/trialog/"
    listed = [line.split() for line in project.git.text("for-each-ref", *refs).splitlines()]
    known, owners = set(log.rows.ids()), dict[str, set[str]]()
    for commit, ref in listed:
        if ref.startswith("refs/trialog/"):
            owners.setdefault(commit, set()).add(ref.split("/")[2])
    # Pins alone prove nothing: a fork or a pull makes them before it records the study.
    for commit, ref in listed:
        if ref.startswith("refs/heads/") and not known & (ids := owners.get(commit, set())):
            for id in ids:
                marks.setdefault(id, Mark(name=ref.removeprefix("refs/heads/trialog/")))
    return {id: mark for id, mark in marks.items() if id not in known and mark.name}


def unrecorded(project: Project, id: str) -> dict[str, Pin]:
    """The agents' commits that a study has pinned and no event names, oldest first."""
    pins = _pins(project, id)
    named = {it for row in project.log.rows.dump(id) for it in re.findall(r"\w{40,}", row.payload)}
    return {
        it: pin
        for it, pin in pins.items()
        if it not in named and pin.subject.startswith(_BY_AGENTS)
    }


def _pins(project: Project, id: str) -> dict[str, Pin]:
    fields = "--format=%(objectname)%00%(tree)%00%(parent)%00%(subject)"
    listed = project.git.text("for-each-ref", "--sort=committerdate", fields, f"refs/trialog/{id}/")
    rows = (line.split("\0") for line in listed.split("\n") if line)
    return {
        it: Pin(tree, parents.partition(" ")[0], subject) for it, tree, parents, subject in rows
    }


def _lineage(project: Project, pins: dict[str, Pin], mark: Mark) -> list[str]:
    """The last champion that git knows of and its pinned ancestors, oldest first."""
    branch = f"refs/heads/trialog/{mark.name}"
    history = (project.git.maybe("rev-list", "--first-parent", branch, "--") or "").split()
    commit = mark.champion
    if commit not in pins or commit in history:  # the user's commits may lie on top of the branch
        commit = next((it for it in history if it in pins), None)
    line = []
    while commit in pins:
        line.append(commit)
        commit = pins[commit].parent
    return line[::-1]


def _restart(project: Project, id: str, mark: Mark) -> str:
    """Record a lost study anew. Its settings are gone, so it is a manual one with no metric."""
    log, pins = project.log, _pins(project, id)
    if not pins:
        log.marks.forget(id)
        return f"Git holds no commit of the study {mark.name}, so nothing can be recovered."
    line = _lineage(project, pins, mark) or [next(it for it in pins if pins[it].parent not in pins)]
    writer, base = StudyWriter(log, id, recovering=True), line[0]
    with writer.transaction():
        taken = any(it["study"] == mark.name for it in log.studies())
        name = naming.first_free(project, mark.name) if taken else mark.name
        writer.append(
            ev.StudyStarted(config={"name": name, "scope": ["**"]}, base=base, mode="manual"),
            ev.ProposalMade(
                experiment=0,
                commit=base,
                tree=pins[base].tree,
                description="baseline",
                origin=ev.Origin(ev.Purpose.BASELINE),
                draft=True,
            ),
            ev.StudyStopped(reason="idle", finished=True, text="Recovered from git."),
        )
        return _record(project, writer, line, "all its events and settings", mark.best)


def _extend(project: Project, id: str) -> str:
    log, writer = project.log, StudyWriter(project.log, id, recovering=True)
    with writer.transaction() as state:
        if log.driven(id) or any(chain.breaks(log.dump(id))):
            raise TrialogError(
                f"The study {state.name} is running, or is damaged before its end, so it was left "
                f"as it is. Its keeps are on the branch trialog/{state.name}."
            )
        mark = log.marks.read(id)
        mark = Mark(name=state.name, champion=mark.champion if mark.seq > state.seq else None)
        line = _lineage(project, _pins(project, id), mark)
        said = _record(project, writer, line, f"its events after number {state.seq}")
        log.rows.overwrite(id, [])  # the tables may still mirror the lost events
        return said


def _record(
    project: Project, writer: StudyWriter, line: list[str], lost: str, proved: str | None = None
) -> str:
    """Record the lost keeps in `line` as one experiment, and every other lost commit as its own.

    The keeps after the commit `proved` make a further experiment, which is provisional.
    """
    state, pins = writer.state, _pins(project, writer.id)
    decided = {it.commit for it in state.lineage()} | {state.base}
    start = max((index + 1 for index, it in enumerate(line) if it in decided), default=0)
    keeps, others = line[start:], unrecorded(project, writer.id)
    reason = "Recovered from git. The log lost its results."
    for number in [it for it in state.open_experiments if it and keeps]:  # they would conflict
        writer.append(ev.DecisionMade(experiment=number, status=ev.Status.CANCELLED, reason=reason))
    sure = line.index(proved) + 1 - start if proved in line else len(keeps)
    lines = [(keeps[:sure], ev.Status.KEEP), (keeps[sure:], ev.Status.PROVISIONAL)]
    tips = [commits[-1] for commits, _ in lines if commits]
    singles = [([it], ev.Status.CANCELLED) for it in others if it not in tips]
    for commits, status in (it for it in [*singles, *lines] if it[0]):
        number, commit, is_champion = state.highest + 1, commits[-1], commits[-1] in tips
        best = state.experiments[state.champion or 0]
        subjects = [pins[it].subject.removeprefix(_PREFIX) for it in commits]
        writer.append(
            ev.ProposalMade(
                experiment=number,
                commit=commit,
                tree=pins[commit].tree,
                description="; ".join(subjects)[:300],
                origin=ev.Origin(ev.Purpose.MANUAL, (best.number,), best.number),
                changes=project.git.changes(best.commit or commit, commit),
            ),
            ev.VerificationRecorded(verifier=RECOVERED, experiment=number, flags=(RECOVERED,)),
        )
        if not (is_champion and state.config.direction and not state.workflow):
            writer.append(
                ev.DecisionMade(
                    experiment=number, status=status, reason=reason, promoted=is_champion
                )
            )
    found = f"{count(len({*others, *keeps}), 'commit')}, {len(keeps)} of them kept"
    text = (
        f"The study {state.name} lost {lost}. Git gave back {found}. Budgets do not count "
        "what was lost, and a workflow would repeat its lost steps."
    )
    writer.append(ev.StudyWarned(text=text))
    return text
