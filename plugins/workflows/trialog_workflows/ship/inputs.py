"""The inputs of `ship`."""

from pathlib import Path
from typing import Annotated

from trialog import Config, Project, UsageError
from trialog.frame import about, project_config, read_inputs

from ..flow import FlowInputs
from .plan import STAGES, Item, Plan


class Inputs(FlowInputs):
    what: Annotated[str, about("What to ship, and where to.")] = ""
    type: Annotated[
        str, about("Such as code-pr, code-release, deployment, content or research.", "KIND")
    ] = ""
    check: Annotated[tuple[str, ...], about("Must pass, in a clean checkout.", "CMD")] = ()
    advisory: Annotated[tuple[str, ...], about("A check that only warns.", "CMD")] = ()
    prepare: Annotated[str, about("A trial build, in a clean checkout.", "CMD")] = ""
    rehearse: Annotated[str, about("The release's own dry run.", "CMD")] = ""
    release: Annotated[str, about("Ships it. If given, no model is asked.", "CMD")] = ""
    health: Annotated[str, about("Passes while the release is live and well.", "CMD")] = ""
    undo: Annotated[str, about("Takes the release back.", "CMD")] = ""
    checklist_only: Annotated[bool, about("Stop after the checklist.")] = False
    dry_run: Annotated[bool, about("Stop after the rehearsal.")] = False
    auto: Annotated[bool, about("Ask for no approval unless there is a warning.")] = False
    force: Annotated[bool, about("Go past warnings, though never past a blocker.")] = False
    monitor: Annotated[
        float, about("Keep running the health check for this long.", "MINUTES", ge=0, le=1440)
    ] = 0.0
    rollback: Annotated[bool, about("Take the last release back.")] = False

    @property
    def plan(self) -> Plan:
        checks = [Item(it, it) for it in self.check] + [Item(it, it, False) for it in self.advisory]
        return Plan(kind=self.type, checks=checks, **{it: getattr(self, it) for it in STAGES})

    @property
    def needs_model(self) -> bool:
        return not (self.release or self.rollback or (self.checklist_only and self.check))

    def validate(self) -> None:
        if self.rollback and (self.checklist_only or self.monitor):
            raise UsageError("--rollback only takes a release back. Drop the other options.")
        if self.monitor and not (self.health or self.needs_model):
            raise UsageError("--monitor needs something to watch. Add --health CMD.")


def asks_for_auto(config: Config) -> bool:
    return read_inputs(Inputs, config.settings.get("ship", {}), "ship").auto


def standing_approval(root: Path) -> bool:
    """Whether trialog.toml itself turns the question of approval off."""
    return asks_for_auto(project_config(Project(root), {}))
