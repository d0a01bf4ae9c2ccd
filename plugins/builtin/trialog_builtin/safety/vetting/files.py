"""The rules about paths: secret files, and folders that an agent should keep out of."""

import glob
import os
import re
from fnmatch import fnmatchcase
from itertools import islice

from .shell import Refusal

DEPENDENCIES = {"node_modules", "bower_components", ".venv", "venv", "site-packages", ".tox"}
PRODUCTS = {"build", "dist", "target", "coverage", "__pycache__", ".next", ".nuxt", ".git"}

_SECRET = re.compile(
    r"(^|/)("
    r"\.env(rc|\.[^/]+)?|[._]netrc|\.pgpass|\.pypirc|\.git-credentials|\.htpasswd|\.vault-token"
    r"|id_(rsa|dsa|ecdsa|ed25519)|\.?credentials\.(json|toml|ya?ml)|secrets?\.(json|toml|ya?ml)"
    r"|[^/]+\.(pem|p12|pfx|jks|keystore)|\.(ssh|aws|gnupg|kube|azure)(/.*)?|\.config/gcloud(/.*)?"
    r"|\.docker/config\.json|gh/hosts\.yml|(\.codex|opencode)/auth\.json|huggingface/token"
    r"|kaggle\.json|\.modal\.toml"
    r"|etc/shadow|proc/[^/]+/environ"
    r")$",
    re.I,
)
# These are also ordinary words, as in `process.env` or `user.key`, so the file has to exist.
_SECRET_IF_THERE = re.compile(r"(^|/)([^/]+\.(key|env)|credentials|secrets?|\.npmrc)$", re.I)
_HARMLESS = re.compile(r"\.(example|sample|template|dist|test|pub)$|/cacert\.pem$", re.I)
_PROGRAM = re.compile(r"/\.?bin/[^/*?]+$")
_WILD = re.compile(r"[*?\[]")
_MOST_MATCHES = 200


class Files:
    """Judges paths for a worktree at `root`.

    `ignore` and `allow` hold regular expressions over paths relative to it. Each of `ignore` comes
    with whether it shuts or opens a path, and the last that matches decides.
    """

    def __init__(self, root: str, ignore: list[tuple[bool, str]], allow: list[str]) -> None:
        self.root = os.path.realpath(root)
        self.folders = DEPENDENCIES | PRODUCTS
        self._ignore, self._allow = ignore, allow

    def locate(self, word: str, cwd: str) -> str:
        word = re.sub(r"^\$(HOME\b|\{HOME\})", "~", word)
        word = re.sub(r"^\$(PWD\b|\{PWD\})", ".", word)
        return os.path.normpath(os.path.join(cwd, os.path.expanduser(word)))

    def inside(self, path: str) -> str | None:
        """The path from the root, unless it lies outside."""
        return path[len(self.root) + 1 :] if f"{path}/".startswith(f"{self.root}/") else None

    def check_secret(self, word: str, cwd: str) -> None:
        if "://" in word:
            return
        path = self.locate(word, cwd)
        name = os.path.basename(path)
        candidates = [path, os.path.realpath(path)] if os.path.lexists(path) else [path]
        if _WILD.search(word):
            if name.startswith(".e") and fnmatchcase(".env", name):
                candidates.append(os.path.join(os.path.dirname(path), ".env"))
            elif name.strip("*") and not _WILD.search(os.path.dirname(word)):
                candidates += islice(glob.iglob(path), _MOST_MATCHES)
        for it in candidates:
            seen = self.inside(it)
            seen = it if seen is None else seen
            secret = _SECRET.search(seen) or (_SECRET_IF_THERE.search(seen) and os.path.isfile(it))
            environment = os.path.basename(it) == ".env" and os.path.isdir(it)  # a virtual one
            if secret and not (environment or _HARMLESS.search(it) or self._allowed(seen)):
                raise Refusal(
                    f"{word[:200]} may hold secrets. Do without it; an example file is fine."
                )

    def check_folder(self, word: str, cwd: str) -> None:
        path = self.locate(word, cwd)
        inside = self.inside(path)
        if inside == "" or _PROGRAM.search(path) or self._allowed(inside or path):
            return
        seen = (inside or path) + "/" * (word.endswith("/") or os.path.isdir(path))
        known = self.folders if inside else DEPENDENCIES
        shut = not known.isdisjoint(seen.split("/")[:-1])
        for shuts, pattern in self._ignore if inside else ():
            if re.search(pattern, seen):
                shut = shuts
        if shut:
            raise Refusal(
                f"{word[:200]} is in a dependency or build folder, or in .trialogignore. Work "
                "with the project's own sources. Running programs from such a folder is fine."
            )

    def _allowed(self, path: str) -> bool:
        return any(re.search(pattern, path) for pattern in self._allow)
