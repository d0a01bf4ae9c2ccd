"""`trialog skill`."""

from pathlib import Path
from typing import Annotated

import typer

import trialog
from trialog import kit


@kit.help_group("Work beside an agent")
def skill(
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="[NAME | install [NAME...]]", help="Default: list them all."),
    ] = None,
    user: Annotated[
        bool, typer.Option("--user", help="With install: for all your projects, under your home.")
    ] = False,
    json: kit.JsonOption = False,
) -> None:
    """List the skills, print one, or `install` them where coding agents look."""
    project, words = _project(), [word.strip().lower() for word in names or []]
    config = kit.project_config(project) if project else trialog.Config()
    skills, problems = kit.find_skills(project, config)
    for problem in problems:
        typer.echo(kit.plain(f"warning: {problem}"), err=True)
    if words[:1] == ["install"]:
        chosen = [_named(skills, word) for word in words[1:]] or list(skills.values())
        _install(chosen, project, user, json)
    elif user:
        raise trialog.UsageError("--user goes with install: trialog skill install --user")
    elif words and words != ["list"]:
        _print([_named(skills, word) for word in words], json)
    elif json:
        kit.print_json([_view(it) for it in skills.values()])
    else:
        for it in skills.values():
            print(kit.plain(f"{it.name:<20}{it.description}"))


def _project() -> "trialog.Project | None":
    try:
        return trialog.Project()
    except trialog.UsageError:
        return None


def _named(skills: "dict[str, kit.Skill]", word: str) -> "kit.Skill":
    bare = word.replace("_", "-").removeprefix("trialog-")
    for name in (word, bare, f"trialog-{bare}"):
        if name in skills:
            return skills[name]
    raise trialog.UsageError(f"No skill is named {word!r}. {kit.suggest(bare, skills)}")


def _view(it: "kit.Skill") -> dict[str, object]:
    return {"name": it.name, "description": it.description, "path": str(it.folder), "own": it.own}


def _print(skills: "list[kit.Skill]", json: bool) -> None:
    for it in skills:
        if json:
            kit.print_json(_view(it) | {"text": it.body.strip()})
            continue
        print(kit.plain(it.body.strip()))
        if any(path.name != "SKILL.md" for path in it.folder.iterdir()):
            print(kit.plain(f"\nThis skill's other files are in {it.folder}"))


def _install(
    skills: "list[kit.Skill]", project: "trialog.Project | None", user: bool, json: bool
) -> None:
    from .install import install

    if project and project.in_session:
        raise trialog.TrialogError("In a session, read a skill with `trialog skill NAME`.")
    if not (user or project):
        raise trialog.UsageError("This is not a git checkout. Go to one, or pass --user.")
    outcomes = install(skills, project.root if project and not user else Path.home())
    if json:
        kit.print_json([{"path": str(path), "outcome": it} for path, it in outcomes.items()])
        return
    for path, outcome in outcomes.items():
        print(f"{outcome:<10}{path}")
    if "skipped" in outcomes.values():
        typer.echo("A skipped skill is yours, or you edited it. Delete it to get ours.", err=True)
