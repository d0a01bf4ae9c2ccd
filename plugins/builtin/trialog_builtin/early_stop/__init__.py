"""The early stops `slow` and `curve`, and the verifier `curve`, which records what it compares."""

from collections.abc import Callable

import trialog

from .curve import CurveStop, CurveVerifier
from .slow import Slow


@trialog.hookimpl
def trialog_early_stops() -> dict[str, Callable[[trialog.Context], trialog.EarlyStop]]:
    return {"slow": Slow, "curve": CurveStop}


@trialog.hookimpl
def trialog_verifiers() -> dict[str, Callable[[trialog.Context], trialog.Verifier]]:
    return {"curve": CurveVerifier}
