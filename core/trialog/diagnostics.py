"""The loop's logger. It is for diagnostics, never for the record."""

import logging
import sys

import structlog


def logger() -> structlog.typing.FilteringBoundLogger:
    """The program's own structlog set-up or, without one, warnings on stderr."""
    found: structlog.typing.FilteringBoundLogger = structlog.get_logger()
    if not structlog.is_configured():
        quiet = structlog.make_filtering_bound_logger(logging.WARNING)
        found = structlog.wrap_logger(structlog.PrintLogger(sys.stderr), wrapper_class=quiet)
    return found
