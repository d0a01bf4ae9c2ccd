"""The runs that a run in flight is compared with."""

import trialog

RUNS = 3  # of each yardstick, the latest


def yardsticks(state: trialog.State, run: trialog.Run) -> list[trialog.Run]:
    """Runs of the champion, and of what the candidate was built on or has to beat.

    A change on an older or weaker parent may be a gain while it trails today's champion.
    """
    if run.subject is None or state.champion is None:
        return []
    origin = state.experiments[run.subject].origin
    numbers = {state.champion, origin.rival or 0, *origin.parents[:1]}
    # Devices may differ in speed, so only runs on the same one count.
    return [
        it
        for n in sorted(numbers)
        for it in state.experiments[n].measurements[-RUNS:]
        if it.slot == run.slot or not state.config.devices
    ]
