"""`init` and `doctor`."""

from collections.abc import Iterator
from typing import Any

import msgspec
import tomli_w
import typer

from trialog.api import config_checks, readiness
from trialog.model.agents import Readiness
from trialog.model.config import Config
from trialog.model.errors import TrialogError, UsageError
from trialog.plugins.registry import Plugins
from trialog.plugins.selection import build_plugins, check_settings, load_plugins, resolve_profile
from trialog.project import Project

from .common import JsonOption, plain, print_json
from .diagnostics import configure
from .files import read_config
from .options import given, with_flags

_HOOK_RULES = ("destructive", "secrets", "folders")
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


@with_flags()
def init(**flags: Any) -> None:
    """Write a trialog.toml from the flags given, with the rest to fill in."""
    project = Project()
    project.require_user("write trialog.toml")
    root = project.root
    if (path := root / "trialog.toml").exists():
        raise UsageError(f"{path} exists already. Edit it, or move it away first.")
    defaults = msgspec.to_builtins(Config())
    chosen = msgspec.to_builtins(read_config(None, given(flags)))
    table = {key: _without_none(it) for key, it in chosen.items() if it != defaults[key]}
    if found := [it for it in (".venv", "node_modules") if (root / it).is_dir()]:
        table["link"] = list(dict.fromkeys([*table.get("link", ()), *found]))
    hints = [
        f"# {help}\n# {key} = {example}\n\n"
        for key, (example, help) in _TEMPLATE.items()
        if key not in table
    ]
    path.write_text("".join(hints) + tomli_w.dumps(table), encoding="utf-8")
    missing = [key for key in ("scope", "verify", "direction") if key not in table]
    then = f"Fill in {', '.join(missing)}, then" if missing else "Now"
    linked = f", which links {', '.join(table['link'])}" if "link" in table else ""
    typer.echo(f"Wrote {path}{linked}. {then} type: trialog run", err=True)


def _without_none(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: it for key, it in value.items() if it is not None}
    return "unlimited" if value is None else value


def _surroundings() -> tuple[Project | None, Config | None]:
    try:
        project = Project()
    except UsageError:
        return None, None
    file = project.root / "trialog.toml"
    return project, read_config(file) if file.exists() else None


def doctor(json: JsonOption = False) -> None:
    """Check this machine, the agents, the backends and trialog.toml."""
    configure()
    checks = [dict(zip(("check", "status", "detail"), it, strict=True)) for it in _checks()]
    if json:
        print_json(checks)
    else:
        for check in checks:
            print(plain("{status:<8}{check:<20}{detail}".format(**check)))
    raise typer.Exit(1 if any(check["status"] == "problem" for check in checks) else 0)


def _checks() -> Iterator[tuple[str, str, str]]:
    project, config, found = None, None, Plugins()
    try:
        project = Project()
        if not (head := project.git.resolve("HEAD^{commit}")):
            raise UsageError("The repository has no commit yet. Commit your files.")
        yield "repository", "ok", f"{project.root} ({project.git.text('version')})"
        yield "log", "ok", f"{project.data_dir}, {len(project.log.studies())} studies"
    except TrialogError as error:
        yield "repository", "problem" if project else "-", str(error)
    else:
        try:
            if config := _surroundings()[1]:
                found = load_plugins(project, config)
                settled, warnings = config_checks.resolve_config(project, config, head, loop=True)
                cast = build_plugins(project, settled, found)
                warnings += check_settings(settled, cast)
                readiness.preflight(settled, cast)
                yield "trialog.toml", "ok", " ".join(warnings)
        except TrialogError as error:
            yield "trialog.toml", "problem", str(error)
    config = config or Config()
    for kind in ("harness", "backend"):
        profiles = config.compute if kind == "backend" else {}
        for name in sorted({*found.offers(kind), *profiles}):
            yield f"{kind} {name}", *_probe(found, kind, name, config, project)
    for kind in found.KINDS:
        found.offers(kind)
    for problem in found.problems:
        yield "plugin", "problem", problem


def _probe(
    found: Plugins, kind: str, name: str, config: Config, project: Project | None
) -> tuple[str, str]:
    note = ""
    try:
        if kind == "backend":
            config = resolve_profile(msgspec.structs.replace(config, backend=name))
            name = config.backend
        plugin = found.build(kind, name, config, project)
        readiness = plugin.detect()
        if kind == "harness" and plugin.abilities.agent and readiness.ready:
            switches = config.settings.get("safety", {})
            rules = [it for it in _HOOK_RULES if switches.get(it) not in (False, "false")]
            hooked = rules and plugin.abilities.hooks and "safety" in config.preparers
            said = f"in force: {', '.join(rules)}" if hooked else "none; diff checks still apply"
            note = f" (safety hooks: {said})"
    except Exception as error:  # a plugin's failure is this command's subject
        readiness = Readiness(False, str(error))
    return "ok" if readiness.ready else "-", f"{readiness.detail}{note}".strip()
