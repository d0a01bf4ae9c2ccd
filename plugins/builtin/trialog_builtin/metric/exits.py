"""Decides whether a command failed, which its exit code alone does not say."""

from hashlib import sha256

import trialog

from . import shell

_CANNOT_RUN = 126  # and above: not executable, not found, or killed by a signal


class Exit:
    """How one run's command ended, stage by stage."""

    def __init__(self, run: trialog.Run, output: trialog.Output, printed: list[str]) -> None:
        self._code, command = run.exit_code, shell.original(run.command)
        notes = output.file(shell.STAGES) or ""
        broken_pipe = bool(notes) and any("Broken pipe" in it or "EPIPE" in it for it in printed)
        self._stages = shell.failures(notes, command, broken_pipe) if notes else []
        self._counts = bool(notes) and shell.counts(command)
        self._traceback = bool(notes) and any("Traceback (most recent" in it for it in printed)
        self.failures = list(dict.fromkeys(it for it in self._stages if not it.excused))

    @property
    def marks(self) -> list[str]:
        """What later runs are compared with. Digests, since a held-out command is secret."""
        # Getting rid of a traceback is no new failure, so a run that has one allows both.
        kinds = dict.fromkeys((False, self._traceback))
        return [self._mark(it, kind) for it in self.failures[:50] for kind in kinds]

    @staticmethod
    def _mark(failure: shell.Failure, traceback: bool) -> str:
        # A Python program exits with 1 both when it finds faults and when it crashes.
        text = f"{failure.code} {traceback} {failure.command}"
        return sha256(text.encode(errors="replace")).hexdigest()[:12]

    def crash(self, value: float | None) -> str:
        """Why the command counts as failed, if it does."""
        last = self._stages[-1] if self._stages else None
        if self._code and last and last.excused and last.code == self._code:
            harmless = last.code != 1 or last.found_nothing and self._counts and value == 0
            if value is not None and harmless or value is None and last.found_nothing:
                return f"{self.failures[0]}." if value is None and self.failures else ""
        if self._code:
            return f"The command exited with {self._code}."
        return f"{self.failures[-1]}." if value is None and self.failures else ""

    def hidden(self, value: float, known: list[str] | None) -> str:
        """Why a failing stage spoils this value. `known` are the earlier runs' marks."""
        for failure in self.failures[:50]:
            if known is not None and self._mark(failure, self._traceback) not in known:
                if self._mark(failure, False) in known:
                    return f"{failure}, now with a traceback. The rest of the command hid that."
                return f"{failure}, which it did not do before. The rest of the command hid that."
            if failure.tolerated:
                continue
            if known is None and failure.code >= _CANNOT_RUN:
                return f"{failure}, so it did not run to its end. The rest of the command hid that."
            if value == 0 and self._counts:
                return (
                    f"{failure}, so the count of 0 may only mean that it crashed. If it fails by "
                    "design, write it as `(COMMAND || true)`."
                )
        return ""
