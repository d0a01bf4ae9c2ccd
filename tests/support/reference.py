"""Writes docs/reference.md from the code: make reference"""

import inspect
from collections import Counter

import msgspec

from support import ROOT, surface
from trialog import events

PAGE = ROOT / "docs/reference.md"
HEAD = """# Reference

Generated from the code by `make reference`. Everything here keeps working in every later release.
The keys of `trialog.toml` are in [Configuration](configuration.md), and `trialog plugins show NAME`
prints a plugin's settings.

## Commands

Data goes to stdout and progress to stderr. Exit 0: it worked, even with no gain; 1: it failed, or a
gate said no; 2: bad usage. `--help` explains each flag.
"""


SAID = {
    "trialog.hookimpl": "The decorator for a plugin's hooks.",
    "trialog.kit.JsonOption": "The type of a command's `--json`.",
    "trialog.kit.StudyArgument": "The type of a command's STUDY.",
    "trialog.kit.StudyOption": "The type of a command's `--study`.",
    "trialog.kit.YesOption": "The type of a command's `--yes`.",
}


def cell(text):
    return " ".join(text.partition("\n\n")[0].split()).replace("|", "\\|")


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines)


def code(words):
    return " ".join(f"`{it}`" for it in words)


def options(command):
    shown = [it for it in command.params if not getattr(it, "hidden", False)]
    return [it for it in shown if it.param_type_name == "option"]


def commands():
    found = {" ".join(path): it for path, it in surface.commands() if path}
    of_run = {it.opts[0]: it for it in options(found["run"])}
    uses = Counter((it.opts[0], it.help) for command in found.values() for it in options(command))
    rows = []
    for name, command in found.items():
        own = [it for it in options(command) if uses[it.opts[0], it.help] < 8]
        own = [it for it in own if it.help != getattr(of_run.get(it.opts[0]), "help", None)]
        flags = [it.opts[0] for it in own]
        flags += [it for it in ("--study", "--json") if it not in flags and has(command, it)]
        shared = len(options(command)) - len(flags)
        words = [it.name.upper() for it in command.params if it.param_type_name == "argument"]
        usage = f"`{' '.join([name, *words])}`"
        listed = "below" if name in ("run", "init") else code(flags) + " and more" * bool(shared)
        rows.append([usage, cell(command.help or ""), listed])
    flags = [[f"`{name}`", cell(it.help)] for name, it in of_run.items()]
    return (
        table(["Command", "Does", "Flags"], rows)
        + '\n"And more" are flags of `run`, and those that chain [workflows](workflows.md).\n'
        + table(["Flag of `run`", "Meaning"], flags)
    )


def has(command, flag):
    return any(flag in it.opts for it in command.params)


def kinds():
    own = [it for it in events.Event.__subclasses__()]
    rows = [
        [f"`{it.kind}`", f"`{it.__name__}`", code(f.name for f in msgspec.structs.fields(it))]
        for it in own
        if it is not events.PluginEvent
    ]
    intro = (
        "\n## Events\n\nThe classes of `trialog.events`. [The record](record.md) explains them.\n"
    )
    return intro + table(["Kind", "Class", "Fields"], rows)


def python():
    rows = [
        [f"`{name}`", cell(it.__doc__ or "") if described(it) else SAID[name]]
        for name, it in surface.public()
        if not name.startswith("trialog.events.")
    ]
    intro = (
        "\n## Python\n\nAll other names are private. `python -m pydoc NAME` gives the details.\n"
    )
    return intro + table(["Name", "Is"], rows)


def described(it):
    return inspect.isclass(it) or inspect.isfunction(inspect.unwrap(it))


def render():
    return HEAD + commands() + kinds() + python()


if __name__ == "__main__":
    PAGE.write_text(render())
