"""The `guard` verifier."""

import trialog

_SIGPIPE = 141


class Guard(trialog.Verifier):
    """Runs --guard on the baseline and on every would-be keep. It must exit 0."""

    def __init__(self, context: trialog.Context) -> None:
        self._command = context.config.guard

    def gate(self, state: trialog.State, experiment: trialog.Experiment) -> trialog.Probe | None:
        if self._command and not experiment.results("guard"):
            # Without pipefail, `pytest | tail` could never fail.
            return trialog.Probe("guard", f"set -o pipefail\n{self._command}")
        return None

    def read(
        self, state: trialog.State, run: trialog.Run, output: trialog.Output
    ) -> trialog.Finding | None:
        if run.purpose != "guard":
            return None
        if run.exit_code:
            reason = f"The guard failed with exit code {run.exit_code}."
            if run.exit_code == _SIGPIPE:
                reason += " A stage was cut off by `head` or `grep -q`; use `tail` or plain `grep`."
            return trialog.Finding(reason, "rejected")
        return trialog.Finding("The guard passed.")


@trialog.hookimpl
def trialog_verifiers() -> dict[str, type[Guard]]:
    return {"guard": Guard}
