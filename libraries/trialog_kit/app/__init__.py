"""The application layer, which the command line, the dashboard, MCP and Python programs share.

It is `trialog.Study` and the operations that `__init__.pyi` lists. None parses arguments or prints.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
