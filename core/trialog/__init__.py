"""Autonomous research in which the agent only proposes; code measures, decides and records.

Public: the names in `__init__.pyi`, `trialog.events`, `trialog.kit` and `trialog.testing`. Each
is imported on first use, so that a quick command pays only for what it needs.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
