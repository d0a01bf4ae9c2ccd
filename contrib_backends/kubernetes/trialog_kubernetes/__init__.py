"""The `kubernetes` backend."""

from collections.abc import Callable
from importlib.util import find_spec

import trialog


def kubernetes(context: "trialog.Context") -> "trialog.Backend":
    """Runs on a Kubernetes cluster, as Jobs."""
    if not find_spec("kubernetes"):
        raise trialog.UsageError(
            "The kubernetes backend needs a library. Run: pip install kubernetes"
        )
    from .backend import KubernetesBackend

    return KubernetesBackend(context)


@trialog.hookimpl
def trialog_backends() -> "dict[str, Callable[[trialog.Context], trialog.Backend]]":
    return {"kubernetes": kubernetes}
