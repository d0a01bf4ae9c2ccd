"""Reads free text and `Key: value` blocks, as they are pasted from a prompt-based tool."""

import os
import re
import shlex
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from trialog import UsageError

_LARGEST = 2**20
_CALL = re.compile(r"\s*[/$](?:autoresearch|trialog)\S*")
_LABEL = re.compile(r"\s*(?:[-*>]\s+)?\**([A-Za-z][\w -]{0,24}?)\**\s*:(?![:/])\**\s*(.*)")
_INLINE = re.compile(r"(?<=\s)(?:([A-Z][\w-]{1,24}):(?=\s)|--([a-z][\w-]*))|[\"`]|(?<!\w)'|'(?!\w)")

Pairs = list[tuple[str, str]]


def key(word: str) -> str:
    return re.sub(r"[\s-]+", "_", word.strip().lower())


@dataclass(frozen=True)
class Grammar:
    """A workflow's keys. `options` and `switches` are pasted as flags, and `labels` as labels.

    Under a key of `prose`, an unknown label is more text. Under one of `commands`, so is a flag.
    """

    labels: Collection[str]
    options: Collection[str]
    switches: Collection[str]
    prose: Collection[str]
    commands: Collection[str]

    def has_flag(self, word: str) -> bool:
        return key(word).removeprefix("no_") in {*self.options, *self.switches}


def parse(words: Sequence[str], grammar: Grammar) -> Pairs:
    """(key, value) pairs. Free text has the key "". A block's file is read, and `-` is stdin."""
    keys = grammar.labels
    if len(words) == 1 and (words[0] == "-" or os.path.isfile(words[0])):
        text = _read(words[0])
        lines = text.split("\n")[:20]
        if words[0] == "-" or any(_CALL.match(it) or _label(it, keys) for it in lines):
            return _block(text, grammar)
    text = "".join(("\n" if _label(it, keys) else " ") + it for it in words)
    return _block(text.strip(), grammar)


def _read(name: str) -> str:
    with open(0 if name == "-" else name, encoding="utf-8-sig", errors="replace") as stream:
        text = stream.read(_LARGEST + 1)
    if name == "-" and len(text) > _LARGEST:
        raise UsageError("The input is larger than the limit of 1 MB. Shorten it.")
    return text


def _label(line: str, keys: Collection[str]) -> tuple[str, str] | None:
    match = _LABEL.match(line)
    return (key(match[1]), match[2]) if match and key(match[1]) in keys else None


def _block(text: str, grammar: Grammar) -> Pairs:
    found: list[tuple[str, list[str]]] = [("", [])]
    flags: Pairs = []
    for line in _lines(text, grammar):
        word = re.match(r"\s*--([a-z][\w-]*)", line)
        continued = bool(found[-1][1]) and found[-1][1][-1].endswith("\\")
        if word and not continued and grammar.has_flag(word[1]):
            flags += _flags(line, grammar.options, grammar.switches)
        elif label := _label(line, grammar.labels):
            found.append((label[0], [label[1]]))
        else:
            if line[:1].isupper() and (match := _LABEL.match(line)):
                _refuse_label(match[1], found[-1][0], grammar)
            found[-1][1].append(line)
    values = [(name, "\n".join(lines).strip()) for name, lines in found]
    return flags + [(name, re.sub(r"^`([^`]*)`$", r"\1", it)) for name, it in values if it]


def _refuse_label(word: str, under: str, grammar: Grammar) -> None:
    if near := get_close_matches(key(word), grammar.labels, 1, 0.82):
        raise UsageError(f"Unknown key {word!r}. Did you mean {near[0].capitalize()}?")
    if under in grammar.prose:
        return
    advice = "See --help."
    if grammar.has_flag(word):
        advice = f"Use the flag --{key(word).replace('_', '-')}."
    elif key(word) in ("verify", "metric", "direction"):
        advice = "Such a block is for the loop: trialog run FILE."
    raise UsageError(f"Unknown key {word!r}. {advice}")


def _lines(text: str, grammar: Grammar) -> Iterator[str]:
    """A known, capitalised label outside quotes begins a line, wherever it stands.

    So does a known flag after a slash command, unless it may be part of a shell command.
    """
    text = re.sub(r"(?m)\x1b\[[0-9;]*m|\0|\r|^```\w*\s*$", "", text.replace("\xa0", " "))
    for line in text.split("\n"):
        if call := _CALL.match(line):
            line = line[call.end() :].strip()
        start, quote = 0, ""
        for match in _INLINE.finditer(line):
            if not (match[1] or match[2]):
                quote = "" if quote == match[0] else quote or match[0]
                continue
            if match[1]:
                begins = key(match[1]) in grammar.labels
            elif begins := bool(call) and grammar.has_flag(match[2]):
                under, _ = _label(line[start : start + 50], grammar.labels) or ("", "")
                begins = under not in grammar.commands
            if begins and not quote and line[start : match.start()].strip(" -*>"):
                yield line[start : match.start()].rstrip()
                start = match.start()
        yield line[start:].rstrip()


def _flags(
    line: str, keys: Collection[str], switches: Collection[str]
) -> Iterator[tuple[str, str]]:
    try:
        words = iter(shlex.split(line))
    except ValueError as error:
        raise UsageError(f"Cannot read the flags in {line[:80]!r}: {error}.") from None
    for word in words:
        flag, equals, value = word.partition("=")
        name = key(flag.removeprefix("--"))
        if not word.startswith("--"):
            yield "", word
        elif name in switches or name.removeprefix("no_") in switches:
            yield (name, value or "true") if name in switches else (name[3:], "false")
        elif name in keys and (value := value if equals else next(words, "")):
            yield name, value
        else:
            raise UsageError(f"The pasted flag {flag} is unknown or has no value. See --help.")
