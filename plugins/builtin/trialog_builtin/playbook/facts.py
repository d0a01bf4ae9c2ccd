"""What a template may say: plain values, none of which names a held-out command or script."""

from itertools import islice
from typing import Any

import structlog

import trialog
from trialog import kit

from .template import RULES, read

_GUIDES = ("AGENTS.md", "CLAUDE.md", "CONTRIBUTING.md")
_RECENT = 5
_LONGEST_RULES = 16_000


def rules(project: trialog.Project) -> str:
    return (read(project.root / RULES, _LONGEST_RULES) or "").strip()


def standing(project: trialog.Project, state: trialog.State) -> dict[str, Any]:
    """The facts that hold while the settings do."""
    config = state.config

    def shown(paths: tuple[str, ...]) -> list[str]:
        return [path for path in paths if not kit.matches(config.hide, path)][:40]

    skills, problems = kit.find_skills(project, config)
    for problem in problems:
        structlog.get_logger().warning(problem)
    wanted = config.resources
    needs = (wanted.cpus, "CPUs"), (wanted.memory_gb, "GB"), (wanted.gpus, "GPUs")
    return {
        "project": project.root.name,
        "guides": [name for name in _GUIDES if (project.root / name).is_file()],
        "study": state.name,
        "goal": config.goal[:2000],
        "command": config.verify[:1000],
        "guard": config.guard[:1000],
        "metric": config.metric,
        "direction": config.direction,
        "scope": shown(config.scope),
        "protected": shown(config.protect),
        "links": shown(config.link),
        "artifacts": shown(config.artifacts),
        "backend": config.backend,
        "resources": [f"{amount:g} {unit}" for amount, unit in needs if amount],
        "slots": config.slots,
        "timeout": config.timeout,
        "gpus_hidden": not config.agent_gpus and bool(config.devices or wanted.gpus),
        "skills": [
            {"name": it.name, "description": it.description, "own": it.own}
            for it in skills.values()
            # These start studies, which only the user's own agent may do.
            if it.own or not it.name.startswith(("trialog-", "workflows"))
        ],
    }


def current(turn: trialog.Turn, state: trialog.State) -> dict[str, Any]:
    """The facts of this turn, in a time that does not grow with the study."""
    manual = turn.experiment is None and turn.origin.purpose != "plan"
    latest = (state.experiments[number] for number in islice(reversed(state.decided), _RECENT))
    champion = None if state.champion is None else state.experiments[state.champion]
    return {
        "manual": manual,
        "session": turn.env.get("TRIALOG_WORKSPACE", ""),
        "reports": turn.env.get("TRIALOG_REPORTS", ""),
        "helpers": int(turn.env.get("TRIALOG_HELPERS", "0")),
        "tried": max(0, len(state.experiments) - 1),
        "kept": len(state.keeps) - len(state.provisional),
        "provisional": len(state.provisional),
        "champion": _experiment(champion) if champion else None,
        "recent": [_experiment(it) for it in latest],
        "notes": list(state.notes),
        "dollars_left": turn.max_cost,
    }


def _experiment(it: trialog.Experiment) -> dict[str, Any]:
    return {
        "number": it.number,
        "status": it.status,
        "value": "" if it.value is None else kit.number(it.value),
        "description": it.description.partition("\n")[0][:140],
    }
