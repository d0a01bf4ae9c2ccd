"""Commands that read the events themselves."""

from typing import Annotated

import msgspec
import typer

from trialog.model.errors import UsageError
from trialog.model.summary import summarize
from trialog_kit import app
from trialog_kit.terminal.arguments import JsonOption, StudyArgument, locate, open_project
from trialog_kit.terminal.groups import help_group
from trialog_kit.terminal.output import plain, print_json
from trialog_kit.terminal.words import overview


@help_group("Look at the record")
def events(
    study: StudyArgument = None,
    follow: Annotated[bool, typer.Option("--follow", help="Go on until the study stops.")] = False,
) -> None:
    """Print a study's events as JSON Lines."""
    for line in app.events(open_project(), study, follow):
        print(msgspec.json.encode(line).decode(), flush=follow)


@help_group("Look at the record")
def replay(
    study: StudyArgument = None,
    to: Annotated[
        int | None, typer.Option(min=1, metavar="SEQ", help="Stop after this event.")
    ] = None,
    judge: Annotated[
        str | None, typer.Option(metavar="NAME", help="Ask another judge about the same runs.")
    ] = None,
    json: JsonOption = False,
) -> None:
    """Rebuild a study's state from its events alone. Nothing is run."""
    project, log, id = locate(study)
    state = log.replay(id, to)
    if to and to > state.seq:
        raise UsageError(f"The study {state.name} has only {state.seq} events. Lower --to.")
    summary = summarize(state)
    if to is None:
        summary["state"] = log.status(id)["state"]
    lines = list(overview(summary))
    if judge:
        from trialog_kit.rejudge import rejudge

        summary["rejudged"], more = rejudge(project, id, judge, to)
        lines += more
    if json:
        print_json(summary)
    else:
        print(plain("\n".join(lines)))
