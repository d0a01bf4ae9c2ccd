"""Coverage reports: pytest-cov and coverage.py, jest and vitest, and go test."""

import re
from collections.abc import Iterator
from typing import Any

from .quantities import parse
from .readings import BLANK, Reading

_ABOUT = "coverage cover test tests unit code total overall all files"
_ISTANBUL = ("statements", "branches", "functions", "lines")
_GAP = rf"(?:{BLANK}|[|*])"

_TOTAL = re.compile(rf"^{_GAP}*+TOTAL((?:{_GAP}++\d++){{2,4}}){_GAP}++([\d.]++)%.*", re.M)
_REQUIRED = re.compile(r"^(?:FAIL )?Required test coverage of .{0,60}coverage: ([\d.]++)%", re.M)
_ALL_FILES = re.compile(rf"^{BLANK}*+All files{BLANK}*+((?:\|[^|\n]*+){{4}}).*", re.M)
_SUMMARY = re.compile(r"^(Statements|Branches|Functions|Lines) *+: ([\w.]++)% \( .*", re.M)
_GO = re.compile(r"^(?:ok\s{1,9}(\S++).{0,40}?|\t(\S++)\s{1,9})?coverage: ([\d.]++)% of st.*", re.M)
_GO_TOTAL = re.compile(rf"^total:{BLANK}++\(statements\){BLANK}++([\d.]++)%", re.M)


def from_text(text: str) -> Iterator[Reading]:
    if "TOTAL" in text:
        for match in _TOTAL.finditer(text):
            counts = re.findall(r"\d+", match[1])
            extra = "statements lines branches" if len(counts) > 2 else "statements lines"
            yield _percent("pytest-cov", "coverage", match[2], match[0], extra)
            for name, count in zip(("stmts_total", "stmts_missed"), counts, strict=False):
                yield Reading(name, float(count), match[0][:400], "pytest-cov", tool=True)
    if "Total coverage" in text and not _TOTAL.search(text):
        for match in _REQUIRED.finditer(text):
            yield _percent("pytest-cov", "coverage", match[1], match[0], "statements lines")
    if "All files" in text:
        for match in _ALL_FILES.finditer(text):
            for name, cell in zip(_ISTANBUL, match[1].split("|")[1:], strict=True):
                yield _percent("istanbul", name, cell, match[0])
    elif "% ( " in text:
        for match in _SUMMARY.finditer(text):
            yield _percent("istanbul", match[1].lower(), match[2], match[0])
    if "(statements)" in text:
        for match in _GO_TOTAL.finditer(text):
            yield _percent("go cover", "coverage", match[1], match[0], "statements")
    elif "% of statements" in text:
        found = list(_GO.finditer(text))
        found = [match for match in found if match[1] or match[2]] or found
        for match in found:
            package = match[1] or match[2] or ""
            name = f"{package}.coverage" if package and len(found) > 1 else "coverage"
            reading = _percent("go cover", name, match[3], match[0], f"statements {package}")
            reading.headline = True
            yield reading


def from_json(document: dict[str, Any]) -> Iterator[Reading]:
    if "totals" in document and "meta" in document:
        value = document["totals"]["percent_covered"]
        line = f'"percent_covered": {value}'
        about = "statements lines totals percent_covered"
        yield _percent("pytest-cov", "coverage", str(value), line, about)
    elif isinstance(document.get("total"), dict):
        for name in _ISTANBUL:
            value = document["total"][name]["pct"]
            yield _percent("istanbul", name, str(value), f'"total.{name}.pct": {value}')


def _percent(tool: str, name: str, printed: str, line: str, about: str = "") -> Reading:
    headline = name in ("coverage", "statements")
    value, about = parse(printed).value, f"{_ABOUT} {about}"
    return Reading(name, value, line[:400], tool, "%", tool=True, headline=headline, about=about)
