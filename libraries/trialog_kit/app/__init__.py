"""The operations that the command line, the dashboard, MCP and Python programs share.

Imported as `trialog.kit.app`; `__init__.pyi` lists them. None parses arguments or prints.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
