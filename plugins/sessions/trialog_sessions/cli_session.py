"""`trialog session`. Operations are imported on use, because `trialog --help` loads this module."""

import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer

import trialog
from trialog import kit
from trialog.kit import JsonOption, StudyOption

from .cli_exp import Timeout, say

if TYPE_CHECKING:
    from .context import SessionContext
    from .index import SessionInfo

app = typer.Typer(help="Work beside an agent, in a private worktree.")


def _text(metavar: str, help: str, *names: str, panel: str | None = None) -> Any:
    return typer.Option(
        *names, metavar=metavar, help=help, show_default=False, rich_help_panel=panel
    )


_NEW = "For a new study (the rest comes from trialog.toml)"
Name = Annotated[str | None, typer.Argument(help="Default: this one, or the latest.")]
NewName = Annotated[str | None, _text("NAME", "Names the new session.", "--name")]
Prompt = Annotated[
    str | None, _text("TEXT", "Take one headless turn on this; - reads stdin.", "--prompt", "-p")
]
NoAgent = Annotated[bool, typer.Option("--no-agent", help="Only print the workspace's path.")]
Harness = Annotated[str, _text("NAME", "The agent.", "--harness")]
Model = Annotated[str, _text("NAME", "The harness's model.", "--model")]
AgentCmd = Annotated[str, _text("CMD", "A shell command as the agent.", "--agent-cmd")]
Fresh = Annotated[
    bool, typer.Option("--fresh", help="Start a new conversation, with a recap of the old.")
]
Start = Annotated[int | None, _text("N", "Its experiment. Default: the champion.", "--from")]
Helpers = Annotated[
    int | None, typer.Option(min=0, max=100, help="How many it may start in all. Default: 8.")
]
Depth = Annotated[
    int | None, typer.Option(min=0, max=5, help="Levels of helpers below it. Default: 1.")
]


@app.callback(invoke_without_command=True)
def session(
    call: typer.Context,
    prompt: Prompt = None,
    no_agent: NoAgent = False,
    name: NewName = None,
    start: Start = None,
    harness: Harness = "",
    model: Model = "",
    agent_cmd: AgentCmd = "",
    helpers: Helpers = None,
    depth: Depth = None,
    study: StudyOption = None,
    new_study: Annotated[
        str | None, _text("NAME", "Start one although a study exists.", panel=_NEW)
    ] = None,
    goal: Annotated[str | None, _text("TEXT", "What it is for.", panel=_NEW)] = None,
    verify: Annotated[str | None, _text("CMD", "The command of every run.", panel=_NEW)] = None,
    scope: Annotated[list[str] | None, _text("GLOB", "Files that may change.", panel=_NEW)] = None,
    direction: Annotated[str | None, _text("higher|lower", "Judge runs.", panel=_NEW)] = None,
    metric: Annotated[str | None, _text("NAME", "Which number to read.", panel=_NEW)] = None,
    max_cost: Annotated[str | None, _text("USD", "For all its turns.", panel=_NEW)] = None,
    json: JsonOption = False,
) -> None:
    """Open the agent's own interface in a new session. With no study yet, start a manual one."""
    if command := call.invoked_subcommand:
        if any(call.params.values()):
            raise trialog.UsageError(f"Options go after the command: trialog session {command} ...")
        return
    from . import sessions, studies

    prompt = _read(prompt, no_agent, harness or model or agent_cmd)
    settings: dict[str, Any] = {"goal": goal, "verify": verify, "scope": scope or None}
    settings |= {"direction": direction, "metric": metric, "max_cost": max_cost}
    context = studies.join_or_start(study, new_study, settings)
    context.check_user()
    fields = _limits(helpers, depth)
    if not no_agent:
        fields |= sessions.choose_agent(context, None, harness, model, agent_cmd, prompt)
    _enter(
        context, sessions.open_session(context, name, start, **fields), prompt, no_agent, {}, json
    )


@app.command("continue")
def continue_(
    name: Name = None,
    prompt: Prompt = None,
    no_agent: NoAgent = False,
    fresh: Fresh = False,
    harness: Harness = "",
    model: Model = "",
    agent_cmd: AgentCmd = "",
    helpers: Helpers = None,
    depth: Depth = None,
    study: StudyOption = None,
    json: JsonOption = False,
) -> None:
    """Take a session up again, even a closed one."""
    from . import sessions
    from .context import SessionContext
    from .index import CHANGED

    context = SessionContext(study)
    context.check_user()
    session, fields = context.session(name), {}
    prompt = _read(prompt, no_agent, harness or model or agent_cmd)
    if not no_agent:
        fields = sessions.choose_agent(context, session, harness, model, agent_cmd, prompt, fresh)
    if limits := _limits(helpers, depth):
        context.record(CHANGED, [session, *context.index.ancestors(session)][-1], **limits)
    _enter(context, session, prompt, no_agent, fields, json)


@app.command()
def fork(
    source: Name = None,
    name: NewName = None,
    prompt: Prompt = None,
    no_agent: NoAgent = False,
    fresh: Fresh = False,
    harness: Harness = "",
    model: Model = "",
    agent_cmd: AgentCmd = "",
    study: StudyOption = None,
    json: JsonOption = False,
) -> None:
    """Open a new session with another's conversation and files, uncommitted edits included."""
    from . import sessions
    from .context import SessionContext

    context = SessionContext(study)
    context.check_user()
    session, fields = context.session(source), {}
    prompt = _read(prompt, no_agent, harness or model or agent_cmd)
    if not no_agent:
        fields = sessions.choose_agent(context, session, harness, model, agent_cmd, prompt, fresh)
    _enter(context, sessions.fork(context, session, name), prompt, no_agent, fields, json)


