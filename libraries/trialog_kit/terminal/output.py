"""Prints text and JSON."""

import msgspec

from trialog.model.text import strip_ansi

_CONTROL = dict.fromkeys([*range(9), *range(11, 32), *range(0x7F, 0xA0), *range(0xD800, 0xE000)])


def plain(text: str) -> str:
    """The text without the control characters that a terminal would act on."""
    return strip_ansi(text.replace("\r\n", "\n").replace("\r", "\n")).translate(_CONTROL)


def print_json(value: object) -> None:
    """Print a value as indented JSON, for a command's `--json`."""
    print(msgspec.json.format(msgspec.json.encode(value)).decode())
