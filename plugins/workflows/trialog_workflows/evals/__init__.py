"""`evals`: analyses a study's progress, without a model."""

import sys
from enum import StrEnum
from math import isfinite
from pathlib import Path
from typing import Annotated

import typer

import trialog
from trialog import kit
from trialog.frame import about, as_json

from ..flow import Flow, FlowInputs, Result
from . import render, sources
from .analysis import Analysis, analyse

_SOURCE = "A study, a results file or its folder; - reads stdin. Default: the latest study."


class _Format(StrEnum):
    text = "text"
    md = "md"
    json = "json"


def command(
    source: Annotated[str, typer.Argument(metavar="[STUDY|FILE]", help=_SOURCE)] = "",
    format: Annotated[_Format, typer.Option(help="How to print it.")] = _Format.text,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Also write evals-summary.md and .json there."),
    ] = None,
    noise: Annotated[
        float | None, typer.Option(metavar="SD", min=0, help="The deviation of one run, if known.")
    ] = None,
    metric: Annotated[str | None, typer.Option(metavar="NAME", help="A file's column.")] = None,
    direction: Annotated[
        str | None, typer.Option(metavar="higher|lower", help="For a file that does not say.")
    ] = None,
    decimal: Annotated[
        str | None, typer.Option(metavar="point|comma", help="For a file with 1,234 in it.")
    ] = None,
    json: kit.JsonOption = False,
) -> None:
    """Analyse a study or a results file: trend, plateau, keep rate, cost, hot files and noise."""
    if noise is not None and not isfinite(noise):
        raise trialog.UsageError("--noise needs a finite number.")
    given = {"metric": metric, "direction": direction, "decimal": decimal}
    *earlier, state = sources.states(source, [f"--{k}={v}" for k, v in given.items() if v])
    if earlier:
        print("Note: Only the last is analysed. `trialog import` names them all.", file=sys.stderr)
    analysis = analyse(state, noise)
    if out:
        out.mkdir(parents=True, exist_ok=True)
        for name, text in _files(analysis).items():
            (out / name).write_text(text, encoding="utf-8")
    if json or format == _Format.json:
        kit.print_json(analysis)
    else:
        write = render.markdown if format == _Format.md else render.text
        print(kit.plain(write(analysis)), end="")


class Inputs(FlowInputs):
    source: Annotated[str, about(_SOURCE)] = ""


class Workflow(Flow[Inputs]):
    """As a link of a chain, it analyses the experiments that earlier links made."""

    inputs_type = Inputs

    @classmethod
    def uses_agent(cls, inputs: Inputs) -> bool:
        return False

    def work(self) -> Result:
        project, id = self.project, self.steps.id

        def read(source: str) -> Analysis:
            if source:
                return analyse(sources.states(source)[-1])
            return analyse(sources.latest(project, id) or project.log.replay(id))

        analysis = self.steps.do("evals", read, self.inputs.source)
        for name, text in _files(analysis).items():
            self.folder.write(name, text)
        # The next link still wants what the one before found.
        self.findings = self.previous.findings if self.previous else []
        return Result("COMPLETE", render.text(analysis).strip(), extra={"analysis": analysis})


def _files(analysis: Analysis) -> dict[str, str]:
    page = kit.plain(render.markdown(analysis))
    return {"evals-summary.md": page, "evals-summary.json": as_json(analysis)}