@app.command()
def delegate(
    task: Annotated[str, typer.Argument(help="All that the helper is told; - reads stdin.")],
    start: Start = None,
    harness: Harness = "",
    model: Model = "",
    study: StudyOption = None,
    json: JsonOption = False,
) -> None:
    """Hand a task to a helper in a worktree of its own. Returns at once."""
    from . import sessions
    from .context import SessionContext

    it = sessions.delegate(SessionContext(study), _read(task, False) or "", start, harness, model)
    kit.print_json(it) if json else print(it["session"])
    say(f"For its answer: trialog session wait {it['session']}")


@app.command()
def wait(
    name: str, timeout: Timeout = 1800, study: StudyOption = None, json: JsonOption = False
) -> None:
    """Wait for a session's turn to end, and print its final message."""
    from . import results
    from .context import SessionContext

    context = SessionContext(study)
    if context.by_agent and name == context.caller:
        raise trialog.UsageError("That is your own turn. Name a helper: trialog session list")
    _answer(results.wait(lambda: results.poll_session(context, name), timeout), json)


@app.command()
def stop(name: Name = None, study: StudyOption = None, json: JsonOption = False) -> None:
    """End the turn of a session and of its helpers. Edits stay, and runs go on."""
    from . import sessions
    from .context import SessionContext

    context = SessionContext(study)
    it = sessions.stop(context, context.session(name))
    kit.print_json(it) if json else say(f"The session {it['session']} is {it['state']}.")


@app.command()
def close(name: Name = None, study: StudyOption = None, json: JsonOption = False) -> None:
    """Remove a session's worktree. Uncommitted edits are saved as a draft experiment."""
    from . import sessions
    from .context import SessionContext

    context = SessionContext(study)
    it = sessions.close(context, context.session(name))
    if json:
        kit.print_json(it)
    say(f"Closed. To reopen it: trialog session continue {it['session']}")
    for text, where in (
        ("Its edits are in draft", it["saved"]),
        ("Its reports are in", it["reports"]),
        ("Commits and files that no experiment holds were moved to", it["ignored_files"]),
    ):
        if where:
            say(f"{text} {where}")


@app.command("list")
def list_(study: StudyOption = None, json: JsonOption = False) -> None:
    """List a study's sessions."""
    from . import sessions
    from .context import SessionContext

    context = SessionContext(study)
    items = [sessions.view(context, session) for session in list(context.index.sessions.values())]
    if json:
        kit.print_json(items)
        return
    for it in items:
        where = f"{it['harness'] or '-':<9} #{it['experiment']:<4} {it['path'] or ''}"
        print(kit.plain(f"{it['session']:<16} {it['state']:<8} {where}").rstrip())
    if not items:
        say("The study has no session yet. Open one: trialog session")


def _limits(helpers: int | None, depth: int | None) -> dict[str, Any]:
    return {key: it for key, it in (("helpers", helpers), ("depth", depth)) if it is not None}


def _read(prompt: str | None, no_agent: bool, agent: str = "") -> str | None:
    from .sessions import LONGEST_PROMPT

    if no_agent and prompt is not None:
        raise trialog.UsageError("--no-agent takes no --prompt. Drop one of them.")
    if no_agent and agent:
        raise trialog.UsageError("--no-agent takes no harness, model or command. Drop one.")
    if prompt is None and not (no_agent or sys.stdin.isatty()):
        raise trialog.UsageError(
            "An agent's interface needs a terminal. Give a --prompt for a headless turn, or "
            "--no-agent for just the workspace."
        )
    return sys.stdin.read(LONGEST_PROMPT + 1) if prompt == "-" else prompt


def _enter(
    context: "SessionContext",
    session: "SessionInfo",
    prompt: str | None,
    no_agent: bool,
    fields: dict[str, Any],
    json: bool,
) -> None:
    from . import sessions

    state = context.state
    say(f"Session {session.name} of the study {state.name}.")
    for warning in (
        state.warnings if len(context.index.sessions) == 1 and not session.exchanges else ()
    ):
        say(f"warning: {warning}")
    if no_agent:
        it = sessions.prepare(context, session)
        kit.print_json(it) if json else print(it["path"])
        return
    if prompt is None and (state.config.max_cost or state.config.max_tokens):
        say("warning: No budget can stop the agent's own interface. It is counted afterwards.")

    def narrate(entry: trialog.Entry) -> None:
        if entry.kind in ("tool", "error"):
            line = context.project.log.mask(entry.text).partition("\n")[0][:160]
            say(f"[{entry.tool or entry.kind}] {line}")

    it = sessions.converse(context, session, prompt, fields, narrate)
    _answer(it, json)
    say(f"Continue with: trialog session continue {session.name}")


def _answer(it: dict[str, Any], json: bool) -> None:
    if json:
        kit.print_json(it)
    if it["state"] == "working":
        raise trialog.TrialogError(f"The session {it['session']} is still working. Wait again.")
    if it["outcome"] not in ("ok", None):
        why = it["reply"] or "It was interrupted."
        raise trialog.TrialogError(
            f"The turn did not finish. {why}\nEdits are kept: trialog session continue "
            + it["session"]
        )
    if not json and it["reply"]:
        print(kit.plain(it["reply"]))
    if it["experiments"]:
        say(f"Its experiments: {', '.join(f'#{number}' for number in it['experiments'])}")
    if it["parent"] and it["reports"]:
        say(f"Its reports are in {it['reports']}")
