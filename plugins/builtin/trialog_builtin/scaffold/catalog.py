"""What is installed, and the settings that each plugin declares."""

import inspect
from typing import Any

import typer

import trialog
from trialog import kit

from .settings import as_toml, describe


def survey() -> tuple[trialog.Plugins, list[dict[str, Any]], list[str]]:
    """The plugins, with those of the repository's trialog.toml; a row for each offer; problems."""
    try:
        project = trialog.Project()
    except trialog.UsageError:
        project = None
    config = kit.project_config(project) if project else trialog.Config()
    files = [project.root / it for it in config.plugins] if project else []
    found = trialog.Plugins(files, trusted_only=True)
    rows = [
        {"kind": kind, "name": name, "package": offer.package, "summary": _summary(offer.factory)}
        for kind in found.KINDS
        for name, offers in sorted(found.offers(kind).items())
        for offer in offers
    ]
    skills, problems = kit.find_skills(project, config)
    rows += [
        {"kind": "skill", "name": it.name, "package": it.package, "summary": it.description}
        for it in skills.values()
        if it.package
    ]
    return found, rows, [*found.problems, *problems]


def print_all(json: bool) -> None:
    """Print every offer, and a warning for each problem."""
    _, rows, problems = survey()
    if json:
        kit.print_json(rows)
    else:
        width = max(len(it["name"]) for it in rows)
        for it in rows:
            summary = it["summary"].partition(". ")[0] if it["kind"] == "skill" else it["summary"]
            print(kit.plain(f"{it['kind']:<15}{it['name']:<{width}} {it['package']:<19} {summary}"))
    for problem in problems:
        typer.echo(kit.plain(f"warning: {problem}"), err=True)


def print_one(name: str, json: bool) -> None:
    """Print the offers of one name, with their settings."""
    found, rows, problems = survey()
    if not (named := [it for it in rows if it["name"] == name]):
        advice = " ".join([*problems, kit.suggest(name, {it["name"] for it in rows})])
        raise trialog.UsageError(f"No plugin offers {name!r}. {advice}")
    for it in named:
        schema = it["kind"] != "skill" and found.settings(it["kind"], name)
        it["settings"] = describe(schema) if schema else []
    if json:
        kit.print_json(named)
        return
    for it in named:
        print(kit.plain("# The {kind} {name}, of {package}: {summary}".format(**it)))
    settings = {entry["key"]: entry for it in named for entry in it["settings"]}
    if settings:
        print(kit.plain(as_toml(name, settings.values())), end="")
    elif any(it["kind"] == "command" for it in named):
        print(f"# See: trialog {name} --help")
    else:
        print("# It has no settings.")


def _summary(factory: Any) -> str:
    text = factory.info.help if isinstance(factory, typer.Typer) else inspect.getdoc(factory)
    return text.partition("\n")[0] if isinstance(text, str) else ""
