"""Parses free text and `Key: value` blocks, as they are pasted from a prompt-based tool."""

import os
import re
import shlex
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from trialog.model.errors import UsageError
from trialog.model.text import strip_ansi

from ..text import read_text

LARGEST_FILE = 2**20
LABEL = re.compile(r"\s*(?:[-*>]\s+)?\**([A-Za-z][\w -]{0,24}?)\**\s*:(?!:|//)\**\s*(.*)")
_CALL = re.compile(r"\s*[/$](?:autoresearch|trialog)\S*")
_INLINE = re.compile(r"(?<=\s)(?:([A-Z][\w-]{1,24}):(?=\s)|--([a-z][\w-]*))|[\"`]|(?<!\w)'|'(?!\w)")

Pairs = list[tuple[str, str]]


def snake_case(word: str) -> str:
    """A label or a flag as a key: `Max cost` is `max_cost`."""
    return re.sub(r"[\s-]+", "_", word.strip().lower())


@dataclass(frozen=True)
class Grammar:
    """The keys that a block may have.

    Attributes:
        labels: Keys that are written as `Key: value`.
        options: Keys that are written as flags with a value.
        switches: Keys that are written as flags with no value.
        prose: Keys under which an unknown label is more text.
        commands: Keys under which a flag is more text.
        key: Turns a label or flag, as typed, into its key.
        inline: Whether a known label or flag may also begin in the middle of a line.
    """

    labels: Collection[str]
    options: Collection[str] = ()
    switches: Collection[str] = ()
    prose: Collection[str] = ()
    commands: Collection[str] = ()
    key: Callable[[str], str] = snake_case
    inline: bool = True

    def has_flag(self, word: str) -> bool:
        return self.key(word).removeprefix("no_") in {*self.options, *self.switches}

    def label(self, line: str) -> tuple[str, str] | None:
        """The key and the rest of a line that begins with a known label."""
        match = LABEL.match(line)
        key = self.key(match[1]) if match else ""
        return (key, match[2]) if match and key in self.labels else None


@dataclass(frozen=True)
class Line:
    """One line of a block.

    Attributes:
        number: Where it stands in the text, from 1.
        key: The key that it begins or follows. Before the first label it is empty.
        text: Its text, without the label.
        begins: Whether it has the label.
        flags: Whether it begins with a known flag, and so belongs to no key.
    """

    number: int
    key: str
    text: str
    begins: bool = False
    flags: bool = False


def clean(text: str) -> str:
    """The text without what a copy from a web page, a chat or a terminal brings along."""
    return re.sub(r"(?m)\0|\r|^```\w*[ \t\r]*$", "", strip_ansi(text).replace("\xa0", " "))


def unquoted(value: str) -> str:
    """A value without the backticks around it."""
    return re.sub(r"^`([^`]*)`$", r"\1", value)


def lines(text: str, grammar: Grammar) -> Iterator[Line]:
    """Each line of a block, with the key that it belongs to."""
    key, continued = "", False
    for number, whole in enumerate(clean(text).split("\n"), 1):
        for line in _parts(whole, grammar):
            word = re.match(r"\s*--([a-z][\w-]*)", line)
            if word and not continued and grammar.has_flag(word[1]):
                yield Line(number, key, line, flags=True)
                continue
            label, continued = grammar.label(line), line.endswith("\\")
            key, rest = label or (key, line)
            yield Line(number, key, rest, begins=bool(label))


def parse_block(words: Sequence[str], grammar: Grammar) -> Pairs:
    """(key, value) pairs. Free text has the key "". A block's file is read, and `-` is stdin."""
    if list(words) == ["-"] or (len(words) == 1 and _holds_block(words[0], grammar)):
        return _pairs(read_text(words[0], LARGEST_FILE), grammar)
    text = "".join(("\n" if grammar.label(it) else " ") + it for it in words)
    return _pairs(text.strip(), grammar)


def _holds_block(name: str, grammar: Grammar) -> bool:
    """Whether a word names a file with a label near its start. Any other file is a subject."""
    if not os.path.isfile(name):
        return False
    with open(name, encoding="utf-8-sig", errors="replace") as stream:
        start = stream.read(LARGEST_FILE).split("\n")[:20]
    return any(_CALL.match(it) or grammar.label(it) for it in start)


def _pairs(text: str, grammar: Grammar) -> Pairs:
    found: list[tuple[str, list[str]]] = [("", [])]
    flags: Pairs = []
    for line in lines(text, grammar):
        if line.flags:
            flags += _flags(line.text, grammar)
        elif line.begins:
            found.append((line.key, [line.text]))
        else:
            if line.text[:1].isupper() and (match := LABEL.match(line.text)):
                _refuse_label(match[1], line.key, grammar)
            found[-1][1].append(line.text)
    values = [(key, "\n".join(parts).strip()) for key, parts in found]
    return flags + [(key, unquoted(value)) for key, value in values if value]


def _refuse_label(word: str, under: str, grammar: Grammar) -> None:
    key = grammar.key(word)
    if near := get_close_matches(key, grammar.labels, 1, 0.82):
        raise UsageError(f"Unknown key {word!r}. Did you mean {near[0].capitalize()}?")
    if under in grammar.prose:
        return
    advice = "See --help."
    if grammar.has_flag(word):
        advice = f"Use the flag --{key.replace('_', '-')}."
    elif key in ("verify", "metric", "direction"):
        advice = "Such a block is for the loop: trialog run FILE."
    raise UsageError(f"Unknown key {word!r}. {advice}")


def _parts(line: str, grammar: Grammar) -> Iterator[str]:
    """Split a line before each known, capitalised label that is outside quotes.

    After a slash command, split before a known flag too, unless it may be part of a shell command.
    """
    if call := _CALL.match(line):
        line = line[call.end() :].strip()
    start, quote = 0, ""
    for match in _INLINE.finditer(line) if grammar.inline else ():
        if not (match[1] or match[2]):
            quote = "" if quote == match[0] else quote or match[0]
            continue
        if match[1]:
            begins = grammar.key(match[1]) in grammar.labels
        elif begins := bool(call) and grammar.has_flag(match[2]):
            under, _ = grammar.label(line[start : start + 50]) or ("", "")
            begins = under not in grammar.commands
        if begins and not quote and line[start : match.start()].strip(" -*>"):
            yield line[start : match.start()].rstrip()
            start = match.start()
    yield line[start:].rstrip()


def _flags(line: str, grammar: Grammar) -> Iterator[tuple[str, str]]:
    try:
        words = iter(shlex.split(line))
    except ValueError as error:
        raise UsageError(f"Cannot read the flags in {line[:80]!r}: {error}.") from None
    for word in words:
        flag, equals, value = word.partition("=")
        key = grammar.key(flag.removeprefix("--"))
        if not word.startswith("--"):
            yield "", word
        elif key in grammar.switches:
            yield key, value or "true"
        elif key.removeprefix("no_") in grammar.switches:
            yield key.removeprefix("no_"), "false"
        elif key in grammar.options and (value := value if equals else next(words, "")):
            yield key, value
        else:
            raise UsageError(f"The pasted flag {flag} is unknown or has no value. See --help.")
