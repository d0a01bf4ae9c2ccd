"""Finds the counters and the named numbers in one line of a training log."""

import re
from math import isfinite

_STEP = r"steps?|iter(?:ation)?s?|it|updates?|batch(?:es)?|rounds?|episodes?|gen(?:eration)?"
_NUMBER = r"[-+]?(?:(?:\d+(?:,\d{3})*(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?|nan|inf(?:inity)?)"
# A run of digits or letters always makes a token, so no character is looked at often.
_TOKEN = re.compile(
    r"(?P<clock>\d+(?::\d\d)+|\d+-\d\d-\d+|\d+/\d+/\d+)"
    r"|(?P<done>\d+) ?(?:/|of) ?(?P<total>\d+)(?![\w.])"
    rf"|(?P<number>{_NUMBER})(?P<unit>%| ?(?:[mun]?s|it/s|s/it)\b|[a-z]\w*|)"
    r"|(?P<word>[a-z_](?:\w|[-/.@](?=[a-z_])|'s\b|[-@](?=\d))*)"
    r"|(?P<stop>[|,;{}\t]|- )"
)
_COUNTER = re.compile(rf"(?:\w+[ _/.])?(?:(?P<epoch>epochs?|ep)|(?P<step>{_STEP}))")
_RATE = re.compile(r"(?<![a-z])(?:lrm?|learning.rate)(?![a-z])")
# These say how the run is set up or how fast it goes, not how well.
_NO_RESULT = re.compile(
    r"(?<![a-z])(?:eta|dt|time|elapsed|remaining|runtime|sec(?:ond)?s?|mfu"
    r"|tok(?:en)?s?|mem(?:ory)?|seed|size|timestamp)(?![a-z])"
)
_LONGEST_NAME = 40


class Fields:
    """What one line holds.

    `counters` may have `step`, `epoch`, `epochs` (their total), `epochs done` (with a fraction)
    and `share`: how far a bar, a percentage or `step 3/10` has come. `rate` is the first learning
    rate, and `values` has the other numbers that have names.
    """

    def __init__(self, line: str) -> None:
        self.counters: dict[str, float] = {}
        self.values: dict[str, float] = {}
        self.rate: float | None = None
        words: list[str] = []
        for token in _TOKEN.finditer(line.lower()):
            if token["word"] or (token["unit"] and token["number"].isalpha()):  # as in `info`
                words.append(token[0])
                continue
            name, words = " ".join(words[-2:])[-_LONGEST_NAME:], []
            if token["done"]:
                self._fraction(name, float(token["done"]), float(token["total"]))
            elif token["number"]:
                value = float(token["number"].replace(",", ""))
                first = token.start() < 8 and not line[: token.start()].strip("[ ")
                if first and line[token.end() : token.end() + 1] in ("]", ":"):
                    name = "step"
                self._number(name, value, token["unit"], whole="." not in token["number"])

    def _fraction(self, name: str, done: float, total: float) -> None:
        if not (isfinite(total) and done <= total and total):
            return
        counter = _COUNTER.fullmatch(name)
        if counter and counter["epoch"]:
            self.counters |= {"epoch": done, "epochs": total}
        elif counter or not name or "share" not in self.counters:
            self.counters |= {"step": done, "share": done / total}

    def _number(self, name: str, value: float, unit: str, whole: bool) -> None:
        counter = _COUNTER.fullmatch(name)
        if unit == "%" and (counter or not name or name.endswith("progress")):
            if 0 <= value <= 100:
                self.counters.setdefault("share", value / 100)
        elif counter:
            if not unit and 0 <= value < 1e15:
                kind = "step" if counter["step"] else "epoch" if whole else "epochs done"
                self.counters.setdefault(kind, value)
        elif _RATE.search(name):
            self.rate = value if self.rate is None else self.rate
        elif name and unit in ("", "%") and not _NO_RESULT.search(name):
            self.values.setdefault(name, value)
