"""Timing reports: hyperfine, pytest-benchmark, vitest bench, go test, criterion, timeit, time."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from .quantities import parse
from .readings import BLANK, Reading

_ABOUT = "time runtime duration latency elapsed benchmark bench run execution"
_MEAN = f"{_ABOUT} mean"
_WALL = f"{_ABOUT} wall clock real total"
_SPAN = r"[\d.,e+-]{1,30}+ ?[a-zµμ]{1,4}"  # 954.1 ms
_ = rf"{BLANK}*+"

_HYPERFINE = re.compile(
    rf"^{_}(?:Benchmark #?\d++: (.*)"
    rf"|Time \((?:mean|abs)[^)\n]{{0,12}}\):{_}({_SPAN})"
    rf"(?:[^\[\n]*+\[User: ({_SPAN}), System: ({_SPAN}))?.*"
    rf"|Range \(min[^)\n]{{0,12}}\):{_}({_SPAN}) \S++{_}({_SPAN}).*)",
    re.M,
)
_GO = re.compile(r"^(?:pkg: (\S++)|(Benchmark\S*+)[ \t]++\d++[ \t]++(\d.*))", re.M)
_CRITERION = re.compile(
    rf"^(?:(\S.{{0,99}})\n(?= {{24}}time:))?(.{{0,100}}?)time:   \[{_SPAN} ({_SPAN}) {_SPAN}\]"
    r"(?:\n +thrpt:  \[\S+ \S+ (\S+) ([KMG]?)(\S+) .*)?",
    re.M,
)
_BENCHER = re.compile(rf"^test (.{{1,200}}?) \.\.\. bench:{_}({_SPAN})/iter.*", re.M)
_TIMEIT = re.compile(rf"^{_}\d++ loops?, best of \d++: ({_SPAN}) per loop", re.M)
_CLOCKS = r"[\d.,:hms]{1,30}+"
_TIMES = [
    (marker, re.compile(pattern, re.M))
    for marker, pattern in (
        ("real", rf"^{_}real{_}(?P<real>\d{_CLOCKS})$(?:\nuser{_}(?P<user>{_CLOCKS})"
                 rf"\nsys{_}(?P<sys>{_CLOCKS}))?"),
        (" real ", rf"^{_}(?P<real>{_CLOCKS}) real{_}(?P<user>{_CLOCKS}) user{_}"
                   rf"(?P<sys>{_CLOCKS}) sys"),
        ("elapsed ", r"(?<![\d.])(?P<user>[\d.]{1,30}+)user (?P<sys>[\d.]{1,30}+)system "
                     r"(?P<real>[\d.:]{1,30}+)elapsed(?:.{0,60} (?P<kb>\d++)maxresident\)k)?"),
        ("(wall clock)", rf"^{_}Elapsed \(wall clock\) time \(.{{0,20}}\): (?P<real>{_CLOCKS})"),
        ("% cpu ", rf"(?<= )(?P<user>{_CLOCKS}) user (?P<sys>{_CLOCKS}) system \d++% cpu "
                   rf"(?P<real>{_CLOCKS}) total"),
    )
]  # fmt: skip


def from_text(text: str) -> Iterator[Reading]:
    if "Time (" in text:
        yield from _hyperfine(text)
    if "Name (time in " in text:
        yield from _pytest_benchmark(text)
    if " hz " in text:
        yield from _vitest(text)
    if "Benchmark" in text:
        yield from _go(text)
    if "time:   [" in text:
        yield from _criterion(text)
    if "... bench:" in text:
        for match in _BENCHER.finditer(text):
            yield _stat("cargo bench", match[1].strip(), "mean", match[2], match[0])
    if " per loop" in text:
        for match in _TIMEIT.finditer(text):
            yield _stat("timeit", "", "mean", match[1], match[0], "best per loop")
    for marker, pattern in _TIMES:
        for match in pattern.finditer(text) if marker in text else ():
            yield from _time(match)


def from_json(document: dict[str, Any]) -> Iterator[Reading]:
    if "machine_info" in document:
        tool = "pytest-benchmark"
        entries = [(it["name"], it["stats"]) for it in document["benchmarks"]]
    else:
        tool = "hyperfine"
        entries = [(it["command"], it) for it in document.get("results", ()) if "times" in it]
    for name, stats in entries:
        subject = "" if tool == "hyperfine" and len(entries) == 1 else str(name)
        for stat in ("mean", "median", "min", "max", "stddev", "user", "system"):
            if isinstance(value := stats.get(stat), float):
                line = f'{name}: "{stat}": {value}'
                yield _stat(tool, subject, stat, f"{value} s", line, f"results {name}")


def _stat(tool: str, subject: str, stat: str, printed: str, line: str, about: str = "") -> Reading:
    """A benchmark's mean goes by the benchmark's name, and the rest by `NAME.STAT`."""
    value, unit = parse(printed)
    headline, subject = stat == "mean", subject[:200]
    name = (subject or stat) if headline or not subject else f"{subject}.{stat}"
    about = f"{_MEAN if headline else _ABOUT * (unit == 's')} {about[:200]}"
    return Reading(name, value, line[:400], tool, unit, tool=True, headline=headline, about=about)


def _hyperfine(text: str) -> Iterator[Reading]:
    found = list(_HYPERFINE.finditer(text))
    several = sum(bool(match[2]) for match in found) > 1
    command, index = "", 0
    for match in found:
        command, index = match[1] or command, index + bool(match[2])
        # A lone command goes unnamed, since it may hold a seed or a path that differs by run.
        subject = (command or f"Benchmark {index}") if several else ""
        stats = zip(("mean", "user", "system", "min", "max"), match.groups()[1:], strict=True)
        for stat, printed in stats:
            if printed:
                yield _stat("hyperfine", subject, stat, printed, match[0], f"wall {command}")


def _pytest_benchmark(text: str) -> Iterator[Reading]:
    columns: list[tuple[str, str]] = []
    unit = ""
    for line in text.split("\n"):
        if header := re.match(r"Name \(time in (\w+)\)(.{1,2000})", line):
            unit, columns = header[1], re.findall(r"(\w+)(?: \(([KM]?)ops/s\))?", header[2].strip())
        elif not line.strip():
            columns = []
        elif columns and len(line) < 2000:
            row = re.sub(r" \((?:>?[\d.]+|inf)\)", "", line).rsplit(None, len(columns))
            if len(row) <= len(columns) or not row[1][0].isdigit():
                continue
            for (column, multiple), cell in zip(columns, row[1:], strict=True):
                if column == "OPS":
                    yield _stat("pytest-benchmark", row[0], "ops", cell + multiple, line)
                elif column not in ("Outliers", "Rounds", "Iterations"):
                    yield _stat("pytest-benchmark", row[0], column.lower(), cell + unit, line)


def _vitest(text: str) -> Iterator[Reading]:
    columns: list[str] = []
    for line in text.split("\n"):
        if re.match(r" ++name ++hz ", line):
            columns = line.split()[1:20]
        elif columns and line.lstrip().startswith("· "):
            row = re.sub(r" (fastest|slowest)$", "", line.strip()[2:]).rsplit(None, len(columns))
            for column, cell in zip(columns, row[1:], strict=False):
                if column == "mean" and (hz := parse(row[1]).value) > 0:
                    # The column is rounded to 0.1 µs, and `hz` is its exact inverse.
                    yield _stat("vitest", row[0], column, f"{1 / hz:.9g} s", line)
                elif column not in ("rme", "samples"):
                    unit = "" if column == "hz" else " ms"
                    yield _stat("vitest", row[0], column, cell + unit, line)


def _go(text: str) -> Iterator[Reading]:
    rows, package = [], ""
    packages, suffixes = defaultdict(set), defaultdict(set)
    for match in _GO.finditer(text):
        package = (match[1] or package)[:200]
        if match[2]:
            name = re.sub(r"-\d{1,4}$", "", match[2])  # the number of processors
            packages[name].add(package)
            suffixes[name].add(match[2])
            rows.append((package, name, match))
    for package, name, match in rows:
        subject = match[2] if len(suffixes[name]) > 1 else name
        subject = f"{package}.{subject}" if len(packages[name]) > 1 else subject
        cells = match[3][:400].split()
        for cell, unit in zip(cells[::2], cells[1::2], strict=False):
            if unit == "ns/op":
                yield _stat("go test", subject, "mean", f"{cell} ns", match[0], f"op {match[2]}")
            else:
                yield _stat("go test", subject, unit, cell, match[0])


def _criterion(text: str) -> Iterator[Reading]:
    for match in _CRITERION.finditer(text):
        name = match[2].strip() or (match[1] or "").strip()  # a long name has its own line
        line = next(line for line in match[0].split("\n") if "time:   [" in line)
        yield _stat("criterion", name, "mean", match[3], line)
        if match[4]:
            unit = match[5] + (match[6] if match[6].endswith("B/s") else f" {match[6]}")
            yield _stat("criterion", name, "thrpt", f"{match[4]}{unit}", match[0].split("\n")[-1])


def _time(match: re.Match[str]) -> Iterator[Reading]:
    line = match[0][:400].strip().partition("\n")[0]
    for name, printed in match.groupdict().items():
        if printed and name == "kb":
            yield Reading("max_rss_kb", float(printed), line, "time", tool=True, about="memory")
        elif printed:
            value = parse(printed.replace(",", ".")).value
            about, headline = (_WALL, True) if name == "real" else ("time cpu", False)
            yield Reading(name, value, line, "time", "s", tool=True, headline=headline, about=about)
