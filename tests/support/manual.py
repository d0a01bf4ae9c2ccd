"""Reads the manual's pages, and follows their examples as a user would."""

import re
import shlex
import subprocess

from support import ROOT

PATTERNS = (
    "*.md",
    "docs/**/*.md",
    "examples/**/README.md",
    "plugins/*/README.md",
    "plugins/*/docs/*.md",
    "contrib_*/**/README.md",
    "skills/README.md",
    "benchmarks/README.md",
)
PAGES = sorted(path for pattern in PATTERNS for path in ROOT.glob(pattern))
FENCE = re.compile(r"(?ms)^```(\w*)\n(.*?)^```$")


def read(name):
    return (ROOT / name).read_text()


def samples(text, language):
    return [source for kind, source in FENCE.findall(text) if kind == language]


def prose(text):
    return FENCE.sub("", text)


def script(text):
    """A page's steps as bash. A Python block whose first line is `# PATH` is saved as that file."""
    steps = []
    for language, source in FENCE.findall(text):
        if language == "sh":
            steps.append(source)
        elif file := re.match(r"# (\S+\.py)\n", source):
            steps.append(f"printf %s {shlex.quote(source)} > {file[1]}\n")
    return "".join(steps)


def bash(source, folder):
    """Run a script that must succeed, and return its stdout."""
    command = ["bash", "-eo", "pipefail", "-c", source]
    done = subprocess.run(
        command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
