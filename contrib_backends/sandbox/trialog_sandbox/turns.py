"""The `sandbox` preparer."""

import os
import re
from dataclasses import replace
from pathlib import Path

import trialog
from trialog.kit import InputProtection

from .agent_files import add_agent, keep_checkout_settings, named_agents
from .plan import Plan, Planner, readiness
from .toolchains import own_libraries

_NOTICE = (
    "You work in a sandbox. Only your working directory keeps what you write, and `trialog` "
    "commands that need the study's log do not work here. The brief holds the recent results. "
    "Changes to the settings of agents or of git are not kept, even in your working directory."
)
# The user's git objects hold the hidden files, so the agent gets a repository of its own.
_FRESH_REPOSITORY = """\
[ -e .git/HEAD ] || (
  export GIT_CONFIG_GLOBAL=/dev/null
  git init && git add --all && git -c user.name=Trialog -c user.email=trialog@localhost \\
    commit --allow-empty --no-verify --message 'The files at the start of the turn'
) </dev/null >/dev/null 2>&1
exec "$@"
"""


class Confinement:
    """Runs agent turns under bubblewrap, with the network on and held-out paths hidden."""

    def __init__(self, context: trialog.Context) -> None:
        self._project, self._planner = context.project, Planner(context)
        if not (found := readiness()).ready:
            raise trialog.UsageError(f"--confine cannot hold: {found.detail}")
        protection = InputProtection(context.project, context.config.link, confined=True)
        self._inputs = protection.paths.protected

    def prepare(self, turn: trialog.Turn, state: trialog.State) -> trialog.Turn:
        config, private = state.config, turn.scratch / ".sandbox"
        plan = self._planner.draft(turn.worktree, private, config.link, config.agent_gpus)
        commit = state.base or "HEAD"  # held-out files are protected, so all commits have them
        plan.held, committed = self._planner.held_out(
            config.hide, commit, turn.worktree, config.link
        )
        if committed:
            _replace_repository(plan, private / "git", config.link)
        else:
            plan.read.append(str(self._project.git_dir / "objects"))
        plan.inputs = self._inputs
        plan.write.append(str(turn.scratch))
        for agent in named_agents(config, turn.harness):
            add_agent(plan, agent, turn.env, private, self._project.cache_dir / "confined")
        keep_checkout_settings(plan, config.scope)
        plan.read += own_libraries(self._project.root)  # for `trialog skill`
        plan.read += [os.path.expanduser(it) for it in ("~/.gitconfig", "~/.config/git/config")]
        # The hook's script needs the modules beside it.
        plan.read += [os.path.dirname(it) for it in turn.hook[1:] if _is_file(it)]
        plan.read += filter(_is_file, re.findall(r"[^\s'\";&|<>()=]+", config.agent_cmd))
        plan.network = True
        # A new session has no terminal, and an interactive agent needs one.
        plan.options += [] if turn.interactive else ["--new-session"]
        playbook = f"{turn.playbook}\n\n{_NOTICE}".strip()
        return replace(turn, prefix=(*turn.prefix, *plan.prefix()), playbook=playbook)


def _is_file(word: str) -> bool:
    return os.path.isabs(word) and os.path.isfile(word) and not word.startswith(("/proc", "/dev"))


def _replace_repository(plan: Plan, folder: Path, link: tuple[str, ...]) -> None:
    (folder / "info").mkdir(parents=True, exist_ok=True)
    excluded = ["__pycache__", *(f"/{name}" for name in link)]
    (folder / "info/exclude").write_text("\n".join(excluded), encoding="utf-8")
    plan.options += ["--bind", str(folder), f"{plan.tree}/.git"]
    plan.before = ["sh", "-c", _FRESH_REPOSITORY, "sh"]
