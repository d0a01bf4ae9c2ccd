"""Commits a study's keeps onto the user's branch."""

from collections.abc import Iterator
from itertools import pairwise

from trialog.events import Status
from trialog.model.errors import TrialogError
from trialog.model.state import Experiment, State
from trialog.model.summary import number, summarize
from trialog.project import Project

from . import fast_forward, recovery
from .proved import figures, proved_line

_UNFINISHED = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply")


def apply_keeps(
    project: Project, state: State, squash: bool = False, unproved: bool = False
) -> list[str]:
    """Commit the proved keeps onto HEAD and return the subjects. All or nothing.

    With `unproved`, the champion's provisional steps are committed too.
    """
    project.require_user("apply a study")
    state.require_code()
    git = project.git
    project.log.require_whole(git, state.id)
    for waiting in recovery.unmeasured(state):
        raise TrialogError(
            f"The recovered keeps, experiment {waiting}, are not measured yet, so nothing was "
            "changed. Run `trialog audit --recover` to finish that."
        )
    fast_forward.settle_interrupted(project)
    own_git_dir = git.root / git.text("rev-parse", "--git-dir")
    if any((own_git_dir / name).exists() for name in _UNFINISHED):
        raise TrialogError("A merge or rebase is under way. Finish it, then apply again.")
    line = state.lineage() if unproved else proved_line(state)
    done = _applied(project, state)
    start = max((index for index, it in enumerate(line) if it.number in done), default=0)
    line, whole = line[start:], line
    steps = [(line[0], line[-1])] if squash and len(line) > 1 else list(pairwise(line))
    tip = head = git.text("rev-parse", "HEAD")
    for stray in _strays(project, state, whole, done) if steps else ():
        raise TrialogError(
            f"Your branch holds experiment {stray.number} ({stray.description}), which is no part "
            "of the study's result now. The two were never measured together, so nothing was "
            f"changed. Take it out with `git revert {done[stray.number][:12]}`, then apply again."
        )
    sign = git.maybe("config", "--type=bool", "commit.gpgSign") == "true"
    subjects = []
    for old, new in steps:
        tree = git.transplant(tip, old.commit or "", new.commit or "")
        if tree is None:
            raise TrialogError(
                f"Experiment {new.number} ({new.description}) conflicts with your branch, so "
                f"nothing was changed. To resolve it by hand: git merge {line[-1].commit}"
            )
        if tree != git.resolve(f"{tip}^{{tree}}"):
            message = _message(state, old, new, line[1:] if squash else [new])
            tip = git.commit(tree, [tip], message, sign)
            subjects.append(message.partition("\n")[0])
    if tip != head:
        fast_forward.fast_forward(project, head, tip)
    return subjects


def _applied(project: Project, state: State) -> dict[int, str]:
    """The commit on the user's branch for each experiment that was applied, newest first."""
    marker = f"Trialog-Experiment: {state.id}/"
    log = "log", "--no-show-signature", "-z", "--format=%H%n%B", "-F", f"--grep={marker}"
    found: dict[int, str] = {}
    for commit, *lines in (
        it.split("\n") for it in project.git.text(*log, "HEAD", "--").split("\0")
    ):
        for tail in (line.removeprefix(marker) for line in lines if line.startswith(marker)):
            if tail.isdecimal():
                found.setdefault(int(tail), commit)
    return found


def _strays(
    project: Project, state: State, line: list[Experiment], done: dict[int, str]
) -> Iterator[Experiment]:
    """The applied experiments that `line` lacks, and whose change is still on the branch."""
    git, wanted = project.git, [it.number for it in line]
    for index in wanted:  # a merge stands for its sources
        wanted += state.experiments[index].parents[1:]
    for index, commit in done.items():
        if index not in wanted and index in state.experiments and git.resolve(f"{commit}^"):
            undone = git.transplant("HEAD", commit, f"{commit}^")
            if undone not in (None, git.resolve("HEAD^{tree}")):
                yield state.experiments[index]


def _message(state: State, old: Experiment, new: Experiment, keeps: list[Experiment]) -> str:
    if len(keeps) == 1:
        subject, body = new.description, new.hypothesis
    else:
        subject = state.config.goal.partition("\n")[0] or f"Apply the keeps of trialog/{state.name}"
        body = "\n".join(f"- {keep.description}" for keep in keeps)
    metric = summarize(state)["metric"] or "Metric"
    before, after = figures(state, old, new) or (None, None)
    result = f"{metric}: {number(before)} -> {number(after)}" if after is not None else ""
    if flags := sorted({flag for keep in keeps for flag in keep.flags}):
        result = f"{result} ({', '.join(flags)})".lstrip()
    trailer = f"Trialog-Experiment: {state.id}/{new.number}"
    if any(keep.proof or keep.status == Status.PROVISIONAL for keep in keeps):
        several = len(keeps) > 1
        proofs = (f"#{it.number} " * several + (it.proof or "unproved") for it in keeps)
        trailer += f"\nTrialog-Proof: {', '.join(proofs)}"
    return "\n\n".join(filter(None, [subject, body, result, trailer]))
