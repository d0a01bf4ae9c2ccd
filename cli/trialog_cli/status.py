"""`trialog status`, alone in its module so that it starts quickly."""

from trialog_kit.terminal.arguments import JsonOption, StudyArgument, locate
from trialog_kit.terminal.groups import help_group
from trialog_kit.terminal.output import plain, print_json
from trialog_kit.terminal.words import overview


@help_group("Start here", 4)
def status(study: StudyArgument = None, json: JsonOption = False) -> None:
    """Show how a study stands."""
    _, log, id = locate(study)
    summary = log.status(id)
    if json:
        print_json(summary)
        return
    lines = [*overview(summary), *(f"Warning    {text}" for text in summary["warnings"])]
    if source := log.source(id):
        lines.append(f"From       {source}, read-only. To continue it: trialog fork {id[:8]}")
    elif summary["state"] == "interrupted" and summary["mode"] not in ("manual", "import"):
        lines.append(f"Next       trialog resume {summary['study']}")
    names = dict.fromkeys(it["study"] for it in log.studies()[::-1])
    if others := [it for it in names if it != summary["study"]]:
        lines.append(f"Others     {', '.join(others[:10])}{', ...' * (len(others) > 10)}")
    print(plain("\n".join(lines)))
