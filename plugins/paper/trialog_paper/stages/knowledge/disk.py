"""Reads the vault from `wiki/`, and writes back what changed."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import Path, PurePosixPath

from trialog import UsageError, kit
from trialog.frame import Folder

from ... import wiki
from ...pipeline import Failed, Work

ROOT = "wiki"
_MOST_FILES = 20_000


@contextmanager
def opened(work: Work) -> Iterator[wiki.Vault]:
    """Nothing is written if the body raises, and nothing is removed before its copy is there."""

    def attachments() -> list[str]:
        return [it for it in _files(work.folder.path(ROOT)) if not it.endswith(".md")]

    def copy(old: str, new: str) -> None:
        work.folder.put(f"{ROOT}/{new}", work.folder.path(f"{ROOT}/{old}").read_bytes())

    def differing(digests: dict[str, str]) -> list[str]:
        now = {it: _digest(work.folder.text(f"{ROOT}/{it}") or "") for it in digests}
        return [it for it in digests if now[it] != digests[it]]

    def prune(gone: list[str]) -> None:
        for folder in (it for path in gone for it in PurePosixPath(path).parents[:-1]):
            with suppress(OSError):
                work.folder.path(f"{ROOT}/{folder}").rmdir()

    found = work.read_all(f"{ROOT}/**/*.md", masked=True)
    pages = {path.removeprefix(f"{ROOT}/"): text for path, text in found.items()}
    files = work.steps.do("list", attachments)
    yield (vault := wiki.Vault(pages, files))
    # The record masks secrets, so a page that holds one was not read as it is.
    touched = {it: _digest(text) for it, text in pages.items() if vault.pages.get(it) != text}
    if touched and (other := work.steps.do("compare", differing, touched)):
        raise Failed(
            f"{work.folder.path(f'{ROOT}/{other[0]}')} was edited meanwhile, or holds a key or "
            "token. Nothing was changed. Take any secret out of it, and run this again."
        )
    for new, old in vault.files.items():
        if new != old:
            work.steps.do("copy", copy, old, new)
    for path, text in sorted(vault.pages.items(), key=lambda it: (it[0] in pages, it[0])):
        if pages.get(path) != text:
            work.write(f"{ROOT}/{path}", text)
    if gone := sorted({*pages, *files} - {*vault.pages, *vault.files}):
        for path in gone:
            work.write(f"{ROOT}/{path}", None)
        work.steps.do("prune", prune, gone)


def bring_in(work: Work, source: str) -> list[str]:
    """Copy a folder of notes, all of it or none. Returns the paths that it has."""

    def look(source: str) -> tuple[list[str], str]:
        folder, home = Path(source).resolve(), work.folder.path(ROOT).resolve()
        if not folder.is_dir():
            return [], f"{source} is not a folder."
        if folder in home.parents:
            return [], f"{source} holds the wiki. Name a folder of notes alone."
        if len(names := _files(folder)) > _MOST_FILES:
            return [], f"{source} has over {_MOST_FILES:,} files. Name a folder of notes alone."
        for name in names:
            if (file := folder / name).stat().st_size > Folder.LARGEST:
                return (
                    [],
                    f"{file} is over the limit of {Folder.LARGEST >> 20} MB. Move it away.",
                )
            try:
                work.folder.refuse_secret(file, _text(file))
            except UsageError as error:
                return [], str(error)
            if (home / name).exists() and (home / name).read_bytes() != file.read_bytes():
                return [], f"The wiki has another {name}. Rename one of the two."
        return names, ""

    def copy(source: str, names: list[str]) -> None:
        for name in names:
            work.folder.copy(f"{ROOT}/{name}", Path(source, name))

    names, problem = work.steps.do("look", look, source)
    if problem:
        raise Failed(f"{problem} Nothing was imported.")
    work.steps.do("copy", copy, source, names)
    return names


def _text(file: Path) -> str:
    """A page must be UTF-8. An attachment may be anything."""
    if file.suffix == ".md":
        return kit.read_text(file, Folder.LARGEST)
    return file.read_bytes().decode(errors="replace")


def _digest(text: str) -> str:
    return sha256(text.encode()).hexdigest()


def _files(root: Path) -> list[str]:
    """Without hidden ones, such as Obsidian's own settings."""
    found: list[str] = []
    for folder, below, names in os.walk(root):
        below[:] = [it for it in below if it[0] != "."]
        paths = (Path(folder, it) for it in names if it[0] != "." and it.isprintable())
        found += [it.relative_to(root).as_posix() for it in paths if it.is_file()]
    return sorted(found)
