"""Compares two commits in bounded memory, however large a file an agent has left."""

import re

from ..events import Change
from .process import GitProcess

_LARGEST = 8 * 2**20
# Git needs over 100 bytes for each line that it compares. This has it call larger files binary.
_DIFF = "-c", f"core.bigFileThreshold={_LARGEST}", "diff-tree"
_COMMENT = re.compile(r"#(?!\s*(include|define|if|else|endif|pragma|\[))|//|/\*|\*( |/|$)|-- |<!--")


def changes(git: GitProcess, old: str, new: str) -> tuple[Change, ...]:
    """A text file that is too large to compare counts by how many lines it grew or shrank."""
    listing = git.raw(*_DIFF, "-r", "-z", "--raw", "--numstat", "--no-renames", old, new)
    fields = listing.decode(errors="replace").split("\0")[:-1]
    count = len(fields) // 3  # two raw fields and one numstat field for each path
    facts = [fields[2 * index].split() for index in range(count)]
    lines = [it.split("\t")[:2] for it in fields[2 * count :]]
    binary = [it[2:4] for it, counts in zip(facts, lines, strict=True) if "-" in counts]
    large = _large(git, {blob for pair in binary for blob in pair})
    found = []
    for index, (_, mode, before, after, action) in enumerate(facts):
        added, removed = (0 if it == "-" else int(it) for it in lines[index])
        if before in large or after in large:
            growth = _lines(git, after) - _lines(git, before)
            added, removed = max(0, growth), max(0, -growth)
        found.append(Change(fields[2 * index + 1], action, mode, added, removed))
    return tuple(found)


def patch(git: GitProcess, old: str, new: str) -> str:
    """For reading, not for applying."""
    with git.stream(*_DIFF, "-p", "-M", old, new) as output:
        data = output.read(_LARGEST + 1)
    if len(data) <= _LARGEST:
        return data.decode(errors="replace")
    # Whole lines, since half of a secret would escape the mask.
    lines = data[: data.rfind(b"\n") + 1].decode(errors="replace")
    return f"{lines}[cut at 8 MB; for all of it: git diff {old[:12]} {new[:12]}]\n"


def removes_code(git: GitProcess, old: str, new: str) -> bool:
    """Fewer lines and fewer characters, not counting comments and blank lines."""
    lines = characters = 0
    marks = "--output-indicator-new=>", "--output-indicator-old=<"
    with git.stream(*_DIFF, "-p", "-U0", *marks, old, new) as output:
        for line in output:
            code = line[1:].decode(errors="replace").strip()
            if line.startswith((b">", b"<")) and code and not _COMMENT.match(code):
                sign = 1 if line.startswith(b">") else -1
                lines, characters = lines + sign, characters + sign * len(code)
    return lines < 0 and characters < 0


def _large(git: GitProcess, blobs: set[str]) -> set[str]:
    if not blobs:
        return set()
    check = "--batch-check=%(objectname) %(objectsize)"
    sizes = git.raw("cat-file", check, stdin="\n".join(blobs).encode()).decode().splitlines()
    pairs = map(str.split, sizes)
    return {blob for blob, size in pairs if size.isdigit() and int(size) > _LARGEST}


def _lines(git: GitProcess, blob: str) -> int:
    """0 for no file, and for one that is binary by git's own test."""
    if not blob.strip("0"):
        return 0
    count = 0
    with git.stream("cat-file", "-p", blob) as output:
        data = output.read(8000)
        if b"\0" in data:
            return 0
        while data:
            count, data = count + data.count(b"\n"), output.read(2**20)
    return count
