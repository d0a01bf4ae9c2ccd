"""Diagnostics go to stderr and never into the record. TRIALOG_DEBUG=1 shows them all."""

import logging
import os
import sys
from collections.abc import MutableMapping
from typing import Any


def configure() -> None:
    import structlog

    from trialog.store.secrets import Masker

    from .common import plain

    debug, masker = bool(os.environ.get("TRIALOG_DEBUG")), Masker()

    def render(_: object, level: str, entry: MutableMapping[str, Any]) -> str:
        message = str(entry.pop("event"))
        if debug:
            message = " ".join([level, message, *(f"{key}={it}" for key, it in entry.items())])
        return plain(masker.text(message))

    structlog.configure(
        processors=[structlog.processors.format_exc_info, render],
        wrapper_class=structlog.make_filtering_bound_logger(
            logging.DEBUG if debug else logging.INFO
        ),
        logger_factory=lambda *_: structlog.PrintLogger(sys.stderr),
    )
