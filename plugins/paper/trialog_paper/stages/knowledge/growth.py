"""The wiki's steps that use a model. They write only within marked blocks."""

import posixpath
from typing import Annotated

import msgspec

from trialog import BadAnswer

from ... import indexes, wiki
from ...pipeline import Failed, Work
from ...wiki import HOME, Vault, name_of
from ..literature import grounding, reading
from . import disk, upkeep

_MOST_PAPERS = 200


class Filing(msgspec.Struct):
    topic: str
    scope: str = ""
    parent: str = ""


class Queries(msgspec.Struct):
    queries: Annotated[list[str], msgspec.Meta(min_length=1, max_length=4)]


class Picks(msgspec.Struct):
    papers: list[int]


class Group(msgspec.Struct):
    name: str
    scope: str
    pages: Annotated[list[str], msgspec.Meta(min_length=1)]


class Split(msgspec.Struct):
    groups: Annotated[list[Group], msgspec.Meta(min_length=2, max_length=4)]


def wiki_ingest(work: Work, paper: str, file: str, topic: str) -> str:
    path, _ = _ingest(work, reading.fetch(work, paper, file), topic)
    return f"See {work.folder.path(f'{disk.ROOT}/{path}')}"


def _ingest(work: Work, source: reading.Source, topic: str) -> tuple[str, str]:
    """The paper's page and its topic's. A page that is there keeps its name and its place."""
    title, notes = reading.notes(work, source)
    paper = source.work or indexes.Work(id="", source="", title=title)
    name = indexes.cite_key(paper) if source.work else wiki.valid_name(title) or "Paper"
    with disk.opened(work) as vault:
        known = upkeep.by_identifier(vault)
        path = next((known[it] for it in upkeep.names_of(paper) if it in known), "")
        if not source.work:
            titled = {tuple(indexes.words(_title(vault, it))): it for it in vault.of_kind("paper")}
            path = titled.get(tuple(indexes.words(title)), "")
        home = vault.topic(topic) if topic else vault.above(path) if path else ""
        home = home or _file(work, vault, title, notes)
        path = path or upkeep.add_paper(vault, name, paper, home)
        if home != vault.above(path) and path not in vault.members()[home]:
            vault.pages[path] += f"\nAlso filed under [[{vault.names().shortest(home)}]].\n"
        vault.pages[path] = wiki.with_block(vault.pages[path], "notes", notes.partition("\n\n")[2])
        vault.list_members([home])
    return path, home


def _title(vault: Vault, path: str) -> str:
    return wiki.scalar(wiki.fields(vault.pages[path]), "title")


def _file(work: Work, vault: Vault, title: str, notes: str) -> str:
    topics = {name_of(it): it for it in vault.of_kind("topic") if it != HOME}

    def check(filing: Filing) -> None:
        if not wiki.valid_name(filing.topic) or (filing.parent and filing.parent not in topics):
            raise BadAnswer("Name a topic. Its parent is empty, or one of those listed.")

    shown = {path: vault.pages[path] for path in topics.values()}
    filing = work.ask("wiki_file", Filing, check, title=title, notes=notes, topics=shown)
    return vault.topic(filing.topic, grounding.plain(filing.scope), topics.get(filing.parent, ""))


def wiki_survey(work: Work, topic: str) -> str:
    with disk.opened(work) as vault:
        path, names = upkeep.find(vault, topic, "topic"), vault.names()
        pages = {names.shortest(it): vault.pages[it] for it in vault.members()[path]}
        if not 1 <= len(pages) <= _MOST_PAPERS:
            raise Failed(
                f"{topic} has {len(pages)} pages, and an overview needs from 1 to {_MOST_PAPERS}. "
                "Add some with wiki_ingest, or split it with wiki_refactor."
            )

        def check(text: str) -> None:
            targets = {it.target for it in wiki.links(text)}
            if broken := sorted(it for it in targets if not names.find(it, path)):
                raise BadAnswer(f"There are no such pages: {', '.join(broken)}.")
            if not targets:
                raise BadAnswer("Link to the pages that you draw on, as [[name]].")
            grounding.hold(text, "\n".join([vault.pages[path], *pages.values()]))

        text = work.ask(
            "wiki_survey", str, check, name=name_of(path), page=vault.pages[path], pages=pages
        )
        vault.pages[path] = wiki.with_block(vault.pages[path], "overview", text)
        vault.list_members([path])
    return f"See {work.folder.path(f'{disk.ROOT}/{path}')}"


def wiki_research(work: Work, direction: str, topic: str, papers: int) -> str:
    if not 1 <= papers <= 20:
        raise Failed(f"papers must be from 1 to 20, not {papers}.")
    with disk.opened(work) as vault:
        known = upkeep.by_identifier(vault)
        held = [_title(vault, it) for it in vault.of_kind("paper")]
    plan = work.ask("wiki_research", Queries, direction=direction, held=held)
    found = indexes.distinct(it for query in plan.queries for it in work.search(query))
    new = [it for it in found if not it.retracted and known.keys().isdisjoint(upkeep.names_of(it))]

    def check(picks: Picks) -> None:
        if len(picks.papers) > papers or not all(1 <= it <= len(new) for it in picks.papers):
            raise BadAnswer(f"Give at most {papers} numbers, from 1 to {len(new)}.")

    if not new:
        return "The searches found no paper that the wiki lacks."
    picks = work.ask("wiki_pick", Picks, check, direction=direction, found=new, most=papers)
    lines, homes = [], []
    for paper in (new[number - 1] for number in dict.fromkeys(picks.papers)):
        try:
            path, home = _ingest(work, reading.fetch(work, paper.id, ""), topic)
            lines.append(f"Added {path}")
            homes.append(home)
        except (Failed, BadAnswer) as error:
            lines.append(f"Left out {paper.id}: {error}")
    if lines and not homes:
        raise Failed("\n".join(lines))
    lines += [work.call("wiki_survey", topic=it) for it in dict.fromkeys(homes)]
    return "\n".join(lines) or "None of the papers found bears on it."


def wiki_refactor(work: Work, topic: str) -> str:
    with disk.opened(work) as vault:
        path, names = upkeep.find(vault, topic, "topic"), vault.names()
        own = {names.shortest(it): it for it in vault.of_kind("paper") if vault.above(it) == path}
        if len(own) < 2:
            raise Failed(f"The folder of {topic} holds too few papers to split.")

        def check(split: Split) -> None:
            placed = [it for group in split.groups for it in group.pages]
            if len(set(placed)) < len(placed) or not set(placed) <= own.keys():
                raise BadAnswer("Use only the pages listed, each at most once.")
            chosen = {wiki.valid_name(it.name).casefold() for it in split.groups}
            if len(chosen - {""}) < len(split.groups) or any(map(names.find, chosen)):
                raise BadAnswer("Give each group a name that no other group or page has.")

        pages = {name: vault.pages[it] for name, it in own.items()}
        split = work.ask("wiki_refactor", Split, check, name=name_of(path), pages=pages)
        moves: dict[str, str] = {}
        made = []
        for group in split.groups:
            made.append(home := vault.topic(group.name, grounding.plain(group.scope), path))
            for old in map(own.__getitem__, group.pages):
                moves |= vault.carried(old, f"{posixpath.dirname(home)}/{name_of(old)}.md")
        upkeep.move(vault, moves)
        vault.list_members(made)
    return f"New topics: {', '.join(map(name_of, made))}."
