"""Finds the committed scripts that a command names, so that they can be protected."""

import posixpath
import re

from trialog.project import Project

_SCRIPT = re.compile(r"\.(py|sh|bash|[cm]?[jt]s|rb|pl|R|jl|lua|awk|jq|php|go)$")
_FOLDER = re.compile(r"""(?:\bcd|\s-C)\s+(?:'([^']+)'|"([^"]+)"|([^\s'";&|]+))""")
TASK_FILES = {
    "make": "Makefile",
    "just": "justfile",
    "npm": "package.json",
    "yarn": "package.json",
    "pnpm": "package.json",
}


def scripts_named(project: Project, commit: str, command: str) -> list[str]:
    """The committed scripts that a command names, as files, modules or a task runner's file."""
    entries = project.git.entries(commit)
    folders = [""]
    for spellings in _FOLDER.findall(command):
        folders += [posixpath.join(folder, "".join(spellings)) for folder in folders[:16]]
    words = [w for found in re.findall(r"'([^']+)'|\"([^\"]+)\"", command) for w in found if w]
    words += re.findall(r"[^\s'\";&|<>()=`]+", command.replace("::", " "))
    modules = [it.replace(".", "/") for it in re.findall(r"\s-m\s*([\w.]+)", command)]
    words += [module + ending for module in modules for ending in (".py", "/__main__.py")]
    runners = [TASK_FILES[word] for word in words if word in TASK_FILES]
    found = []
    for word in words + runners:
        for path in (posixpath.normpath(posixpath.join(folder, word)) for folder in folders):
            mode = entries.get(path, ("",))[0]
            if mode and (mode == "100755" or _SCRIPT.search(path) or word in runners):
                found.append(path)
    return list(dict.fromkeys(found))
