"""A study as a git commit. Its parents lead to the study's commits, and its tree holds:

format       1
events/N     the rows, as JSON Lines
commits      the pinned commits, one a line
withheld     if any, commits that were not sent, each perhaps followed by its trimmed copy
blobs/NAME   outputs and steps' results
"""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

import trialog
from trialog.events import Row

from .git import ScratchGit, joined
from .words import size

FORMAT = "1"
MOST_EVENTS, MOST_BLOBS, LARGEST_BLOB = 256 * 10**6, 1000 * 10**6, 95 * 10**6  # bytes
_MOST_FILES, _ROWS_A_FILE, _PARENTS = 200_000, 2000, 50
_ANONYMOUS = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in (("NAME", "Trialog"), ("EMAIL", "trialog@localhost"))
}


@dataclass(frozen=True)
class File:
    """A file in a record: its git object, and its bytes."""

    object: str
    size: int


@dataclass(frozen=True)
class Record:
    """What a record holds. `withheld` maps a commit to its trimmed copy, or to ""."""

    commit: str
    rows: list[Row]
    commits: list[str]
    blobs: dict[str, File]
    withheld: dict[str, str]


def read(git: ScratchGit, study: str, commit: str) -> Record:
    """Read a record, after checking its sizes and shape. The rows are not verified yet."""
    files = _files(git, commit)
    events = [file for name, file in files.items() if name.startswith("events/")]
    blobs = {name[6:]: file for name, file in files.items() if name.startswith("blobs/")}
    marked = "format" in files and files["format"].size <= 100
    if marked and git.text("cat-file", "blob", files["format"].object) != FORMAT:
        raise trialog.TrialogError("The remote holds it in a newer format. Upgrade Trialog.")
    if not marked or "commits" not in files:
        raise trialog.TrialogError("It is not a study's record.")
    lists = [files[name] for name in ("commits", "withheld") if name in files]
    for what, amount, limit in (
        ("events take", sum(it.size for it in [*events, *lists]), MOST_EVENTS),
        ("outputs take", sum(it.size for it in blobs.values()), MOST_BLOBS),
        ("largest output takes", max((it.size for it in blobs.values()), default=0), LARGEST_BLOB),
    ):
        if amount > limit:
            raise trialog.TrialogError(f"Its {what} {size(amount)}; the limit is {size(limit)}.")
    pins, *held = map(os.fsdecode, git.read(it.object for it in lists))
    commits = pins.split()
    withheld = dict(line.partition(" ")[::2] for line in "".join(held).splitlines())
    named = [*commits, *withheld, *filter(None, withheld.values())]
    if not all(re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", it) for it in named):
        raise trialog.TrialogError("Its list of commits is malformed.")
    decoder = msgspec.json.Decoder(Row)
    try:
        parts = git.read(it.object for it in events)
        rows = [row for part in parts for row in decoder.decode_lines(part)]
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise trialog.TrialogError(f"Its events cannot be read: {error}.") from None
    if not rows or rows[0].study != study:
        raise trialog.TrialogError("It holds no study, or another than its ref names.")
    return Record(commit, rows, commits, blobs, withheld)


def write_tree(
    git: ScratchGit,
    rows: Sequence[Row],
    commits: Iterable[str],
    new: Mapping[str, Path],
    kept: Mapping[str, File],
    withheld: Mapping[str, str] | None = None,
) -> str:
    """Store a record's tree. `new` are outputs to add, and `kept` those that git has already."""
    encode = msgspec.json.Encoder().encode_lines
    contents = {"format": joined([FORMAT]), "commits": joined(sorted(commits))}
    if withheld:
        contents["withheld"] = joined(" ".join(it).strip() for it in sorted(withheld.items()))
    for start in range(0, len(rows), _ROWS_A_FILE):
        contents[f"events/{start + 1:09}"] = encode(rows[start : start + _ROWS_A_FILE])
    if sum(map(len, contents.values())) > MOST_EVENTS:
        raise trialog.TrialogError(f"Its events take more than the limit of {size(MOST_EVENTS)}.")
    paths = {f"blobs/{name}": path for name, path in new.items()}
    for index, (name, content) in enumerate(contents.items()):
        paths[name] = git.scratch / f"part-{index}"
        paths[name].write_bytes(content)
    store = "hash-object", "-w", "--no-filters", "--stdin-paths"
    objects = dict(
        zip(paths, git.text(*store, lines=map(str, paths.values())).split(), strict=True)
    )
    objects |= {f"blobs/{name}": file.object for name, file in kept.items()}
    root = []
    for folder in ("blobs/", "events/", ""):
        names = [name for name in objects if name.startswith(folder)]
        entries = [f"100644 blob {objects.pop(it)}\t{it.removeprefix(folder)}" for it in names]
        if folder and entries:
            root.append(f"040000 tree {git.text('mktree', lines=entries)}\t{folder[:-1]}")
    return git.text("mktree", lines=[*root, *entries])


def write_commit(git: ScratchGit, tree: str, parents: Sequence[str], message: str) -> str:
    """Store a record's commit. Many parents are gathered through empty commits."""

    def commit(tree: str, parents: Sequence[str]) -> str:
        flags = [part for parent in parents for part in ("-p", parent)]
        return git.text("commit-tree", "--no-gpg-sign", *flags, "-m", message, tree, env=_ANONYMOUS)

    while len(parents) > _PARENTS:
        empty, starts = git.text("mktree"), range(0, len(parents), _PARENTS)
        parents = [commit(empty, parents[start : start + _PARENTS]) for start in starts]
    return commit(tree, parents)


def _files(git: ScratchGit, commit: str) -> dict[str, File]:
    files = {}
    with git.stream("ls-tree", "-r", "-l", "--full-tree", commit) as listing:
        for index, line in enumerate(listing):
            if index > _MOST_FILES:
                raise trialog.TrialogError(f"It holds more than {_MOST_FILES:,} files.")
            facts, _, name = os.fsdecode(line).rstrip("\n").partition("\t")
            _, kind, object, length = facts.split()
            if kind == "blob" and length.isdecimal():
                files[name] = File(object, int(length))
    return files
