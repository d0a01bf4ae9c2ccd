"""Keeps known secrets out of everything that is stored."""

import os
import re
from collections.abc import Iterable

MASK = "[secret]"
_NAME = re.compile(r"(^|_)(API_?KEY|KEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?|WEBHOOK)(_|$)")
SHORTEST = 8
# Each starts with a literal, which keeps a scan of megabytes fast.
_SHAPES = [
    re.compile(pattern)
    for pattern in (
        rb"sk-(?<![\w-]sk-)(?=[\w-]{0,200}\d)[\w-]{24,400}",
        rb"gh[pousr]_[A-Za-z0-9]{30,255}",
        rb"github_pat_\w{30,255}",
        rb"hf_[A-Za-z0-9]{34,64}",
        rb"AKIA[0-9A-Z]{16}",
        rb"xox[abprs]-[\w-]{20,255}",
        rb"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[\w+/=\s\\]{0,8000}",
    )
]


class Masker:
    """Replaces the values of secret-looking variables, and tokens of well-known shapes."""

    def __init__(self, names: Iterable[str] = ()) -> None:
        self._values: list[bytes] = []
        self.add([*names, *(name for name in os.environ if _looks_secret(name))])

    def add(self, names: Iterable[str]) -> None:
        """Treat the values of these variables as secret too."""
        values = {os.fsencode(os.environ.get(name, "")) for name in names} | set(self._values)
        self._values = sorted((v for v in values if len(v) >= SHORTEST), key=len, reverse=True)

    def data(self, data: bytes) -> bytes:
        for value in self._values:
            data = data.replace(value, MASK.encode())
        for shape in _SHAPES:
            data = shape.sub(MASK.encode(), data)
        return data

    def text(self, text: str) -> str:
        return self.data(text.encode(errors="replace")).decode(errors="replace")


def _looks_secret(name: str) -> bool:
    if not _NAME.search(name.upper()) or name.startswith("GIT_CONFIG_"):
        return False
    value = os.environ[name]
    # A path names a secret's file, and masking a number could change a metric.
    return not (value.startswith("/") and os.path.exists(value) or re.fullmatch(r"[\d.]*", value))
