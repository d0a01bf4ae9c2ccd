"""The plugins that a study's configuration picks."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from msgspec.structs import asdict, replace

from ..model.agents import Harness, Preparer
from ..model.compute import Backend
from ..model.config import Config, Resources, validate
from ..model.rules import EarlyStop, Judge, Policy, Verifier
from ..project import Project
from .registry import Plugins

if TYPE_CHECKING:
    from ..engine.bench import Finisher

STANDARD_VERIFIERS = ("scope", "size", "metric", "bounds", "guard", "holdout")


@dataclass(frozen=True)
class Rules:
    """The pure part: all that the planner consults."""

    policy: Policy
    judge: Judge
    verifiers: dict[str, Verifier]
    agents: frozenset[str] = frozenset()  # the harnesses that can read a brief


@dataclass(frozen=True)
class StudyPlugins:
    plugins: Plugins
    rules: Rules
    backend: Backend
    resources: Resources
    harnesses: dict[str, Harness]
    preparers: list[Preparer]
    early_stops: list[EarlyStop]
    finishers: "list[Finisher]"


def load_plugins(project: Project, config: Config) -> Plugins:
    return Plugins(project.root / file for file in config.plugins)


def build_plugins(
    project: Project, config: Config, plugins: Plugins, agents: bool = True
) -> StudyPlugins:
    """Build every plugin now, so that a wrong name or setting stops the study before it starts."""

    def build(kind: str, name: str):  # type: ignore[no-untyped-def]
        return plugins.build(kind, name, config, project)

    harnesses = {name: build("harness", name) for name, _ in config.team if name and agents}
    rules = Rules(
        build("policy", config.policy),
        build("judge", config.judge),
        {name: build("verifier", name) for name in (*STANDARD_VERIFIERS, *config.verifiers)},
        frozenset(name for name, harness in harnesses.items() if harness.abilities.agent),
    )
    placed = resolve_profile(config)
    return StudyPlugins(
        plugins,
        rules,
        plugins.build("backend", placed.backend, placed, project),
        placed.resources,
        harnesses,
        build_preparers(project, config, plugins),
        [build("early-stop", name) for name in config.early_stop],
        [build("finisher", name) for name in config.finishers],
    )


def check_settings(config: Config, cast: StudyPlugins, before: Config | None = None) -> list[str]:
    """Refuse settings that nothing reads, and return warnings.

    Those that a study had `before` stay, although their plugin may be uninstalled.
    """
    old = resolve_profile(before).settings if before else {}
    new = {name: it for name, it in resolve_profile(config).settings.items() if it != old.get(name)}
    cast.plugins._check_settings(new)
    return [
        f"The verifier {name} has settings, but is not in use. To use it, add: --verifier {name}"
        for name in new
        if name in cast.plugins.offers("verifier") and name not in cast.rules.verifiers
    ]


def build_preparers(project: Project, config: Config, plugins: Plugins) -> list[Preparer]:
    names = [*config.preparers, *["sandbox"] * config.confine]
    return [plugins.build("preparer", name, config, project) for name in dict.fromkeys(names)]


def resolve_profile(config: Config) -> Config:
    """Spell out the compute profile that `backend` names, if it names one."""
    if config.backend not in config.compute:
        return config
    table, where = dict(config.compute[config.backend]), f"[compute.{config.backend}]"
    backend = str(table.pop("backend", config.backend))
    wanted = asdict(config.resources)
    wanted |= {key: table.pop(key) for key in wanted if key in table}
    settings = config.settings | {backend: config.settings.get(backend, {}) | table}
    resources = validate(wanted, Resources, where)
    return replace(config, backend=backend, resources=resources, settings=settings)
