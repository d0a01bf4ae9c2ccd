"""Runs one workflow, and then those chained to it."""

import re

from trialog import Context, Outcome, Steps, UsageError, kit
from trialog.frame import read_inputs

from ..table import COMMANDS
from .base import Shared, check, flow_type

_LONGEST = 20
# Only these may follow a link that failed: they are there to mend it, or only look at it.
_AFTER_FAILURE = ("debug", "fix", "evals")


class Chain:
    def __init__(self, context: Context) -> None:
        self._name, config = context.name, context.config
        self._kind = flow_type(self._name)
        self._inputs = read_inputs(
            self._kind.inputs_type, config.settings.get(self._name, {}), self._name
        )
        check(self._name, self._inputs, config)
        self._links = links(self._inputs.chain)
        self.needs_agent = self._kind.uses_agent(self._inputs)
        self.failure_code = getattr(self._kind, "failure_code", 0)
        for name in self._links:
            kind = flow_type(name)
            inputs = read_inputs(kind.inputs_type, config.settings.get(name, {}), name)
            check(name, inputs, config, link=True)
            self.needs_agent |= kind.uses_agent(inputs)

    def run(self, steps: Steps) -> Outcome:
        shared = Shared(steps, steps.head)
        first = self._kind(self._name, self._inputs, shared, steps.config.iterations, None)
        done, skipped = [first.perform()], []
        for index, name in enumerate(self._links):
            last = done[-1]
            if last.status == "ERROR" or (last.exit_code and name not in _AFTER_FAILURE):
                skipped = self._links[index:]
                break
            if name == "ship" and any({it.source: it.exit_code for it in done}.values()):
                skipped = self._links[index:]
                break
            done.append(first.call(name, previous=last))
        lines = [
            f"{f'{it.source}: ' * bool(self._links)}{it.text}\nFiles: {it.data['folder']}/"
            for it in done
        ]
        if skipped:
            lines.append(f"Not run, since an earlier link failed: {', '.join(skipped)}.")
        result = done[0].data | {"chain": [it.data for it in done[1:]]}
        # A failed gate stands until the same workflow passes.
        code = max({it.source: it.exit_code for it in done}.values())
        reason = done[-1].status.lower().replace("_", "-")
        return Outcome(reason, "\n".join(lines), result, code or int(bool(skipped)))


def links(chain: tuple[str, ...]) -> list[str]:
    """The names of the workflows that `--chain` lists."""
    names = [
        re.sub(r"^[/$]?autoresearch[:_]", "", word).lower()
        for it in chain
        for word in re.split(r"\s*->\s*|\s+", it)
        if word
    ]
    names = ["run" if it in ("loop", "autoresearch") else it for it in names]
    known = [*(it for it in COMMANDS if it != "auto"), "run"]
    for name in names:
        if name not in known:
            raise UsageError(f"--chain cannot run {name!r}. {kit.suggest(name, known)}")
    if len(names) > _LONGEST:
        raise UsageError(f"A chain has at most {_LONGEST} links. `trialog auto` can cycle.")
    return names
