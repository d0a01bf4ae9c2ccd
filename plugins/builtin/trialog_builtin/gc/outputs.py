"""Which stored outputs can go."""

import time
from collections.abc import Iterator
from contextlib import suppress

import trialog

from .use import RECENT, Use


def bulky(project: trialog.Project, use: Use, threshold: int) -> dict[str, int]:
    """The size of each output that can go. Studies share blobs, so one that any needs stays."""
    spare, needed = set[str | None](), set[str | None]()
    for state in use.states:
        outputs = {blob for run in state.runs.values() for blob in _blobs(run)}
        (needed if state.id in use.needed else spare).update(outputs)
        needed.update(_needed(state))
    found = {}
    for name in filter(None, spare - needed):
        with suppress(FileNotFoundError):
            stat = project.log.blobs.path(name).stat()
            if stat.st_size > threshold and not (use.live and time.time() - stat.st_mtime < RECENT):
                found[name] = stat.st_size
    return found


def _needed(state: trialog.State) -> Iterator[str | None]:
    yield from (step.blob for step in state.steps.values())
    yield from (blob for it in state.sessions.values() for blob in (it.brief, it.transcript))
    # The loop still reads these: to judge, to brief a repair, and for the champion's curve.
    unsettled = {*state.open_experiments, *state.followups, state.champion, state.best} - {None}
    unsettled |= state.provisional  # a withdrawal may make any of these the champion again
    for run in state.runs.values():
        it = None if run.subject is None else state.experiments.get(run.subject)
        only_result = it is not None and it.status == "done" and it.value is None
        if run.subject in unsettled or only_result:
            yield from _blobs(run)
        elif it and it.status in ("baseline", "keep", "done"):
            yield from run.files.values()


def _blobs(run: trialog.Run) -> tuple[str | None, ...]:
    return run.output, run.stdout, *run.files.values()
