"""The flags of `run`, `resume` and `init`, declared once."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

import typer

from trialog.model.config import overlay

from .files import assignments

F = TypeVar("F", bound=Callable[..., None])
_WHAT, _TRUST, _LIMIT, _AGENT, _WHERE = (
    "The study",
    "Trust",
    "Limits",
    "Agent",
    "Search and compute",
)
_MANY, _SWITCH = list[str], bool

# flag: (type, metavar, panel, help)
_FLAGS: dict[str, tuple[Any, str | None, str, str]] = {
    "name": (str, "STUDY", _WHAT, "Names the study and its branch."),
    "goal": (str, "TEXT", _WHAT, "What the agent is to achieve."),
    "scope": (_MANY, "GLOB", _WHAT, "Files that the agent may change. Repeatable."),
    "verify": (str, "CMD", _WHAT, "Prints the metric."),
    "metric": (str, "NAME", _WHAT, "Which number to read, if there are several."),
    "direction": (str, "higher|lower", _WHAT, "Which way is better."),
    "setup": (str, "CMD", _WHAT, "Readies a checkout; runs again when a lock file changes."),
    "link": (_MANY, "PATH", _WHAT, "An untracked input to share, such as data or .venv."),
    "cache": (_MANY, "PATH", _WHAT, "A build folder that survives between runs."),
    "guard": (str, "CMD", _TRUST, "Must pass for a keep."),
    "protect": (_MANY, "GLOB", _TRUST, "Files that may never change, even in scope."),
    "holdout": (str, "CMD", _TRUST, "A hidden measure that a keep must not make worse."),
    "sealed": (str, "CMD", _TRUST, "A hidden measure that only `confirm` runs."),
    "hide": (_MANY, "GLOB", _TRUST, "Held-out files: protected, and hidden in a sandbox."),
    "bound": (_MANY, "'NAME<=X'", _TRUST, "A limit on any metric that a keep must respect."),
    "min_gain": (str, "VALUE", _TRUST, "The smallest gain worth keeping."),
    "judge": (str, "NAME", _TRUST, "race (default), greedy or pareto."),
    "verifier": (_MANY, "NAME", _TRUST, "A plugin's verifier to add. Repeatable."),
    "seed": (int, "N", _TRUST, "Seeds the search and TRIALOG_SEED."),
    "confine": (_SWITCH, None, _TRUST, "Run agent turns in a sandbox."),
    "no_canary": (_SWITCH, None, _TRUST, "Skip the check that verify measures the candidate."),
    "iterations": (str, "N", _LIMIT, "How many proposals in all, or unlimited. Default: 25."),
    "timeout": (
        str,
        "SECONDS",
        _LIMIT,
        "For one run. In the loop, 3 times the baseline by default.",
    ),
    "max_cost": (str, "USD", _LIMIT, "Start no turn once this is spent."),
    "max_tokens": (str, "N", _LIMIT, "Start no turn once this many are used."),
    "max_time": (str, "8h", _LIMIT, "Start no turn after this much working time."),
    "target": (str, "VALUE", _LIMIT, "Stop when the champion reaches it."),
    "plateau": (str, "N", _LIMIT, "Stop after this many experiments without a gain."),
    "harness": (str, "NAME", _AGENT, "Default: the one agent that is ready."),
    "model": (str, "NAME", _AGENT, "The harness's model."),
    "agent_cmd": (str, "CMD", _AGENT, "A shell command as the agent; the brief is on stdin."),
    "agent": (_MANY, "HARNESS:MODEL", _AGENT, "Several agents that take turns. Repeatable."),
    "explore": (_MANY, "TEXT", _AGENT, "A direction to explore. Repeatable."),
    "policy": (str, "NAME", _WHERE, "climb (default), tree, population or pareto."),
    "workers": (int, "N", _WHERE, "Experiments in flight at once."),
    "slots": (int, "N", _WHERE, "Runs at once."),
    "device": (_MANY, "ID", _WHERE, "A GPU for a slot of its own. Repeatable."),
    "overlap": (_SWITCH, None, _WHERE, "Let work overlap even though the metric is a duration."),
    "backend": (str, "NAME", _WHERE, "Where runs happen: a backend or a compute profile."),
    "set": (_MANY, "KEY=VALUE", _WHERE, "Any other key of trialog.toml. Repeatable."),
}


def with_flags(*only: str, without: tuple[str, ...] = ()) -> Callable[[F], F]:
    """Give a command flags of `run`, by default all, which it takes as `**flags`."""

    def decorate(command: F) -> F:
        signature = inspect.signature(command)
        parameters = list(signature.parameters.values())[:-1]
        for name, (kind, metavar, panel, help) in _FLAGS.items():
            if name in (only or _FLAGS) and name not in without:
                flag = "--" + name.replace("_", "-")
                option = typer.Option(flag, metavar=metavar, help=help, rich_help_panel=panel)
                annotation = Annotated[kind | None, option]  # type: ignore[valid-type]
                parameters.append(
                    inspect.Parameter(
                        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
                    )
                )
        command.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        command.__annotations__ = {it.name: it.annotation for it in parameters}
        return command

    return decorate


def given(flags: dict[str, Any]) -> dict[str, Any]:
    """The flags that were typed, as a table of configuration keys."""
    table = {key: value for key, value in flags.items() if value is not None and value != []}
    if table.pop("no_canary", False):
        table["canary"] = False
    # Naming an agent in one way replaces one that was named in another.
    if "agent_cmd" in table and "agent" not in table:
        table.setdefault("harness", "command")
    if "harness" in table:
        table = {"agent": [], "model": ""} | table
    return overlay(assignments(table.pop("set", [])), table)
