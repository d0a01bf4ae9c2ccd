"""Fails if a test has no `assert` or `pytest.raises`, since it would cover without checking."""

import ast
import sys
from pathlib import Path


def checks(node):
    return isinstance(node, ast.Assert) or getattr(node, "attr", None) == "raises"


for path in sorted(Path("tests").glob("test_*.py")):
    for node in ast.walk(ast.parse(path.read_bytes())):
        is_test = isinstance(node, ast.FunctionDef) and node.name.startswith("test")
        if is_test and not any(map(checks, ast.walk(node))):
            sys.exit(f"{path}: {node.name} checks nothing.")
