"""Helpers for testing plugins against real git, SQLite and processes: `trialog.testing`.

The conformance suites, and the fixture `repository`, need pytest.
"""

import sys

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

if "pytest" in sys.modules:  # so that a failed check of a suite shows its values
    sys.modules["pytest"].register_assert_rewrite(
        *(f"{__name__}.{it}" for it in ("backends", "harnesses", "rules", "skills"))
    )
