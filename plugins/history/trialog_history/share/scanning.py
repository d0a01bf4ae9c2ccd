"""Searches what commits add for secrets."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import trialog
from trialog.kit import lfs_file

from .. import leaks, notes
from .git import ScratchGit

_CHUNK = 2**20
_LFS_CONTENT = re.compile(rb"\+oid sha256:([0-9a-f]{64})\n")
# Random strings are what these files are made of.
_GENERATED = re.compile(r"[.-]lock(\.\w+|b)?$|\.(sum|ipynb|svg|map|min\.js|[ct]sv|jsonl)$")


@dataclass
class Findings:
    """`certain` has the reason for each commit that must not be sent. `likely` makes `push` ask."""

    certain: dict[str, str] = field(default_factory=dict)
    likely: dict[str, list[leaks.Leak]] = field(default_factory=dict)


def scan(git: ScratchGit, commits: list[str], base: str) -> Findings:
    """Search the commits of a study. What its base holds too is the user's own, and passes.

    A commit with a recognised secret is remembered, for shells in which that variable is not set.
    """
    project, findings, in_base = git.project, Findings(), dict[str, bool]()
    for commit, path, text in additions(git, commits):
        place = f"commit {commit[:12]}" + f", {project.log.mask(path)}" * bool(path)
        found = {it.secret: it for it in leaks.find(project.log, place, text)}
        if path and "\0" not in text and not _GENERATED.search(path):
            for secret in leaks.random_literals(text) - found.keys():
                found[secret] = leaks.Leak(place, "a random string, perhaps a key", secret)
        for secret, leak in found.items():
            certain = leak.kind == leaks.RECOGNISED
            if not certain and len(findings.likely.get(commit, ())) > 10:
                continue
            if secret not in in_base:
                in_base[secret] = holds(git, base, [secret])
            if in_base[secret]:
                continue
            if certain:
                findings.certain.setdefault(commit, str(leak))
            else:
                findings.likely.setdefault(commit, []).append(leak)
    for commit in notes.tainted(project).intersection(commits):
        findings.certain.setdefault(commit, remembered(commit))
    notes.note_tainted(project, set(findings.certain))
    return findings


def remembered(commit: str) -> str:
    """The reason to give for a commit in `notes.tainted`."""
    return f"commit {commit[:12]}: a secret that you redacted, or that was found earlier"


def holds(git: ScratchGit, commit: str, secrets: Iterable[str]) -> bool:
    """Whether a file of the commit holds one of the secrets."""
    try:
        git.text(
            "grep", "-q", "-F", "-f", "-", commit, "--", ":/", lines=map(longest_line, secrets)
        )
    except trialog.TrialogError:  # as it does when nothing matches
        return False
    return True


def longest_line(secret: str) -> str:
    return max(secret.split("\n"), key=len)


def additions(git: ScratchGit, commits: list[str]) -> Iterator[tuple[str, str, str]]:
    """Each commit, path and added text, about a megabyte at a time. A message has no path."""
    show = "diff-tree", "--stdin", "--always", "--root", "-m", "-p", "-U0", "--text", "--no-renames"
    marks = "--output-indicator-old=<", "--format=%x01%H%n%w(0,1,1)%B"
    commit, path, added = "", "", bytearray()
    with git.stream(*show, *marks, lines=commits) as output:
        for line in output:
            starts = line.startswith((b"\x01", b"diff --git "))
            if added and (starts or len(added) > _CHUNK):
                yield commit, path, os.fsdecode(bytes(added))
                added.clear()
            if line.startswith(b"\x01"):
                commit, path = line[1:].decode().strip(), ""
            elif starts:
                path = os.fsdecode(line.rpartition(b" b/")[2] or line).strip()
                added += os.fsencode(f"{path}:\n")
            elif pointer := _LFS_CONTENT.fullmatch(line):
                yield from ((commit, path, it) for it in _lfs_text(git, pointer[1].decode()))
            elif line.startswith((b"+", b" ")) and not line.startswith(b"+++ b/"):
                added += line[1:]
    if added:
        yield commit, path, os.fsdecode(bytes(added))


def _lfs_text(git: ScratchGit, oid: str) -> Iterator[str]:
    """An LFS file in pieces that overlap. One that is not stored here cannot be sent either."""
    if not (path := lfs_file(git.project, oid)).exists():
        return
    with path.open("rb") as file:
        end = b""
        while data := file.read(_CHUNK):
            yield os.fsdecode(end + data)
            end = data[-10_000:]
