"""Finds secrets in text: those that the log recognises, and others that only look like one."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import trialog
from trialog.events import Row

DIGEST = re.compile(r"(?<![0-9a-f])[0-9a-f]{64}(?![0-9a-f])")
_VALUE = r"""["']?[ \t]{0,3}[:=][ \t]{0,3}["']?([\w+/=~!@#%%^&*-]{%d,400}+)(?![(\[]|\.\w)"""
# Beyond the shapes that the log masks as it writes.
_SHAPES = {
    name: re.compile(pattern, re.ASCII)
    for name, pattern in {
        "a private key": r"(-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[\w+/=\s]{0,8000})",
        "a Google API key": r"(AIza[\w-]{35})",
        "a GitLab token": r"(glpat-[\w-]{20,100})",
        "a Stripe key": r"([sr]k_live_\w{20,200})",
        "a package registry's token": r"(npm_[A-Za-z0-9]{36}|pypi-AgE[\w-]{50,400})",
        "a signed web token": r"(eyJ[\w-]{10,200}+\.eyJ[\w-]{10,4000}+\.[\w-]{20,1000})",
        "a webhook": r"(?:hooks\.slack\.com/services|discord\.com/api/webhooks)/([\w/-]{20,200})",
        "a password in a URL": r"://[^\s/:@\"']{0,100}:([^\s/@\"'$<{\[*]{8,200})@",
    }.items()
}
_NAMED = {
    name: re.compile(pattern, re.ASCII | re.IGNORECASE)
    for name, pattern in {
        "a password": "passw(?:or)?d" + _VALUE % 8,
        "a key or token": "(?:secret|(?:api|access|secret|private)[_-]?key|token)" + _VALUE % 16,
        "an authorization header": r"(?:bearer|authorization: basic) ([\w+/=.~-]{20,2000})",
    }.items()
}
RECOGNISED = "a token, or a secret variable's value"
# A whole string or a whole value, which in code may be a key although no name says so.
_LITERAL = re.compile(
    r"""(?m)(?:["'`]|^|[:=] ?|(?<=\s))([\w-]{16,100}+)(?=["'`]|[ \t\r]*$)""", re.ASCII
)
_IDENTIFIER = re.compile(r"(?i)(0x)?[\da-f]+|[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}")
_KEY = re.compile(r"(?i)(?:key|auth|login|credentials?)\(?" + _VALUE % 16, re.ASCII)


@dataclass(frozen=True)
class Leak:
    """A secret, or something like one, and where it is. Printing it does not give it away."""

    place: str
    kind: str
    secret: str

    def __str__(self) -> str:
        hint = f", {self.secret[:3]}... ({len(self.secret)} characters)" * bool(self.secret)
        return f"{self.place}: {self.kind}{hint}"


def find(log: trialog.Log, place: str, text: str) -> Iterator[Leak]:
    """The recognised and the likely secrets in a text."""
    known = recognised(log, text)
    text = re.sub(r'\\+[nrt"]', lambda it: '"' if it[0][-1] == '"' else "\n", text)  # as in JSON
    found = {it: kind for kind, shape in _SHAPES.items() for it in shape.findall(text)}
    for kind, shape in _NAMED.items():
        found |= {it: kind for it in shape.findall(text) if _random(it) and it not in found}
    found |= dict.fromkeys(known, RECOGNISED)
    return (Leak(place, kind, secret) for secret, kind in found.items())


def recognised(log: trialog.Log, text: str) -> set[str]:
    """The secrets in a text that the log would mask."""
    return set(map(os.fsdecode, log.masker.found(os.fsencode(text))))


def random_literals(code: str) -> set[str]:
    """Strings in code that look like a key, in case its variable is not set in this shell."""
    found = {it for it in _KEY.findall(code) if _random(it)}
    for it in _LITERAL.findall(code):
        longest = max(re.split("[_-]", it), key=len)
        changes = sum(a.isdigit() != b.isdigit() for a, b in pairwise(longest))
        if changes >= 4 and _random(it) and not _IDENTIFIER.fullmatch(it):
            found.add(it)
    return found


def in_rows(log: trialog.Log, rows: Iterable[Row]) -> Iterator[Leak]:
    for row in rows:
        yield from find(log, f"event {row.seq} ({row.kind})", row.payload)


def in_blobs(log: trialog.Log, blobs: dict[str, int]) -> Iterator[Leak]:
    for name, seq in blobs.items():
        yield from find(log, f"output of event {seq}", log.blobs.text(name))


def stored_blobs(log: trialog.Log, rows: Iterable[Row]) -> dict[str, int]:
    """The blobs that events name, a plugin's too, each with the first event that does."""
    named: dict[str, int] = {}
    for row in rows:
        for name in DIGEST.findall(row.payload):
            named.setdefault(name, row.seq)
    return {name: seq for name, seq in named.items() if log.blobs.path(name).exists()}


def _random(value: str) -> bool:
    """Whether a value is neither a number nor a name in code, such as `max_length_512`."""
    words = re.fullmatch(r"(?:[A-Za-z]+\d{0,2}|\d+)(?:[_/-](?:[A-Za-z]+\d{0,2}|\d+))+", value)
    return bool(re.search(r"\d", value)) and len(re.findall("[A-Za-z]", value)) > 2 and not words
