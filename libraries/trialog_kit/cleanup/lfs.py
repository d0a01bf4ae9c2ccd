"""Finds the content that Git LFS keeps outside git's objects."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from trialog.project import Project

LONGEST_POINTER = 1024  # bytes, by the LFS specification
_POINTER = re.compile(rb"\Aversion https://\S+\n(?:ext-.*\n)*oid sha256:([0-9a-f]{64})\nsize (\d+)")


def lfs_file(project: Project, oid: str) -> Path:
    """Where the LFS content with this SHA-256 is stored, if it is here at all."""
    storage = project.git_dir / (project.git.maybe("config", "lfs.storage") or "lfs")
    return storage / "objects" / oid[:2] / oid[2:4] / oid


def pointers(
    project: Project, blobs: Iterable[str], env: Mapping[str, str] | None = None
) -> dict[str, tuple[str, int]]:
    """Those of these small blobs that are LFS pointers, each with its content's hash and size."""
    found = {}
    if (asked := "\n".join(blobs).encode()) and (project.git_dir / "lfs").exists():
        with project.git.stream("cat-file", "--batch", stdin=asked, env=env) as output:
            while header := output.readline().split():
                if match := _POINTER.match(output.read(int(header[2]) + 1)):
                    found[header[0].decode()] = match[1].decode(), int(match[2])
    return found
