"""Writes a new plugin's package from the templates."""

import re
import shlex
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

import jinja2

from trialog import Plugins, UsageError, kit

from .catalog import survey

# kind: how a study picks one
_USES = {
    "harness": "trialog run --harness {}",
    "backend": "trialog run --backend {}",
    "verifier": "trialog run --verifier {}",
    "policy": "trialog run --policy {}",
    "judge": "trialog run --judge {}",
    "preparer": "trialog run --preparer {}",
    "early-stop": "trialog run --set early_stop={}",
    "skill": "trialog skill {}",
}
_LONGEST = 40


def write(kind: str, name: str, folder: Path | None) -> str:
    """Write the package, over nothing that exists, and return what to do next."""
    if (kind := kind.lower().replace("_", "-")) not in _USES:
        raise UsageError(f"There is no template for {kind!r}. {kit.suggest(kind, _USES)}")
    _check(kind, name)
    module, package = "trialog_" + name.replace("-", "_"), "trialog-" + name.replace("_", "-")
    if find_spec(module):
        raise UsageError(f"A package {module} is installed already. Choose another name.")
    folder = folder or Path(package)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UsageError(
            f"{folder} exists and is not empty. Give --dir a new folder, such as "
            f"{folder.parent / (package + '-2') if folder.name == package else folder / package}."
        )
    files = {
        "pyproject.toml": "pyproject.toml",
        "README.md": "README.md",
        ".gitignore": "gitignore",
        f"{module}/__init__.py": f"{kind}.py",
        f"{module}/py.typed": "",
        f"tests/test_{module.removeprefix('trialog_')}.py": "test.py",
    }
    files |= {
        "harness": {f"{module}/agent.py": "agent.py"},
        "skill": {f"{module}/{name}/SKILL.md": "SKILL.md"},
    }.get(kind, {})
    title, role = (re.sub("[-_]", "", it.title()) for it in (name, kind))
    values = {"kind": kind, "name": name, "module": module, "package": package}
    values |= {"cls": title.removesuffix(role) + role, "title": title, "role": role}
    values |= {"use": _USES[kind].format(name), "version": version("trialog")}
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        undefined=jinja2.StrictUndefined,
        keep_trailing_newline=True,
        trim_blocks=True,
    )
    for path, template in files.items():
        text = template and templates.get_template(f"{template}.jinja").render(values)
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text, encoding="utf-8")
    edit = f"{module}/{name}/SKILL.md" if kind == "skill" else f"{module}/__init__.py"
    return (
        f"Wrote the {kind} {name} to {folder}. In the environment that holds Trialog:\n\n"
        f"  cd {shlex.quote(str(folder))}\n  pip install -e '.[test]'\n  pytest\n\n"
        f"Then edit {edit}, and use it with: {values['use']}"
    )


def _check(kind: str, name: str) -> None:
    joints = "-" if kind == "skill" else "_-"
    if len(name) > _LONGEST or not re.fullmatch(rf"[a-z][a-z0-9]*([{joints}][a-z0-9]+)*", name):
        near = "-".join(re.findall(r"[a-z0-9]+", name.lower()))[:_LONGEST].strip("0123456789-")
        raise UsageError(
            f"A name starts with a letter, and has up to {_LONGEST} lower-case letters, digits and "
            f"single hyphens. Try {near or f'my-{kind}'}."
        )
    # Roles share the table [settings.NAME], so they share their names too.
    rivals = {"skill"} if kind == "skill" else set(Plugins.KINDS) - {"command", "tool"}
    for it in survey()[1]:
        if it["name"] == name and it["kind"] in rivals:
            raise UsageError(
                f"{it['package']} offers a {it['kind']} named {name!r}. Choose another name."
            )
