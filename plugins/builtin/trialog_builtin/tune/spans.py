"""The values that one constant may take: read from its comment, or guessed from its value."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from math import floor, log10

Number = int | float

LARGEST = 1e15  # beyond it, floats no longer tell whole numbers apart
_PLAIN = r"[-+]?(?:\d[\d_]*(?:\.\d+|\.(?=e|[,\])]| to))?|\.\d+)(?:e[-+]?\d+)?"
_GROUPED = rf"(?:[-+]?[1-9]\d{{0,2}}(?:,\d{{3}})+|{_PLAIN})"
_START, _END = r"(?<![\w.*^/+-])(?<!\d,)", r"(?![\w%*^/-]|[.,]\d)"
_DOTS = r"\.\.[.=]?"
_RANGES = (
    rf"{_START}({_GROUPED})\s*{_DOTS}\s*({_GROUPED}){_END}",
    rf"{_START}({_GROUPED})(?:\s+to\s+|\s*(?:-|->|→|~)\s*)({_GROUPED}){_END}",
    rf"\bbetween\s+({_GROUPED})\s+and\s+({_GROUPED}){_END}",
    rf"\bmin\s*[:=]?\s*({_GROUPED})[\s,;]+max\s*[:=]?\s*({_GROUPED}){_END}",
    rf"[\[(]\s*({_PLAIN})\s*[,;]\s*({_PLAIN})\s*(?:,\s*(?:log|step)[^\])]*)?[\])]",
    rf"\brange\s*[:=]\s*({_PLAIN})(?:\s*[,:]\s*|\s+)({_PLAIN}){_END}(?!\s*,\s*[-+.\d])",
)
_SEVERAL = rf"({_PLAIN}(?:\s*(?:,\s*or\b|[,|/]|or\b)\s*{_PLAIN})+){_END}"
_CHOICES = (
    rf"\b(?:choices?|options?|values|one of)\s*[:=]?\s*[\[({{]?\s*{_SEVERAL}",
    rf"\{{\s*{_SEVERAL}\s*\}}",
)
_LIST = rf"(?:[\[(]\s*|{_START}){_SEVERAL}"
_LABEL = r"\b(?:range|tune|choices?|options?)\s*[:=]"
_LEAD = rf".*(?:{_LABEL}|\brange|\btune)\W*|\W*(?:(?:log|linear|int|in|from|try)\w*\W*)*"
_FIXED = (
    r"(?:^|[#(,;]|\btune:)\s*(?:fixed|frozen|no[ -]?tune|(?:do not|don't) tune)\s*(?:$|[#),;:.])"
)


@dataclass(frozen=True)
class Choices:
    """A list of allowed values."""

    values: tuple[Number, ...]

    def __contains__(self, value: Number) -> bool:
        return value in self.values

    def grid(self) -> Sequence[Number]:
        return self.values


@dataclass(frozen=True)
class Range:
    """An interval that includes both ends. If they are ints, so is every value."""

    low: Number
    high: Number
    log: bool = False
    step: Number | None = None

    def __contains__(self, value: Number) -> bool:
        return self.low <= value <= self.high

    def grid(self) -> Sequence[Number] | None:
        """Every value, unless the range is continuous."""
        if isinstance(self.low, int):
            return range(self.low, int(self.high) + 1, int(self.step or 1))
        if self.step is None:
            return None
        low, step = Decimal(repr(self.low)), Decimal(repr(self.step))
        count = int((Decimal(repr(self.high)) - low) / step) + 1
        return [float(low + index * step) for index in range(count)]

    def snap(self, value: float) -> Number:
        """The nearest value of the grid, or the nearest that is short enough to read."""
        if grid := self.grid():
            return grid[max(0, min(round((value - self.low) / (self.step or 1)), len(grid) - 1))]
        width = self.high - self.low
        digits = 3 - floor(log10(min(width, abs(value)) if self.log else width))
        return min(max(round(value, digits) + 0.0, self.low), self.high)


Span = Choices | Range


def is_fixed(comment: str) -> bool:
    return bool(re.search(_FIXED, comment, re.I))


def read(comment: str, value: Number) -> Span | None:
    """The span that a comment states, if any. A ValueError says what is wrong with it.

    Numbers within a sentence ("takes 2 to 3 seconds") count only if they take in `value`.
    """
    text = re.sub("[–—−]", "-", comment[:300].lower().replace("…", "..")).strip()
    for pattern in _CHOICES:
        if found := re.search(pattern, text):
            return _choices(found[1], value)
    if found := re.search(r"\brange\((-?\d+), *(-?\d+)(?:, *(\d+))?\)", text):
        high = str(int(found[2]) - isinstance(value, int))  # Python's own leaves out the end
        return _range(found[1], high, f"{text} step {found[3]}" if found[3] else text, value)
    for pattern in _RANGES:
        for found in re.finditer(pattern, text):
            inside = _number(found[1]) <= value <= _number(found[2])
            if inside or ".." in found[0] or _stands_alone(found):
                return _range(found[1], found[2], text, value)
    if re.search(rf"\d\S{{0,3}}\s*{_DOTS}\s*[-+.]?\d", text) is None:
        for found in re.finditer(_LIST, text):
            choices = _choices(found[1], value)
            if "/" not in found[1] and _stands_alone(found) or value in choices:
                return choices
        if not re.search(rf"{_LABEL}.*\d", text):
            return None
    raise ValueError("cannot be read as a range")


def _stands_alone(found: re.Match[str]) -> bool:
    before, after = found.string[: found.start()], found.string[found.end() :]
    ends = re.match(r"\s*(?:$|[^\w\s]|log|lin|step|int|incl)", after)
    return bool(re.search(_LABEL, before + found[0]) or ends and re.fullmatch(_LEAD, before))


def _number(text: str) -> float:
    return float(re.sub("[,_]", "", text))


def _whole(words: Sequence[str], value: Number) -> bool:
    """Whether the values are ints. `1e3` can bound an int, while `1.0` asks for a float."""
    if any(abs(_number(word)) > LARGEST for word in words):
        raise ValueError(f"goes beyond the limit of {LARGEST:g}")
    integers = all(_number(it).is_integer() and ("." not in it or "e" in it) for it in words)
    return integers and isinstance(value, int)


def _choices(text: str, value: Number) -> Choices:
    words = re.findall(_PLAIN, text)
    values = (int(_number(it)) if _whole([it], value) else _number(it) for it in words)
    return Choices(tuple(dict.fromkeys(values)))


def _range(first: str, last: str, text: str, value: Number) -> Span:
    stride = re.search(rf"\b(?:step(?: size)?|in steps of)\s*[:=]?\s*({_PLAIN})", text)
    words = [first, last, *(stride.groups() if stride else ())]
    whole = _whole(words, value)
    low, high, *steps = (int(_number(it)) if whole else _number(it) for it in words)
    log = bool(re.search(r"\blog(?:arithmic|uniform|scale)?\b(?!\s+(?!sca|uni|spa)[a-z])", text))
    if low > high:
        raise ValueError("has its larger end first")
    if log and low <= 0:
        raise ValueError("asks for a log scale, which needs both ends above 0")
    if steps and (steps[0] <= 0 or not whole and (high - low) / steps[0] > 10_000):
        raise ValueError("needs a step above 0 that gives at most 10,000 values")
    if low == high:
        return Choices((low,))
    wide = low > 0 and high >= 100 * low and not re.search(r"\blin(?:ear)?\b", text)
    return Range(low, high, log or wide, *steps)


def guess(value: Number, first: Number) -> Range:
    """A range around a value and the one that it began with, so it follows a moving optimum."""
    ends = [*_around(value), *_around(first)]
    kind = int if isinstance(value, int) else float
    return Range(kind(min(ends)), kind(max(ends)), log=min(ends) > 0)


def _around(value: Number) -> tuple[Number, Number]:
    if value < 0:
        low, high = _around(-value)
        return -high, -low
    if isinstance(value, int):
        return (max(1, value // 4), min(value * 4, int(LARGEST))) if value else (0, 8)
    if not value:
        return 0.0, 1.0
    if value < 0.1:
        return _short(value / 10), _short(value * 10)
    if value < 0.9:  # perhaps a probability, so it stays below 1
        return _short(value / 4), 0.99
    if value < 1:  # a momentum or a decay, where the distance from 1 is what counts
        return _short(max(0.5, 1 - (1 - value) * 10)), max(value, _short(1 - (1 - value) / 10))
    return _short(value / 4), min(value * 4, LARGEST)


def _short(value: float) -> float:
    return float(f"{value:.12g}")
