"""The `hf` backend."""

from collections.abc import Callable
from importlib.util import find_spec

import trialog


def hf(context: "trialog.Context") -> "trialog.Backend":
    """Runs on Hugging Face Jobs."""
    if not find_spec("huggingface_hub"):
        raise trialog.UsageError("The hf backend needs a library. Run: pip install huggingface_hub")
    from .backend import HfBackend

    return HfBackend(context)


@trialog.hookimpl
def trialog_backends() -> "dict[str, Callable[[trialog.Context], trialog.Backend]]":
    return {"hf": hf}
