"""Makes copies of failed proposals' commits without their bulky leftovers.

A copy keeps the agent's edits, and lacks the checkpoint or the download that lay beside them. It
depends only on the original, so `gc` and `push` make the same one.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath
from tempfile import TemporaryDirectory

from trialog.events import Purpose, Status
from trialog.model.config import Config
from trialog.model.state import Experiment, State
from trialog.project import Project

from . import lfs

TRIMMED = "refs/trialog-trimmed/"  # followed by the original's hash, and pointing at the copy
_UNMEASURED, _MEASURED = 10**6, 10 * 2**20  # the bytes that such a commit may add
_RECENT = 40  # decided experiments among which near misses are looked for
_FAILED = frozenset(
    {Status.REJECTED, Status.CRASH, Status.TIMEOUT, Status.NO_METRIC, Status.PRUNED}
    | {Status.CANCELLED, Status.DUPLICATE, Status.CONFLICT}
)


@dataclass(frozen=True)
class Trimmed:
    """A commit's copy, and the size of each file version that it lacks, by blob."""

    copy: str
    left_out: dict[str, int]


def spare_commits(state: State) -> dict[str, int]:
    """The commits that the study will not build on, each with the bytes that it may add."""
    awaited = {*state.followups, state.champion, *_near_misses(state)}
    awaited.update(it for session in state.open_sessions.values() for it in session.origin.parents)
    needed = {state.base, *(run.commit for run in state.open_runs.values())}
    spare = {}
    for it in state.experiments.values():
        if it.commit and it.number not in awaited and (limit := _limit(state, it)):
            spare[it.commit] = limit
        else:
            needed.add(it.commit)
    return {commit: limit for commit, limit in spare.items() if commit not in needed}


def _near_misses(state: State) -> Iterator[int]:
    """The recent discards that led their rival, which a judge may yet try together."""
    for it in (state.experiments[number] for number in state.decided[-_RECENT:]):
        gain = it.evidence.get("gain")
        if it.status == Status.DISCARD and not it.flags and isinstance(gain, float) and gain > 0:
            yield it.number


def _limit(state: State, it: Experiment) -> int | None:
    if not it.number or it.origin.purpose == Purpose.MANUAL and it.status != Status.REJECTED:
        return None  # the user may run their own experiment again
    if it.status in _FAILED:
        return _UNMEASURED
    # Only the default policy is known to build on nothing but the champion.
    final = it.status == Status.DISCARD and state.config.policy == Config().policy
    return _MEASURED if final else None


def trim_commits(
    project: Project, spare: Mapping[str, int], needed: Iterable[str], env: Mapping[str, str]
) -> dict[str, Trimmed]:
    """Copy each spare commit that adds more than it may, and its spare descendants.

    What the `needed` commits descend from is left alone. `env` says where git writes the copies.
    """
    lines = "".join([*(f"{it}\n" for it in spare), *(f"^{it}\n" for it in needed)])
    walk = "rev-list", "--topo-order", "--reverse", "--parents", "--ignore-missing", "--stdin"
    listing = project.git.raw(*walk, stdin=lines.encode(), env=env).decode() if spare else ""
    history = [it for it in map(str.split, listing.splitlines()) if it[0] in spare and it[1:]]
    suspects = _with_bulk(project, history, env)
    trimmed: dict[str, Trimmed] = {}
    starts: dict[str, str] = {}  # for each trimmed commit, its nearest whole ancestor
    for commit, *parents in history:
        inherits = any(parent in trimmed for parent in parents)
        if not inherits and commit not in suspects:
            continue
        start = starts.get(parents[0], parents[0])
        bulk = _bulk(project, start, commit, spare[commit], env)
        if bulk or inherits:
            copies = {it: trimmed[it].copy for it in parents if it in trimmed}
            copy = _copy(project, commit, bulk, copies, env)
            trimmed[commit] = Trimmed(copy, {it.new: it.growth for it in bulk})
            starts[commit] = start
    return trimmed


@dataclass(frozen=True)
class _File:
    """A changed file. `old` is its earlier mode and blob, which are zeros if it is new."""

    path: str
    old: str
    new: str
    growth: int


