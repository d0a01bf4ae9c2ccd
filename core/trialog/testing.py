"""The public import path of `libraries/trialog_testing`: helpers for testing plugins."""

from trialog_testing import __all__, __dir__, __getattr__  # noqa: F401
