"""JSON, as a document or one object a line, and CSV with a header."""

import csv
import json
import re
from collections.abc import Iterator
from typing import Any

from . import coverage, timing
from .quantities import is_text, parse
from .readings import Reading

_OPENING = re.compile(r"^(?:\{|\[(?=\s{0,80}\{)).*", re.M)
_UNINDENTED = re.compile(r"\n\S")
_DEEPEST = 8
_DECODER = json.JSONDecoder(parse_int=float)
_REPORT_KEYS = {"totals", "total", "machine_info", "results"}


def split_json(text: str) -> tuple[list[Reading], str]:
    """The numbers in the text's JSON, and the text with that JSON blanked."""
    seen: dict[str, tuple[float | str, int, int, int]] = {}
    reports: list[Reading] = []
    rest, done = [], 0
    for start, end, document in _documents(text):
        if isinstance(document, dict) and "Action" in document and "Package" in document:
            rest += [text[done:start].strip("\n"), str(document.get("Output", ""))]  # go test -json
        elif report := _report(document):
            reports += report
            rest.append(text[done:start])
        else:
            for name, printed in _flatten(document, "", 0):
                seen[name] = printed, seen[name][1] + 1 if name in seen else 1, start, end
            rest += [text[done:start], "\0" * (end - start)]  # so that positions still compare
        done = end
    for name, (printed, count, start, end) in seen.items():
        value, unit = (printed, "") if isinstance(printed, float) else parse(printed)
        line = text[start:end] if end - start <= 160 else ""
        shown = line if line and "\n" not in line else f'"{name}": {printed}'[:400]
        reports.append(Reading(name, value, shown, "json", unit, count, start))
        reports[-1].text = count == 1 and is_text(str(printed), value)
    return reports, "".join(rest) + text[done:]


def _documents(text: str) -> Iterator[tuple[int, int, Any]]:
    if text.lstrip()[:1] in ("{", "[") and (whole := _load(text)) is not None:
        yield 0, len(text.rstrip()), whole
        return
    for match in _OPENING.finditer(text):
        start, end = match.span()
        if not match[0].rstrip().endswith(("}", "]")):
            closing = _UNINDENTED.search(text, end)
            end = closing.end() if closing else end
        block = text[start:end].rstrip()
        if block.endswith(("}", "]")) and (document := _load(block)) is not None:
            yield start, end, document


def _load(text: str) -> Any:
    try:
        return _DECODER.decode(text)
    except (ValueError, RecursionError):
        return None


def _report(document: Any) -> list[Reading]:
    if isinstance(document, dict) and not _REPORT_KEYS.isdisjoint(document):
        try:
            return [*coverage.from_json(document), *timing.from_json(document)]
        except (KeyError, TypeError, AttributeError, ValueError):
            pass  # a user's own JSON, which shares a key with a tool's
    return []


def _flatten(node: Any, path: str, depth: int) -> Iterator[tuple[str, float | str]]:
    if isinstance(node, float | str):
        yield path, node
    elif node is None:
        yield path, "null"
    elif isinstance(node, dict) and depth < _DEEPEST:
        if isinstance(name := node.get("name", node.get("metric")), str) and "value" in node:
            node = {name: node["value"]} | {k: v for k, v in node.items() if k != "value"}
        for key, child in node.items():
            yield from _flatten(child, f"{path}.{key[:80]}" if path else key[:80], depth + 1)
    elif isinstance(node, list) and path and node and isinstance(node[0], float):
        yield path, "a list"  # so that an earlier number is not taken for the last
    elif isinstance(node, list) and depth < _DEEPEST:
        for index, child in enumerate(node):
            if isinstance(child, dict):
                label = "" if "value" in child and "name" in child else child.get("name", index)
                inner = f"{path}.{str(label)[:80]}".strip(".")
                yield from _flatten(child, inner, depth + 1)


def table(text: str) -> Iterator[Reading]:
    """The last filled cell of each column, if the whole text is CSV or TSV with a header."""
    header, _, body = text.strip().partition("\n")
    delimiter = max(",\t;", key=header.count)
    if not body or not re.fullmatch(rf"[\w ./@%()\"{delimiter}-]{{3,4000}}", header):
        return
    names = [name.strip(' "') for name in header.split(delimiter)]
    if len(names) < 2 or any(name[:1].isdigit() for name in names):
        return
    cells: dict[str, tuple[str, list[str], int]] = {}
    try:
        for row in filter(None, csv.reader(body.split("\n"), delimiter=delimiter)):
            if len(row) != len(names):
                return
            if len(row) == 2 and names[1].lower() == "value":
                pairs = [(row[0][:80], row[1])]
            else:
                pairs = list(zip(names, row, strict=True))
            for name, cell in pairs:
                if name and cell.strip():
                    cells[name] = cell, row, cells.get(name, ("", [], 0))[2] + 1
    except csv.Error:
        return
    for name, (cell, row, count) in cells.items():
        value, unit = parse(cell)
        line = delimiter.join(row[:40])[:400]
        yield Reading(name, value, line, "csv", unit, count, text=is_text(cell, value))
