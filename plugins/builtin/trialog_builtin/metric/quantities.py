"""Numbers as programs print them, with their units."""

import re
from itertools import pairwise
from math import isnan, nan
from typing import NamedTuple

SECONDS = {
    **dict.fromkeys(("ps",), 1e-12),
    **dict.fromkeys(("ns", "nsec", "nanoseconds"), 1e-9),
    **dict.fromkeys(("us", "µs", "μs", "usec", "microseconds"), 1e-6),
    **dict.fromkeys(("ms", "msec", "millis", "millisecond", "milliseconds"), 1e-3),
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1.0),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60.0),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3600.0),
}
BYTES = {
    **dict.fromkeys(("b", "byte", "bytes"), 1.0),
    **{f"{prefix}b": 1000.0**power for power, prefix in enumerate("kmgt", 1)},
    **{f"{prefix}ib": 1024.0**power for power, prefix in enumerate("kmgt", 1)},
}
_MULTIPLES = {"k": 1e3, "K": 1e3, "M": 1e6, "G": 1e9, "T": 1e12}
SECONDS |= {
    unit.title(): size for unit, size in SECONDS.items() if unit[:3] in ("sec", "min", "hou")
}
_TIME = "|".join(sorted(SECONDS.keys() - {"m"}, key=len, reverse=True))
_UNIT = rf"(?:{_TIME}|[kKMGT]i?B|[kmgt]b|[Bb]ytes?|B)(?:/[a-z]{{1,9}})?|[A-Za-z]{{1,12}}/s(?:ec)?"
_LARGE = r"(?:(?<=\bh)|(?<=[hu]r|in|te)|(?<=[hu]rs|ins|tes))"  # the end of hours or minutes
# What follows `1 min` in `1 min 3 s` and in `1 minute, 3 seconds`.
_SMALLER = rf"(?:{_LARGE},? (?:and )?\d[\d.]{{0,12}}+ ?(?:{_TIME})(?![\w/]| ?[:=])){{0,2}}+"
_SEPARATORS = ",_'’\u202f\xa0"

# Every repeat is bounded or possessive, so that no output can make a search backtrack far.
# It takes in more than `parse` accepts: `1.2.3` must be refused as a whole, not read as 1.2.
QUANTITY = (
    r"(?:[A-Za-z][\w.]{0,30}+\(\[{0,2}['\"]?)?[$€£~]?"  # np.float64(, tensor([
    rf"(?:[-+−]?\.?\d(?:[\w%]|[.{_SEPARATORS}:+-](?=\d)|\.(?=e[-+]?\d))"
    r"{0,400}+(?:/[a-z]{1,9}\b)?"
    rf"(?:(?<=[hmn]) \d[\d.]{{0,12}}+(?:ms|min|m|s)\b){{0,2}}+"
    r"(?:(?<=\d)(?<!\.\d)(?<!\.\d\d)(?<![.\d]\d{3}) \d{3}(?![\w:/%])){0,6}+"
    rf"(?:(?<=[\dkKMG]) (?:%|(?:{_UNIT})(?![\w/]| ?[:=]){_SMALLER}))?"
    r"|[-+]?(?i:nan|inf(?:inity)?)\b|[-+]?∞)"
)
_PARTS = re.compile(
    r"(?:[A-Za-z][\w.]*\(\[*['\"]?)?[$€£~]?"
    rf"([-+]?(?:[1-9]\d{{0,2}}(?:[{_SEPARATORS}]\d{{3}})+(?:\.\d+)?|\d+\.?\d*|\.\d+)"
    rf"(?:[eE][-+]?\d+)?)([kKMGT]?)(?: ?(%|{_UNIT})|(m)|x)?"
)
_COMPOUND = re.compile(rf"(\d+(?:[.,]\d+)?) ?({_TIME}|m)(?:,? (?:and )?)?")
_CLOCK = re.compile(r"(?:(\d+):)?(\d+):(\d\d(?:\.\d+)?)")


class Quantity(NamedTuple):
    """A number and its unit."""

    value: float  # NaN if the text is no usable number
    unit: str = ""  # "s" for any duration, which is converted; otherwise as printed


def is_text(printed: str, value: float) -> bool:
    """Whether what was printed never meant a number, unlike `nan`, `inf` and `0,5`."""
    return isnan(value) and not re.search(r"(?i)\b(nan|inf(inity)?)$|∞|^-?[\d. ]+,\d", printed)


def parse(text: str) -> Quantity:
    """The value of a text such as `1,024`, `954.1 ms`, `1m02s` or `np.float64(0.91)`."""
    text = text.strip().replace("−", "-")
    if len(text) > 500:
        return Quantity(nan)
    if match := _PARTS.fullmatch(text):
        digits, multiple, unit = match[1], match[2], match[3] or match[4] or ""
        if multiple and not unit.startswith(" ") and (multiple + unit).endswith(("B", "B/s")):
            multiple, unit = "", multiple + unit
        value = float(re.sub(f"[{_SEPARATORS}]", "", digits)) * _MULTIPLES.get(multiple, 1.0)
        if (time := unit.partition("/")[0]) in SECONDS and not unit.endswith("/s"):
            return Quantity(scaled(value, SECONDS[time]), "s")
        return Quantity(value, unit)
    if match := _CLOCK.fullmatch(text):
        return Quantity(float(match[1] or 0) * 3600 + float(match[2]) * 60 + float(match[3]), "s")
    if re.fullmatch(rf"(?>{_COMPOUND.pattern}){{2,4}}", text):
        parts = [(float(n.replace(",", ".")), SECONDS[u]) for n, u in _COMPOUND.findall(text)]
        if all(first[1] > second[1] for first, second in pairwise(parts)):
            return Quantity(sum(number * size for number, size in parts), "s")
    return Quantity(nan)


def scaled(value: float, factor: float) -> float:
    """The product, without the stray last digit that would make 954.1 ms 0.9541000000000001."""
    return value if factor == 1 else float(f"{value * factor:.15g}")


def convert(value: float, unit: str, target: str) -> float:
    """`value` in the unit `target`. NaN if the two do not measure the same thing."""
    if unit == target:
        return value
    (size, _, per), (wanted, _, wanted_per) = (it.lower().partition("/") for it in (unit, target))
    for table in (SECONDS, BYTES):
        if size in table and wanted in table and per == wanted_per:
            return scaled(value, table[size] / table[wanted])
    return nan


def stated_unit(name: str) -> str:
    """The last word of a name such as `peak_mb` or `p95 (ms)`, which may be its unit."""
    *rest, last = re.split(r"[\W_]+", name.lower().rstrip(")]"))
    return last if rest and last not in ("min", "m", "b") else ""
