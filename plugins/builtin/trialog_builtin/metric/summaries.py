"""Reads the summaries of test runners and linters, and scikit-learn's classification report."""

import re
from collections.abc import Iterator

from .readings import Reading

_PYTEST = re.compile(
    r"^(?:=++ )?(no tests ran|(?:\d{1,9} (?:subtests )?[a-z]{1,12}+(?:, )?){1,12}+) in [\d.]++s.*",
    re.M,
)
_JEST = re.compile(r"^ *+Tests(?:: ++(?=.*\d total)| {2,}+(?=.*\(\d++\)$))(\d.{0,200})", re.M)
_OUTCOME = re.compile(r"(\d{1,9}) (passed|failed|error|skipped)")
_NOT_RUN = re.compile(r"Interrupted: |stopping after \d|Test suite failed to run|Failed Suites \d")
_LINT = re.compile(
    r"^(?:Found (\d{1,9}) errors?(?:\.| in | \().*|Success: no issues found.*|All checks passed!)",
    re.M,
)
_ESLINT = re.compile(r"^✖ (\d{1,9}) problems? \((\d{1,9}) errors?, (\d{1,9}) warnings?\)", re.M)
_UNPARSED = re.compile(r"prevented further checking|invalid-syntax|SyntaxError: |Parsing error: ")
_PYLINT = re.compile(r"^Your code has been rated at (-?\d{1,9}\.\d++)/10.*", re.M)
_SCORES = r" ++(\d\.\d++)"
_AVERAGE = re.compile(rf"^ *+(macro|micro|weighted|samples) avg{_SCORES * 3} ++[\d.]++$", re.M)
_ACCURACY = re.compile(rf"^ *+accuracy{_SCORES} ++[\d.]++$", re.M)


def from_text(text: str) -> Iterator[Reading]:
    """The last of each name. A count that a tool leaves out, as in `9 passed`, is 0."""
    found: dict[str, Reading] = {}
    for reading in (*_tests(text), *_lints(text), *_classification(text)):
        if earlier := found.get(reading.name):
            reading.count += earlier.count
        found[reading.name] = reading
    yield from found.values()


def _tests(text: str) -> Iterator[Reading]:
    runners = ("pytest", " in ", _PYTEST), ("jest", "Tests", _JEST)
    for tool, marker, pattern in runners:
        matches = list(pattern.finditer(text)) if marker in text else []
        cut_short = bool(matches and _NOT_RUN.search(text))
        for match in matches:
            counts = {word: int(count) for count, word in _OUTCOME.findall(match[1])}
            if not counts:
                continue
            # A test that errors has not been mended.
            counts["failed"] = counts.get("failed", 0) + counts.get("error", 0)
            for name, about in (("passed", "passing"), ("failed", "failing failures")):
                reading = _stated(tool, name, counts.get(name, 0), match, f"test tests {about}")
                reading.doubt = "count leaves out tests that never ran" * cut_short
                yield reading
            yield _stated(tool, "skipped", counts.get("skipped", 0), match, "test tests")


def _lints(text: str) -> Iterator[Reading]:
    found, about = [], "lint linter type mypy ruff tsc eslint"
    if "Found " in text or "Success: " in text or "All checks" in text:
        found += [_stated("linter", "errors", it[1] or 0, it, about) for it in _LINT.finditer(text)]
    for match in _ESLINT.finditer(text) if "✖" in text else ():
        for name, count in zip(("problems", "errors", "warnings"), match.groups(), strict=True):
            found.append(_stated("eslint", name, count, match, about))
    # A file that cannot be parsed counts as one error, however many it holds.
    doubt = "count leaves out a file with a syntax error" * bool(found and _UNPARSED.search(text))
    for reading in found:
        reading.doubt = doubt
        yield reading
    for match in _PYLINT.finditer(text) if "rated at" in text else ():
        yield _stated("pylint", "rating", match[1], match, "pylint lint code score")


def _classification(text: str) -> Iterator[Reading]:
    if "f1-score" not in text:
        return
    for match in _ACCURACY.finditer(text):
        yield _stated("scikit-learn", "accuracy", match[1], match, "")
    for match in _AVERAGE.finditer(text):
        for name, score in zip(("precision", "recall", "f1"), match.groups()[1:], strict=True):
            yield _stated("scikit-learn", f"{match[1]} {name}", score, match, "avg score")


def _stated(tool: str, name: str, value: str | int, match: re.Match[str], about: str) -> Reading:
    reading = Reading(name, float(value), match[0][:400], tool, position=match.start(), tool=True)
    reading.summary, reading.about = True, f"{about} {tool} number count"
    return reading
