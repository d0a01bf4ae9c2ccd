"""Finds the tunable constants of a Python file, and rewrites them and nothing else."""

import ast
import io
import re
import tokenize
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import trialog

from . import spans
from .spans import Number, Span

# A luckier seed is no gain, and a version number is no setting.
_NO_SETTING = re.compile(r"^_|(^|_)(seed|random_state|version)($|_)", re.I)
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


@dataclass(frozen=True)
class Constant:
    """A module-level number that can be tuned, and where it is written."""

    path: str
    name: str
    value: Number
    span: Span | None  # as its comment states it
    line: int
    columns: tuple[int, int]  # of the literal, in the line's UTF-8 bytes

    @property
    def key(self) -> str:
        return f"{self.path}:{self.name}"


def find(path: str, source: bytes) -> list[Constant]:
    """The file's tunable constants.

    Raises SyntaxError for a file that is not Python, and UsageError for a bad range.
    """
    try:
        lines, _ = _decode(source)
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse("".join(lines))
    except (ValueError, RecursionError) as error:
        raise SyntaxError(str(error)) from None
    assignments = Counter(_bound(module))
    found, preamble = [], True
    for statement in module.body:
        preamble &= not isinstance(statement, _DEFINITIONS)
        match statement:
            case ast.Assign([ast.Name(name)], node) | ast.AnnAssign(ast.Name(name), _, node) if (
                node and (value := _literal(node)) is not None and node.lineno == node.end_lineno
            ):
                rest = lines[node.lineno - 1].encode()[node.end_col_offset :].decode()
            case _:
                continue
        comment = rest.lstrip(" \t);")
        comment = comment[1:].strip() if comment.startswith("#") else ""
        if spans.is_fixed(comment):
            continue
        try:
            span = spans.read(comment, value)
        except ValueError as error:
            raise trialog.UsageError(
                f"{path}, line {node.lineno}: the comment on {name} ({comment[:80]!r}) {error}. "
                "Write it like `# 1..8`, `# 1e-5..1e-2 log`, `# choices: 16, 32, 64` or "
                "`# fixed`, and commit."
            ) from None
        plain = (preamble or name.isupper()) and not _NO_SETTING.search(name)
        if span or plain and assignments[name] == 1:
            columns = node.col_offset, node.end_col_offset or 0
            found.append(Constant(path, name, value, span, node.lineno, columns))
    return list({it.name: it for it in found}.values())  # of two assignments, the last one holds


def rewrite(source: bytes, values: Mapping[Constant, Number]) -> bytes:
    lines, encoding = _decode(source)
    for it in sorted(values, key=lambda it: it.columns, reverse=True):
        line = bytearray(lines[it.line - 1].encode())
        line[slice(*it.columns)] = repr(values[it]).encode()
        lines[it.line - 1] = line.decode()
    return "".join(lines).encode(encoding)


def _decode(source: bytes) -> tuple[list[str], str]:
    encoding, _ = tokenize.detect_encoding(iter(source.splitlines(keepends=True)).__next__)
    return io.StringIO(source.decode(encoding), newline="").readlines(), encoding


def _literal(node: ast.expr) -> Number | None:
    match node:
        case ast.Constant(bool()):
            return None
        case ast.Constant(int() | float() as value) if not value or 1e-99 < value <= spans.LARGEST:
            return value
        case ast.UnaryOp(ast.USub(), ast.Constant() as inner) if (
            size := _literal(inner)
        ) is not None:
            return -size
    return None


def _bound(module: ast.Module) -> Iterator[str]:
    """Each binding of a module-level name. One that is bound twice is a variable."""
    pending: list[ast.AST] = [module]
    while pending:
        node = pending.pop()
        if isinstance(node, _DEFINITIONS):
            yield from (n for it in ast.walk(node) if isinstance(it, ast.Global) for n in it.names)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id
        else:
            pending += ast.iter_child_nodes(node)
