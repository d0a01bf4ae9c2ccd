"""The `modal` backend."""

from collections.abc import Callable
from importlib.util import find_spec

import trialog


def modal(context: "trialog.Context") -> "trialog.Backend":
    """Runs in Modal Sandboxes."""
    if not find_spec("modal"):
        raise trialog.UsageError("The modal backend needs a library. Run: pip install modal")
    from .backend import ModalBackend

    return ModalBackend(context)


@trialog.hookimpl
def trialog_backends() -> "dict[str, Callable[[trialog.Context], trialog.Backend]]":
    return {"modal": modal}
