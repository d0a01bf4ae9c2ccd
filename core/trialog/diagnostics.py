"""The logger for diagnostics, which go to stderr and never into the record."""

import logging
import os
import sys
from collections.abc import MutableMapping
from pathlib import Path
from typing import Any

import structlog

from .model.text import strip_ansi
from .store.secrets import Masker


def configure() -> None:
    """Set structlog up for a program of Trialog's. TRIALOG_DEBUG=1 shows everything."""
    structlog.configure(
        **_setup(logging.INFO), logger_factory=lambda *_: structlog.PrintLogger(sys.stderr)
    )


def logger() -> structlog.typing.FilteringBoundLogger:
    """The program's own structlog set-up or, without one, warnings on stderr."""
    found: structlog.typing.FilteringBoundLogger = structlog.get_logger()
    if not structlog.is_configured():
        found = structlog.wrap_logger(structlog.PrintLogger(sys.stderr), **_setup(logging.WARNING))
    return found


def _setup(least: int) -> dict[str, Any]:
    debug, masker = bool(os.environ.get("TRIALOG_DEBUG")), Masker(root=Path())

    def render(_: object, level: str, entry: MutableMapping[str, Any]) -> str:
        message = str(entry.pop("event"))
        if debug:
            message = " ".join([level, message, *(f"{key}={it}" for key, it in entry.items())])
        masked = masker.text(strip_ansi(message))
        return "".join(it for it in masked if it.isprintable() or it in "\n\t")

    return {
        "processors": [structlog.processors.format_exc_info, render],
        "wrapper_class": structlog.make_filtering_bound_logger(logging.DEBUG if debug else least),
    }
