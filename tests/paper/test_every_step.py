"""Every step of the paper pipeline is run by some test."""

import ast
from pathlib import Path

from trialog_paper.stages import catalog

HERE = Path(__file__).parent


def test_every_step_is_run_by_a_test():
    """`runs` fails its test unless the log shows that each step that it names ran to its end."""
    claimed = {
        ast.literal_eval(argument)
        for file in HERE.glob("test_*.py")
        for node in ast.walk(ast.parse(file.read_text()))
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "runs"
        for argument in node.args
    }
    assert claimed == set(catalog())