def _changes(
    project: Project, pairs: Iterable[tuple[str, str]], env: Mapping[str, str]
) -> dict[str, list[_File]]:
    """For each commit, the files that it adds or edits, compared with the commit beside it."""
    lines = "".join(f"{commit} {start}\n" for commit, start in pairs).encode()
    compare = "diff-tree", "--stdin", "-r", "-z", "--no-renames", "--diff-filter=d"
    fields = iter(os.fsdecode(project.git.raw(*compare, stdin=lines, env=env)).split("\0")[:-1])
    rows, commit = [], ""
    for field in fields:
        if field.startswith(":"):
            mode, _, old, new, _ = field[1:].split()
            rows.append((commit, next(fields), mode, old, new))
        else:
            commit = field
    sizes = _sizes(project, {blob for row in rows for blob in row[3:] if blob.strip("0")}, env)
    changes = defaultdict(list)
    for commit, path, mode, old, new in rows:
        growth = max(0, sizes.get(new, 0) - sizes.get(old, 0))
        changes[commit].append(_File(path, f"{mode} {old}", new, growth))
    return changes


def _sizes(project: Project, blobs: set[str], env: Mapping[str, str]) -> dict[str, int]:
    """An LFS pointer counts with the size of its content."""
    listing = project.git.raw("cat-file", "--batch-check", stdin="\n".join(blobs).encode(), env=env)
    rows = map(str.split, listing.decode().splitlines())
    sizes = {row[0]: int(row[2]) for row in rows if row[1] == "blob"}
    small = [blob for blob, size in sizes.items() if size < lfs.LONGEST_POINTER]
    return sizes | {blob: size for blob, (_, size) in lfs.pointers(project, small, env).items()}


def _with_bulk(project: Project, history: list[list[str]], env: Mapping[str, str]) -> set[str]:
    """The commits that may be too large, found with one call to git for all of them."""
    changes = _changes(project, ((it[0], it[1]) for it in history), env) if history else {}
    return {it for it, files in changes.items() if sum(f.growth for f in files) > _UNMEASURED}


def _bulk(
    project: Project, start: str, commit: str, limit: int, env: Mapping[str, str]
) -> list[_File]:
    """The largest additions, until the rest fits. A new folder counts as one addition."""
    folders = {folder for path in project.files(start) for folder in PurePosixPath(path).parents}
    additions = defaultdict(list)
    for file in _changes(project, [(commit, start)], env)[commit]:
        path = PurePosixPath(file.path)
        new = [folder for folder in path.parents[:-1] if folder not in folders]
        additions[new[-1] if new else path].append(file)
    sizes = {name: sum(it.growth for it in files) for name, files in additions.items()}
    excess, bulk = sum(sizes.values()) - limit, []
    for name in sorted(sizes, key=lambda name: (-sizes[name], name)):
        if excess > 0:
            excess -= sizes[name]
            # Where a few large files are to blame, the code beside them stays.
            large = [it for it in additions[name] if it.growth > limit]
            if large and sizes[name] - sum(it.growth for it in large) <= limit // 10:
                bulk += large
            else:
                bulk += additions[name]
    return bulk


def _copy(
    project: Project,
    commit: str,
    bulk: list[_File],
    parents: Mapping[str, str],
    env: Mapping[str, str],
) -> str:
    git = project.git
    with TemporaryDirectory(prefix="trialog-") as folder:
        indexed = {**env, "GIT_INDEX_FILE": f"{folder}/index"}
        git.raw("read-tree", commit, env=indexed)
        rows = os.fsencode("".join(f"{it.old}\t{it.path}\0" for it in bulk))
        git.raw("update-index", "-z", "--index-info", stdin=rows, env=indexed)
        tree = git.text("write-tree", env=indexed)
    text = git.raw("cat-file", "commit", commit, env=env)
    text = re.sub(rb"\Atree \w+", f"tree {tree}".encode(), text)
    for old, new in parents.items():
        text = text.replace(f"\nparent {old}\n".encode(), f"\nparent {new}\n".encode())
    text += f"\nA copy of {commit}, without its bulky files.\n".encode()
    made = git.raw("hash-object", "-t", "commit", "-w", "--stdin", stdin=text, env=env)
    return made.decode().strip()
