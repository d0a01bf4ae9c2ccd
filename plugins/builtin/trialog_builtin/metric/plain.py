"""Reads a script's own output: bare numbers, `name: value`, `name=value` and METRIC lines."""

import re
from collections.abc import Iterator
from itertools import chain
from math import nan

from .quantities import BYTES, QUANTITY, SECONDS, convert, is_text, parse, stated_unit
from .readings import BARE, BLANK, Reading, line_at

_WORD = r"[^\W\d][\w./@^-]{0,79}+"
_PAIRED_LINES = re.compile(r"(?:^[^:=\n]*+[:=].*+\n?)++", re.M)
_PAIR = re.compile(
    rf"(?<![\w=./@-])((?:\d[\d.]{{0,5}}+th )?{_WORD}(?: {_WORD}){{0,5}}+"
    r"(?:(?<=\.5|50):0?\.?95(?= *[:=]))?"  # mAP@0.5:0.95
    r"(?: ?(?:%|[(\[][\w%/ ]{1,20}+[)\]]))?)"
    rf"['\"*]{{0,2}}+{BLANK}{{0,80}}+[:=]\*{{0,2}}+{BLANK}{{0,200}}+['\"*]{{0,2}}+({QUANTITY})?"
)
_BARE = re.compile(rf"^{BLANK}*+\"?({QUANTITY})[\])\".]{{0,3}}{BLANK}*+$", re.M)
_COUNTED = re.compile(rf"\s*+({QUANTITY})\s++([^\s\d]\S*+)\D*+")
_LEVEL = re.compile(r"^(?:(?:INFO|DEBUG|WARNING|METRIC) )+")
_METRIC = re.compile(rf"^{BLANK}*+METRIC[ :].*", re.M)
# What follows a number that is only the start of the value.
_GOES_ON = re.compile(
    r" ?(?:-+>|=>|→) ?-?\.?\d| ?[×x*] ?10(?:\^|\*\*|[⁻¹²³⁴-⁹])| [bm]illion| thousand"
)
_NEXT_ITEM = re.compile(r"\.?,? ++[-+]?\.?\d")
_CELL = rf"(?:{BLANK}|[|│┃])"
_NEXT_CELL = re.compile(rf"{_CELL}++{QUANTITY}(?:{BLANK}*+(?:$|[|│┃])|{BLANK}++-?\d)", re.M)
_PLACE = re.compile(r"\S*\.[A-Za-z]{1,4}:\d")  # train.py:12


def named(text: str) -> Iterator[Reading]:
    """The last value of each name."""
    if "METRIC" in text:
        yield from _pairs("\n".join(_METRIC.findall(text)), "METRIC")
        text = _METRIC.sub("", text)
    yield from _pairs(text, "pair")


def _pairs(text: str, form: str) -> Iterator[Reading]:
    seen: dict[str, tuple[str, int, int, str, int]] = {}
    spans = (lines.span() for lines in _PAIRED_LINES.finditer(text))
    for match in chain.from_iterable(_PAIR.finditer(text, *span) for span in spans):
        name, printed = match.groups("")
        if " " in name:
            name = _LEVEL.sub("", name)
        # A name that has had a number and now has none must not keep the earlier one.
        if earlier := seen.get(name):
            seen[name] = printed, match.start(), earlier[2] + 1, earlier[0], earlier[1]
        elif printed and not _PLACE.match(match[0]):
            seen[name] = printed, match.start(), 1, printed, 0
    for name, (printed, position, count, before, before_at) in seen.items():
        value, unit = parse(printed)
        if unit and (stated := stated_unit(name)) in (SECONDS if unit == "s" else BYTES):
            value, unit = convert(value, unit, stated), ""  # latency_ms: 1.2 s
        if ":" in printed and not re.search("(?i)time|elapsed|duration|took|wall", name):
            value = nan  # a time of day
        reading = Reading(name, value, line_at(text, position), form, unit, count, position)
        reading.text = count == 1 and is_text(printed, value)
        if before != printed and text.find("\n", before_at, position) < 0:
            reading.doubt = "has two values on one line"
        elif (pair := _PAIR.match(text, position)) and (
            _GOES_ON.match(text, pair.end())
            or "[" in printed
            and _NEXT_ITEM.match(text, pair.end())
        ):
            reading.doubt = f"is more than one plain number in `{reading.line.strip()[:200]}`"
        yield reading


def bare(text: str) -> Iterator[Reading]:
    """A number alone on its line, or one that leads the only line, as `wc` and `du` print it."""
    found = [(match[1], match.start()) for match in _BARE.finditer(text)]
    if found:
        printed, position = found[-1]
        value, unit = parse(printed)
        last = not text[position:].partition("\n")[2].strip()
        line = line_at(text, position)
        reading = Reading(BARE, value, line, "bare", unit, len(found), position, headline=last)
        reading.text = len(found) == 1 and not last and is_text(printed, value)
        values = list(dict.fromkeys(it for it, _ in found))
        if len(values) > 1 and not line.startswith("\r"):
            reading.doubt = f"could be any of {', '.join(values[-8:])}"
        yield reading
    elif len(text) < 300 and "\n" not in text.strip() and (match := _COUNTED.fullmatch(text)):
        value, unit = parse(match[1])
        # The word is part of the form, so that `3 failed` is never compared with `9 passed`.
        form = f"bare {match[2].rstrip('s.,')}"
        yield Reading(BARE, value, text.strip(), form, unit, headline=True)


def spaced(text: str, name: str) -> Iterator[Reading]:
    """`val loss 1.3`, which is too common in prose to be read unless it is asked for by name."""
    words = "[ _]".join(map(re.escape, re.split("[ _]", name)))
    pattern = rf"(?<![\w./-])({_WORD} )?(?i:{words}){_CELL}{{1,200}}+({QUANTITY})"
    last, count, leads = None, 0, set()
    for last in re.finditer(pattern, text) if re.search(words, text, re.I) else ():  # noqa: B007
        count += 1
        leads.add(f"{last[1] or ''}{name}")
    if last:
        value, unit = parse(last[2])
        reading = Reading(name, value, line_at(text, last.start()), "spaced", unit, count)
        if len(leads) > 1:
            reading.doubt = f"could be any of {', '.join(sorted(leads)[:8])}"
        elif _NEXT_CELL.match(text, last.end()):
            reading.doubt = f"heads a row of several numbers, `{reading.line.strip()[:200]}`"
        yield reading


def matched(text: str, pattern: re.Pattern[str], name: str) -> Iterator[Reading]:
    """A user's regex: its group `value`, or else its first. Other named groups are secondary."""
    last, count = None, 0
    for last in pattern.finditer(text):  # noqa: B007
        count += 1
    if last:
        primary = pattern.groupindex.get("value", min(1, pattern.groups))
        others = {key: group for key, group in pattern.groupindex.items() if group != primary}
        for key, group in (others | {name: primary}).items():
            value, unit = parse(last[group] or "")
            line = line_at(text, max(last.start(group), last.start()))
            yield Reading(key, value, line, "regex", unit, count)
