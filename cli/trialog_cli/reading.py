"""Commands that show experiments."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Annotated

import msgspec
import typer

from trialog.model.agents import Entry
from trialog.model.errors import UsageError
from trialog.model.state import Experiment, State
from trialog.model.summary import describe, number
from trialog.project import Project

from .common import JsonOption, StudyArgument, StudyOption, locate, plain, print_json
from .words import flagged, row

_DEEPEST = 12  # levels of indentation in `tree`


def log(study: StudyArgument = None, json: JsonOption = False) -> None:
    """List a study's experiments."""
    _, record, id = locate(study)
    state = record.replay(id)
    experiments = [state.experiments[n] for n in sorted(state.experiments)]
    if json:
        print_json([describe(state, it) for it in experiments])
    else:
        print(plain("\n".join(map(row, experiments))))


def tree(study: StudyArgument = None, json: JsonOption = False) -> None:
    """Show which experiment grew from which. The champion's line runs down the left."""
    if json:
        log(study, json)
        return
    _, record, id = locate(study)
    state = record.replay(id)
    children: defaultdict[int | None, list[Experiment]] = defaultdict(list)
    for _, it in sorted(state.experiments.items()):
        children[it.parents[0] if it.parents else None].append(it)
    trunk, cursor = set(), state.champion
    while cursor is not None:
        trunk.add(cursor)
        cursor = next(iter(state.experiments[cursor].parents), None)
    stack = [(it, "", "") for it in reversed(children[None])]
    while stack:
        it, lead, indent = stack.pop()
        also = f" (with #{it.parents[1]})" if len(it.parents) > 1 else ""
        crown = "  <- champion" if it.number == state.champion else ""
        status = "draft" if it.draft else it.status
        text = f"#{it.number} {status} {number(it.value)}  {it.description}{flagged(it.flags)}"
        print(plain(f"{lead[-3 * _DEEPEST :]}{text}{also}{crown}"))
        sides = [child for child in children[it.number] if child.number not in trunk]
        main = [(child, "", "") for child in children[it.number] if child.number in trunk]
        stack += main
        for index, child in enumerate(reversed(sides)):
            fork, rail = ("└─ ", "   ") if not index and not main else ("├─ ", "│  ")
            stack.append((child, indent + fork, (indent + rail)[-3 * _DEEPEST :]))


def show(
    number: int,
    study: StudyOption = None,
    output: Annotated[bool, typer.Option("--output", help="Print only its whole output.")] = False,
    brief: Annotated[bool, typer.Option("--brief", help="Print only the agent's brief.")] = False,
    transcript: Annotated[bool, typer.Option("--transcript", help="Print only the turn.")] = False,
    json: JsonOption = False,
) -> None:
    """Show an experiment: its reason, runs, diff and output."""
    project, record, id = locate(study)
    state = record.replay(id)
    it = state.experiment(number)
    session = state.sessions.get(it.session or "")
    shown = (run for run in it.runs if not (run.hidden and project.in_session))
    own = [run for run in shown if run.subject == number and run.output]
    if (brief or transcript) and not session:
        raise UsageError(f"No agent's turn made experiment {number}. See `trialog show {number}`.")
    if json:
        print_json(describe(state, it) | {"diff": _diff(project, state, it)})
    elif session and brief:
        print(plain(record.blobs.text(session.brief)))
    elif session and transcript:
        for line in record.blobs.text(session.transcript).split("\n")[:-1]:
            entry = msgspec.json.decode(line, type=Entry)
            print(plain(f"[{entry.tool or entry.kind}] {entry.text}"))
    elif output:
        print(plain("\n".join(record.blobs.text(run.output) for run in own)), end="")
    else:
        print(plain("\n".join(_facts(project, state, it))))
        if diff := _diff(project, state, it):
            print(plain(f"\n{diff}"), end="")
        if own and record.blobs.text(own[-1].output, tail=1):
            lines = plain(record.blobs.text(own[-1].output, tail=8000)).splitlines()[-40:]
            print(
                f"\nThe end of its last {own[-1].purpose} run (--output prints all):",
                *lines,
                sep="\n",
            )


def _facts(project: Project, state: State, it: Experiment) -> Iterator[str]:
    yield row(it).lstrip()
    for label, text in (
        ("Reason", it.reason),
        ("Hypothesis", it.hypothesis),
        ("Commit", it.commit),
        ("Parents", ", ".join(f"#{parent}" for parent in it.parents)),
        ("Metrics", ", ".join(f"{name} {number(value)}" for name, value in it.metrics.items())),
    ):
        if text:
            yield f"{label:<11}{text}"
    for run in it.runs:
        if not (run.hidden and project.in_session):
            took = "" if run.duration is None else f", {run.duration:.2f} s"
            ended = f"exit {run.exit_code}" if run.outcome == "exited" else run.outcome or "running"
            value = "" if run.value is None else f"{number(run.value)}, "
            place = "/".join(filter(None, run.place))
            how = f"{value}{ended}{took}, seed {run.seed}" + f", on {place}" * bool(place)
            yield f"Run        {run.purpose} of #{run.subject}: {how}"
            if run.hidden and run.veto:
                yield f"           {run.reason}"
            for name, blob in run.files.items():
                if not name.startswith(".out/."):
                    yield f"Artifact   {name}: {project.log.blobs.path(blob)}"


def _diff(project: Project, state: State, it: Experiment) -> str:
    parent = state.experiments[it.parents[0]].commit if it.parents else None
    return project.log.mask(project.diff(parent, it.commit)) if parent and it.commit else ""


def search(text: list[str], json: JsonOption = False) -> None:
    """Find earlier attempts, in all studies, by the words of their descriptions."""
    hits = Project().log.search(" ".join(text))
    if json:
        print_json(hits)
        return
    for hit in hits:
        what = f"{hit['status']:<9} {number(hit['value']):>11}  {hit['description']}"
        print(plain(f"{hit['study']} #{hit['number']:<4} {what}"))
    if not hits:
        typer.echo("No experiment matches.", err=True)
