"""`init` and `trust`."""

import json
from pathlib import Path
from typing import Annotated, Any

import msgspec
import tomli_w
import typer

from trialog.model.config import Config
from trialog.model.errors import UsageError
from trialog.plugins.trust import revoke as revoke_approval
from trialog.project import Project
from trialog_kit.config.files import NAME, project_config, read_config
from trialog_kit.terminal.flags import given, with_flags
from trialog_kit.terminal.groups import help_group
from trialog_kit.terminal.output import plain
from trialog_kit.trust import approve_files, approve_settings, program_settings

_TEMPLATE = {
    "goal": ('"Make the parser faster"', "What the agent is to achieve."),
    "scope": ('["src/**"]', "Required: the files that the agent may change."),
    "verify": ('"python bench.py"', "Required: a command that prints the metric."),
    "direction": ('"lower"', "Required: higher or lower."),
    "metric": ('"seconds"', "Which number to read, if verify prints several."),
    "guard": ('"python -m pytest -q"', "Must pass for a keep."),
    "link": ('["data"]', "Untracked inputs that runs need."),
    "iterations": ("25", 'A number, or "unlimited".'),
    "max_cost": ("10", "US dollars."),
}


@help_group("Start here", 2)
@with_flags()
def init(**flags: Any) -> None:
    """Write a trialog.toml in this folder from the flags given, with the rest to fill in."""
    project = Project()
    project.require_user("write trialog.toml")
    folder = Path.cwd()
    if (path := folder / NAME).exists():
        raise UsageError(f"{path} exists already. Edit it, or move it away first.")
    defaults = msgspec.to_builtins(Config())
    chosen = msgspec.to_builtins(read_config(None, given(flags, path)))
    table = {key: _without_none(it) for key, it in chosen.items() if it != defaults[key]}
    if found := [it for it in (".venv", "node_modules") if (folder / it).is_dir()]:
        table["link"] = list(dict.fromkeys([*table.get("link", ()), *found]))
    hints = [
        f"# {help}\n# {key} = {example}\n\n"
        for key, (example, help) in _TEMPLATE.items()
        if key not in table
    ]
    path.write_text("".join(hints) + tomli_w.dumps(table), encoding="utf-8")
    approve_settings(project, project_config(project))
    missing = [key for key in ("scope", "verify", "direction") if key not in table]
    then = f"Fill in {', '.join(missing)}, then" if missing else "Now"
    linked = f", which links {', '.join(table['link'])}" if "link" in table else ""
    typer.echo(f"Wrote {path}{linked}. {then} type: trialog run", err=True)


def _without_none(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: it for key, it in value.items() if it is not None}
    return "unlimited" if value is None else value


@help_group("Set up and tidy up", 2)
def trust(
    files: Annotated[
        list[Path] | None,
        typer.Argument(help="Plugin files. Default: those in trialog.toml.", show_default=False),
    ] = None,
    revoke: Annotated[bool, typer.Option("--revoke", help="Take the approval back.")] = False,
) -> None:
    """Let Trialog run this repository's plugin files, and try its programs, as they are now."""
    project = Project()
    project.require_user("approve a plugin file")
    config = Config() if files else project_config(project)
    paths = [it.absolute() for it in files or ()] + [project.root / it for it in config.plugins]
    if revoke:
        for path in paths if files else [*paths, project.root]:
            revoke_approval(path)
    else:
        approve_files(project, paths)
        approve_settings(project, config)
    # As JSON, in which no control character can hide a part.
    table = msgspec.to_builtins(program_settings(config))
    subjects = [*map(str, paths), *(f"{key} = {json.dumps(it)}" for key, it in table.items())]
    for subject in subjects:
        print(plain(f"{'Revoked' if revoke else 'Trusted'}: {subject}"))
    if not subjects:
        typer.echo("No trialog.toml here names a plugin file or a program.", err=True)
