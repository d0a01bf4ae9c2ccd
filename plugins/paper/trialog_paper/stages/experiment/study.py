"""The steps that design an experiment, write its code and run it as a study."""

import re
from typing import Annotated, Any, Literal

import msgspec

from trialog import BadAnswer, Config
from trialog.kit import editable, matches, scripts_named

from ...pipeline import Failed, Work
from ...pipeline.results import STUDIES, Studies

PLAN, CODE = "experiment/plan.json", "experiment/code.json"
_UNSTARTED, _OURS = ("baseline-failed", "canary"), ("confirm", "ablate")
Text = Annotated[str, msgspec.Meta(min_length=1, max_length=4000)]


class Plan(msgspec.Struct):
    goal: Text
    refuted_if: Text
    verify: Text
    metric: str
    direction: Literal["higher", "lower"]
    scope: Annotated[list[Text], msgspec.Meta(min_length=1, max_length=30)]
    guard: str = ""
    build: str = ""


class Code(msgspec.Struct):
    """The study's baseline. Empty: the commit at which the run began."""

    commit: Annotated[str, msgspec.Meta(pattern="^([0-9a-f]{40,64})?$")] = ""


def design(work: Work) -> str:
    config = work.steps.config

    def check(plan: Plan) -> None:
        for glob in () if "scope" in _given(config) else plan.scope:
            if not re.fullmatch(r"[\w*][\w*./ -]*", glob) or ".." in glob:
                raise BadAnswer(f"{glob!r} must be a path or a * glob from the repository's root.")
            if glob in re.findall(r"[\w./-]+", plan.verify) and _is_script(glob, plan.verify):
                raise BadAnswer(f"{glob} does the measuring, so it cannot be in the scope.")

    idea, brief = work.read("idea/idea.json"), work.read("project/brief.md") or ""
    values: dict[str, Any] = {
        "idea": idea,
        "brief": brief,
        "given": _given(config),
    }
    plan = work.ask("design_experiment", Plan, check, **values)
    plan = msgspec.structs.replace(plan, **_given(config))
    if config.verify:
        plan.build = ""
    work.save(PLAN, plan)
    return f"{plan.goal}\nMeasured by `{plan.verify}`; {plan.direction} is better."


def _is_script(path: str, command: str) -> bool:
    """Whether the command runs this file, rather than hands it to the one that it runs."""
    return bool(re.match(rf"\s*(\S+\s+(-\S+\s+)*)?(\./)?{re.escape(path)}(\s|$)", command))


def _given(config: Config) -> dict[str, Any]:
    """What the user has set, which no plan overrules."""
    keys = ("verify", "metric", "direction", "guard", "scope")
    given = {key: getattr(config, key) for key in keys if getattr(config, key)}
    return {key: value for key, value in given.items() if value != ("**",)}


def build(work: Work) -> str:
    plan = work.need(PLAN, Plan)
    if not plan.build:
        work.save(CODE, Code())
        return "The repository has the code already."
    commit = _write_code(work, plan, work.steps.head, "")
    return f"The baseline is commit {commit[:7]}."


def _write_code(work: Work, plan: Plan, commit: str, fault: str) -> str:
    config = work.steps.config
    reply = work.edit("build_experiment", commit, plan=plan, fault=fault, config=config)
    if touched := [it.path for it in reply.changes if _protected(config, it.path)]:
        work.say(f"The refused code is kept: git show {reply.commit[:10]}")
        raise Failed(f"The experiment's code changes protected files: {', '.join(touched)}.")
    work.save(CODE, Code(reply.commit))
    return reply.commit


def _protected(config: Config, path: str) -> bool:
    return not editable(msgspec.structs.replace(config, scope=("**",)), path)


def run(work: Work) -> str:
    plan, config = work.need(PLAN, Plan), work.steps.config
    commit = work.need(CODE, Code).commit or work.steps.head
    table = {key: getattr(plan, key) for key in ("verify", "metric", "direction", "scope", "guard")}
    table["goal"] = "\n\n".join(filter(None, [config.goal, plan.goal]))
    table["finishers"] = [*(it for it in config.finishers if it not in _OURS), "ablate"]
    # A measuring command of the user's is never rewritten to make it run.
    for left in reversed(range(1 if config.verify else work.settings.repairs + 1)):
        if not (fault := _scope_fault(work, plan, commit)):
            state = work.steps.study("study", table | _given(config), commit=commit)
            assert state.stopped
            if state.stopped.reason not in _UNSTARTED:
                old = work.load(STUDIES, Studies)
                work.save(STUDIES, Studies(state.id, {}, [*old.earlier, old.main] if old else []))
                unproved = len(state.provisional)
                kept = f"{len(state.keeps) - unproved} kept" + f", {unproved} not proved" * bool(
                    unproved
                )
                return f"Study {state.name}: {state.iterations} tried, {kept}."
            fault = state.stopped.text
        if left:
            commit = _write_code(work, plan, commit, fault)
    raise Failed(f"The study does not start. {fault}")


def _scope_fault(work: Work, plan: Plan, commit: str) -> str:
    project, config = work.steps.project, work.steps.config
    if "scope" in _given(config):
        return ""
    scripts = scripts_named(project, commit, f"{plan.verify}\n{plan.guard}")
    free = [it for it in project.files(commit) if it not in scripts or it in plan.scope]
    if any(matches(plan.scope, it) and not _protected(config, it) for it in free):
        return ""
    return f"No file that may be changed matches the scope: {', '.join(plan.scope)}."
