"""`trialog screen`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

import trialog
from trialog import kit

from .settings import Settings, read_ignore_file


@kit.help_group("Set up and tidy up")
def screen(
    command: Annotated[list[str], typer.Argument(help="A bash command, in quotes or after --.")],
    json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Check a command that a model wrote, without running it. Exits 1 if it is refused."""
    script = command[0] if len(command) == 1 else shlex.join(command)
    if not script.strip():
        raise trialog.UsageError("The command is empty. Give one, as in: trialog screen 'make'")
    reason = _objection(script)
    if json:
        kit.print_json({"allowed": reason is None, "reason": reason})
    else:
        print(kit.plain(f"Refused: {reason}" if reason else "No rule refuses it."))
    raise typer.Exit(1 if reason else 0)


def _objection(script: str) -> str | None:
    from .vetting.calls import Vetter
    from .vetting.files import DEPENDENCIES, Files
    from .vetting.shell import Refusal

    try:
        root = trialog.Project().root
    except trialog.UsageError:  # the rules need no repository
        root = Path.cwd()
    file = root / "trialog.toml"
    config = kit.read_config(file if file.exists() else None)
    settings = trialog.Context("safety", config).settings(Settings)
    files = Files(str(root), read_ignore_file(root), settings.allowed)
    files.folders = DEPENDENCIES  # a measurement may well read what the build wrote
    try:
        Vetter([*settings.rules, "derived"], files).script(script, files.root)
    except Refusal as refusal:
        return str(refusal)
    return None
