"""The public import path of `libraries/trialog_kit/frame`: the parts that workflows share."""

from trialog_kit.frame import __all__, __dir__, __getattr__  # noqa: F401
