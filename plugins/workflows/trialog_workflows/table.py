"""Every workflow by name. A module is imported only when its command or workflow is used."""

from importlib import import_module
from types import ModuleType

import trialog

# In the order in which `--<command>` flags are chained.
COMMANDS = {
    "probe": "Question a topic until its requirements are known.",
    "improve": "Research what to build next, from sources that were fetched.",
    "predict": "Have independent personas review code, then debate.",
    "scenario": "List edge cases until no new ones appear.",
    "reason": "Settle a question by critique and blind judging.",
    "plan": "Turn a goal into a trialog.toml whose verify command works.",
    "debug": "Find the cause of a symptom, and prove it with a reproduction.",
    "security": "Review your code for vulnerabilities, with checked evidence.",
    "fix": "Bring a command's errors down to zero, one repair at a time.",
    "learn": "Write or check documentation whose paths, links and symbols exist.",
    "regression": "Compare a change with its base: failures, flaky tests, slowdowns.",
    "evals": "Analyse a study or a results file: trend, plateau, noise.",
    "ship": "Check, rehearse, approve, release and monitor.",
    "auto": "Pick the workflows for a plain goal, and cycle until its check passes.",
}


def load(name: str) -> ModuleType:
    try:
        return import_module(f".{name}", __package__)
    except Exception as error:
        raise trialog.TrialogError(
            f"The workflow {name} did not load: {error!r}. Reinstall Trialog."
        ) from error
