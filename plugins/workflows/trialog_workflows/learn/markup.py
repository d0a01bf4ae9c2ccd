"""Finds the links and code references in a page of Markdown or reStructuredText."""

import re
from collections import Counter
from dataclasses import dataclass, field

from markdown_it import MarkdownIt

SUFFIXES = (".md", ".markdown", ".rst")
_FRONT = re.compile(r"\A---\r?\n.*?\r?\n---\r?\n", re.S)
_ATTRIBUTE = re.compile(r"""\b(href|src|id|name)=["']([^"']+)["']""")
_RST_LINK = re.compile(r"<([^<>\s]+)>`_|^\.\. (?:image|figure|(?:literal)?include):: +(\S+)")
_RST_CODE = re.compile(r"``([^`]+)``|:(?:file|func|class|meth|mod|attr):`~?([^`<>]+)`")


@dataclass
class Marks:
    """Links and code spans, each with its line, and the anchors that the page offers."""

    links: list[tuple[int, str]] = field(default_factory=list)
    spans: list[tuple[int, str]] = field(default_factory=list)
    anchors: set[str] = field(default_factory=set)


def marks(path: str, text: str) -> Marks:
    """Code blocks are examples, and are passed over."""
    if path.endswith(".rst"):
        return _rst(text)
    return _markdown(_FRONT.sub(lambda found: "\n" * found[0].count("\n"), text))


def _markdown(text: str) -> Marks:
    found, tokens = Marks(), MarkdownIt().enable("table").parse(text)
    headings: Counter[str] = Counter()
    line = 1
    for before, block in zip([None, *tokens], tokens, strict=False):
        line, inner = block.map[0] + 1 if block.map else line, block.children or []
        if before and before.type == "heading_open":
            title = "".join(it.content for it in inner if it.type in ("text", "code_inline"))
            slug = re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-")
            found.anchors.add(f"{slug}-{headings[slug]}" if headings[slug] else slug)
            headings[slug] += 1
        for token in (block, *inner):
            line += token.type in ("softbreak", "hardbreak")
            if token.type == "code_inline":
                found.spans.append((line, token.content.strip()))
            elif token.type in ("link_open", "image"):
                found.links.append((line, str(token.attrs.get("href", token.attrs.get("src")))))
            elif token.type in ("html_inline", "html_block"):
                for name, value in _ATTRIBUTE.findall(token.content):
                    if name in ("id", "name"):
                        found.anchors.add(value.lower())
                    else:
                        found.links.append((line, value))
    return found


def _rst(text: str) -> Marks:
    found = Marks()
    for number, line in enumerate(text.split("\n"), 1):
        targets = ("".join(it) for it in _RST_LINK.findall(line))
        found.links += [(number, it) for it in targets if not it.endswith("_")]
        found.spans += [(number, "".join(it)) for it in _RST_CODE.findall(line)]
    return found
