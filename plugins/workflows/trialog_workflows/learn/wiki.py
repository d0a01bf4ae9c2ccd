"""Which pages a wiki has, and the manifest and index that list them."""

import posixpath
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from urllib.parse import quote

import msgspec
from msgspec import Struct

from trialog import UsageError, kit

from ..shared.prose import page, slug
from .markup import SUFFIXES

MANIFEST, INDEX, MOST_MODULES = "wiki/wiki-manifest.json", "wiki/index.md", 10
_NOT_A_MODULE = re.compile(
    r"(^|/)(\.|(tests?|docs?|wiki|examples?|vendor|node_modules)/|test_|__init__\.|[^./]*$)"
    r"|\.(md|rst|txt|json|toml|ya?ml|lock|cfg|ini|csv|tsv|png|jpe?g|gif|svg|ico|pdf|typed)$"
)
_GENERAL = {
    "wiki/architecture.md": "The parts of the system, how data and control pass between them, and "
    "why it is divided so. Include a Mermaid diagram.",
    "wiki/glossary.md": "The project's own terms in alphabetical order, each with its meaning here "
    "and the place where the code defines it.",
    "wiki/onboarding.md": "A new contributor's first day: setting up, running the tests, what to "
    "read in which order, making a first change, and the traps.",
}


class Entry(Struct):
    status: str


class Manifest(Struct):
    version: str
    pages: dict[str, Entry]
    generation_status: str = "in_progress"


def plan(files: Sequence[str], named: Sequence[str]) -> dict[str, str]:
    """Each page's purpose. Modules come first, so that the general pages can link to them."""
    planned: dict[str, str] = {}
    for module in dict.fromkeys([_find(it, files) for it in named] or _modules(files)):
        name = slug(posixpath.splitext(posixpath.basename(module))[0])
        while f"wiki/modules/{name}.md" in planned:
            name += "-2"
        planned[f"wiki/modules/{name}.md"] = (
            f"The module {module}: what it is responsible for, its key files, its interface, what "
            "it depends on, and what to know before changing it."
        )
    return planned | _GENERAL


def finished(text: str) -> set[str]:
    try:
        pages = msgspec.json.decode(text, type=Manifest).pages
    except msgspec.DecodeError as error:
        raise UsageError(f"{MANIFEST} is damaged ({error}). Start afresh with --force.") from None
    return {path for path, it in pages.items() if it.status == "generated"}


def manifest(statuses: Mapping[str, str]) -> str:
    state = "in_progress" if "pending" in statuses.values() else "complete"
    data = Manifest("1", {path: Entry(it) for path, it in statuses.items()}, state)
    return msgspec.json.format(msgspec.json.encode(data)).decode() + "\n"


def index(paths: Sequence[str], existing: Sequence[str]) -> str:
    lines = []
    for path in sorted(paths, key=lambda it: (it.count("/"), it)):
        link = path.removeprefix("wiki/")
        name = link.removesuffix(".md")
        lines.append(f"- [{name}]({quote(link)})" if path in existing else f"- {name} (pending)")
    return page("Wiki", "\n".join(lines))


def _modules(files: Sequence[str]) -> list[str]:
    """The largest entries of the folder at which the source code branches."""
    if not (code := [it for it in files if not _NOT_A_MODULE.search(it)]):
        return []
    # A script at the root, such as setup.py, must not make one module of the whole of src/.
    nested = [it for it in code if "/" in it]
    code = nested if len(nested) > len(code) / 2 else code
    root = posixpath.commonpath([posixpath.dirname(it) for it in code])
    depth = root.count("/") + 2 if root else 1
    sizes = Counter("/".join(it.split("/")[:depth]) for it in code)
    return [name for name, _ in sizes.most_common(MOST_MODULES)]


def _find(name: str, files: Sequence[str]) -> str:
    files = [it for it in files if not it.endswith(SUFFIXES)]  # a module's page has its name
    paths = {"/".join(it.split("/")[:n]) for it in files for n in range(1, it.count("/") + 2)}
    wanted = posixpath.normpath(name)
    fitting = sorted(it for it in paths if f"/{posixpath.splitext(it)[0]}".endswith(f"/{wanted}"))
    if wanted in paths or len(fitting) == 1:
        return wanted if wanted in paths else fitting[0]
    if fitting:
        raise UsageError(f"The module {name!r} could be {' or '.join(fitting[:5])}. Give its path.")
    raise UsageError(f"No committed module in scope is named {name!r}. {kit.suggest(name, paths)}")
