"""The `guard` verifier."""

import trialog

_SIGPIPE = 141
_PASSES = 2  # in a row, to make up for one failure


class Guard(trialog.Verifier):
    """Runs --guard on the baseline and on every would-be keep. It must exit 0.

    One failure is put down to a flake if the guard then passes twice. A second is a rejection.
    """

    def __init__(self, context: trialog.Context) -> None:
        self._command = context.config.guard

    def gate(
        self, state: trialog.State, experiment: trialog.Experiment
    ) -> trialog.Probe | trialog.Finding | None:
        runs = experiment.results("guard")
        flaky = any(run.exit_code for run in runs)
        if self._command and len(runs) < (1 + _PASSES if flaky else 1):
            # Without pipefail, `pytest | tail` could never fail.
            return trialog.Probe("guard", f"set -o pipefail\n{self._command}")
        if flaky:
            return trialog.Finding("The guard failed once, then passed twice.", flags=("flaky",))
        return None

    def read(
        self, state: trialog.State, run: trialog.Run, output: trialog.Output
    ) -> trialog.Finding | None:
        if run.purpose != "guard":
            return None
        if not run.exit_code:
            return trialog.Finding("The guard passed.")
        reason = f"The guard failed with exit code {run.exit_code}."
        if run.exit_code == _SIGPIPE:
            reason += " A stage was cut off by `head` or `grep -q`; use `tail` or plain `grep`."
        runs = [] if run.experiment is None else state.experiments[run.experiment].results("guard")
        first = len(runs) == 1
        return trialog.Finding(reason, None if first else "rejected")


@trialog.hookimpl
def trialog_verifiers() -> dict[str, type[Guard]]:
    return {"guard": Guard}
