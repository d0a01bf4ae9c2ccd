"""Keeps secrets and home folders out of a page that is made to be handed on."""

import re
from pathlib import Path

import trialog
from trialog.kit import plain

from .. import leaks

_MASK = "[secret]"
_ANY_HOME = re.compile(r"(?<![\w.])(?:/home/|/Users/|[A-Z]:\\+Users\\+)[\w.@-]+|/mnt/\w/Users/\w+")
_URL_LOGIN = re.compile(r"(?<=://)[^\s/@]{1,300}(?=@)")
# A long literal with a digit, given to a name that says secret. `key = lookup(row)` is code.
_ASSIGNED = re.compile(
    r"((?:api[_-]?key|token|secret|password|passwd)['\"]?(?: ?[=:] ?| )['\"]?|Bearer )"
    r"(?=[\w+/=.-]{0,200}\d)[\w+/=.-]{12,400}+(?![(\[])",
    re.I,
)


class Scrubber:
    """Masks secrets and home folders. Call it on each text before that is cut or escaped."""

    def __init__(self, project: trialog.Project, state: trialog.State) -> None:
        self._log = project.log
        self._log.masker.add(state.config.secrets)
        home = Path.home()
        places = {project.cache_dir: "<cache>", project.root: ".", home: "~", home.resolve(): "~"}
        self._places = [
            (re.compile(rf"(?<![\w.]){re.escape(str(path))}(?![\w-])"), places[path])
            for path in sorted(places, key=lambda path: -len(str(path)))
            if path != path.parent
        ]

    def patch(self, text: str) -> str:
        """A whole patch, also without what `push` would take for a secret in it."""
        code = re.sub(r"(?m)^[-+]", "", text)
        likely = {it.secret for it in leaks.find(self._log, "", code)} | leaks.random_literals(code)
        text = self(text, 2**62)
        for secret in sorted(likely, key=len, reverse=True):
            text = text.replace(secret, _MASK)
        return text

    def __call__(self, text: str, limit: int = 2000) -> str:
        text = self._log.mask(plain(text))
        text = _ASSIGNED.sub(rf"\1{_MASK}", _URL_LOGIN.sub(_MASK, text))
        for place, short in self._places:
            text = place.sub(short, text)
        text = _ANY_HOME.sub("~", text)
        return text if len(text) <= limit else text[: limit - 1] + "…"
