"""The wiki's steps that need no model: import, rename, merge and lint."""

import posixpath
import re

from trialog.kit import suggest

from ... import indexes, wiki
from ...pipeline import Failed, Work
from ...wiki import HOME, Vault, name_of
from ..literature import record
from ..literature.grounding import plain, reference
from . import disk

LINT = "knowledge/lint.md"


def wiki_init(work: Work, source: str) -> str:
    brought = disk.bring_in(work, source) if source else []
    with disk.opened(work) as vault:
        typed = 0
        for path, text in vault.pages.items():
            if (known := wiki.fields(text)) is not None and "type" not in known:
                own = path == HOME or vault.place(path) != posixpath.dirname(path)
                paper = wiki.identifiers(text) or {"title", "authors"} <= known.keys()
                kind = "paper" if paper else "topic" if own else "note"
                vault.pages[path], typed = wiki.with_field(text, "type", kind), typed + 1
        vault.list_members([HOME])
    home = work.folder.path(disk.ROOT)
    return f"Files imported: {len(brought)}. Pages given a type: {typed}. The wiki is in {home}"


def wiki_import_survey(work: Work) -> str:
    survey = work.need(record.SURVEY, record.Survey)
    papers = record.included(work, survey)
    with disk.opened(work) as vault:
        topics: dict[str, str] = {}
        for it in survey.topics:
            topics[it.name] = vault.topic(it.name, plain(it.scope), topics.get(it.parent, ""))
        known, pages = by_identifier(vault), {}
        for key, paper in papers.items():
            path = next((known[it] for it in names_of(paper.work) if it in known), "")
            path = path or add_paper(vault, key, paper.work, topics.get(paper.topic, HOME))
            said = f"## In the survey\n\n{plain(paper.note)}"
            vault.pages[path], pages[key] = wiki.with_block(vault.pages[path], "survey", said), path
        names = vault.names()

        def linked(cite: re.Match[str]) -> str:
            keys = re.findall(r"@([\w-]+)", cite[0])
            return ", ".join(f"[[{names.shortest(pages[k])}]]" if k in pages else k for k in keys)

        for name, path in topics.items():
            if section := survey.sections.get(name):
                text = re.sub(r"\[@[^\[\]]*\]", linked, section.text)
                vault.pages[path] = wiki.with_block(vault.pages[path], "overview", text)
        vault.list_members([HOME, *topics.values()])
    return f"Topics: {len(topics)}. Papers: {len(pages)}. See {work.folder.path(disk.ROOT)}"


def by_identifier(vault: Vault) -> dict[str, str]:
    papers = reversed(vault.of_kind("paper"))
    return {id: path for path in papers for id in wiki.identifiers(vault.pages[path])}


def names_of(paper: indexes.Work) -> list[str]:
    return [paper.id, f"doi:{paper.doi}", f"arxiv:{paper.arxiv}"]


def add_paper(vault: Vault, name: str, paper: indexes.Work, topic: str) -> str:
    title = re.sub(r"\[(?=\[)|\](?=\()", r"\g<0> ", paper.title)  # or it would be a link
    known = {"title": title, "authors": list(paper.authors), "year": paper.year}
    known |= {"id": paper.id, "arxiv": paper.arxiv, "retracted": paper.retracted}
    text = wiki.new_page(plain(paper.title), type="paper", **{k: v for k, v in known.items() if v})
    path = posixpath.join(posixpath.dirname(topic), f"{vault.free(wiki.valid_name(name))}.md")
    about = "\n\n".join(filter(None, [reference(paper), plain(paper.abstract)]))
    vault.pages[path] = f"{text}\n{about}\n"
    return path


def find(vault: Vault, name: str, kind: str = "") -> str:
    names, name = vault.names(), name.strip().removeprefix("[[").removesuffix("]]")
    path = names.find(name.removeprefix(f"{disk.ROOT}/"))
    if path not in vault.pages or not path or (kind and vault.kind(path) != kind):
        known = [name_of(it) for it in (vault.of_kind(kind) if kind else vault.pages)]
        raise Failed(f"The wiki has no {kind or 'page'} {name!r}. {suggest(name, known[:200])}")
    if "/" not in name and "/" in names.shortest(path):
        raise Failed(f"Several pages are named {name!r}. Give its folder too, as in {path}.")
    return path


def move(vault: Vault, moves: dict[str, str]) -> None:
    try:
        vault.move(moves)
    except FileExistsError as error:
        raise Failed(f"The wiki has {error} already. Choose another name.") from None


def wiki_rename(work: Work, page: str, to: str) -> str:
    if (to := to.strip().removesuffix(".md")) != wiki.valid_name(to) or not to:
        raise Failed(f"{to!r} cannot name a page or be linked to. Try {wiki.valid_name(to)!r}.")
    with disk.opened(work) as vault:
        if (path := find(vault, page)) == HOME:
            raise Failed("The page Home keeps its name.")
        if taken := vault.names().find(to):  # letter case alone is no change on some disks
            raise Failed(f"The wiki has {taken} already. Choose another name.")
        moves = vault.carried(path, posixpath.join(vault.place(path), f"{to}.md"))
        move(vault, moves)
    return f"{path} is now {moves[path]}, and the links to it follow."


def wiki_dedup(work: Work) -> str:
    with disk.opened(work) as vault:
        wiki.merge(vault, groups := wiki.duplicates(vault))
        if groups:
            kept, members = {it[0] for it in groups}, vault.members()
            vault.list_members(it for it in vault.of_kind("topic") if kept & set(members[it]))
    lines = [f"{', '.join(rest)} went into {first}." for first, *rest in groups]
    return "\n".join(lines) or "No two pages are about the same paper."


def wiki_lint(work: Work) -> str:
    with disk.opened(work) as vault:
        if not vault.pages:
            raise Failed(f"{work.folder.path(disk.ROOT)} has no page. Run wiki_init.")
        faults = wiki.lint(vault)
    count = f"Pages: {len(vault.pages)}. Faults: {len(faults)}."
    work.write(
        LINT, "\n".join([f"# The wiki's faults\n\n{count}\n", *(f"    {it}" for it in faults), ""])
    )
    return "\n".join([*faults[:50], f"{count} See {work.folder.path(LINT)}"])
