"""The public import path of `libraries/trialog_kit`: helpers for writing plugins."""

from trialog_kit import __all__, __dir__, __getattr__  # noqa: F401
