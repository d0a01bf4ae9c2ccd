"""`trialog metric`: shows how a saved output would be read."""

from math import isfinite
from pathlib import Path

import trialog
from trialog.kit import plain, print_json

from . import names
from .readings import BARE, KEPT
from .request import WALL_TIME, Request
from .selection import STDOUT, Readings, Unreadable, usable
from .verifier import MOST_METRICS, timed

LARGEST = 200 * 2**20


def explain(file: Path, metric: str, as_json: bool) -> None:
    request = Request.parse(metric)
    readings = Readings({STDOUT: _read(file)}, request)
    try:
        if request.name == WALL_TIME:
            raise Unreadable(f"{WALL_TIME} is timed by Trialog during a run, not read from output.")
        reading = usable(readings.choose(request.name))
    except Unreadable as error:
        if as_json:
            print_json({"value": None, "error": str(error), "metrics": _metrics(readings)})
        raise trialog.TrialogError(str(error)) from None
    metrics, bar = _metrics(readings), names.error_bar(reading, readings.distinct)
    if as_json:
        print_json(
            {
                "value": reading.value,
                "name": None if reading.name == BARE else reading.name,
                "unit": reading.unit or None,
                "line": reading.line.strip(),
                "form": reading.form,
                "count": reading.count,
                "duration": timed(reading, request),
                "stderr": bar.value if bar else None,
                "metrics": metrics | {reading.name: reading.value},
            }
        )
        return
    lines = [f"{reading.name} = {reading.value:.12g} {reading.unit}".rstrip()]
    lines.append(f"Read from: {reading.line.strip()}")
    if reading.tool:
        lines.append(f"Report of: {reading.form}")
    if reading.count > 1:
        which = "mean" if reading.tool and reading.unit != "%" and not reading.summary else "last"
        lines.append(f"It is printed {reading.count} times; this is the {which}.")
    if bar:
        lines.append(f"Standard error: {bar.value:.6g}")
    if others := [f"  {k} = {v:.12g}" for k, v in metrics.items() if k != reading.name]:
        lines += ["Other metrics, for --metric and --bound:", *others]
    print(plain("\n".join(lines)))


def _metrics(readings: Readings) -> dict[str, float]:
    sound = [it for it in readings.distinct if isfinite(it.value) and not it.doubt]
    return {it.name: it.value for it in sound[-MOST_METRICS:]}


def _read(file: Path) -> str:
    try:
        with open(0 if str(file) == "-" else file, "rb") as stream:
            data = stream.read(LARGEST + 1)
    except OSError as error:
        raise trialog.UsageError(f"Cannot read {file}: {error.strerror}. Check the path.") from None
    if len(data) > LARGEST:
        raise trialog.UsageError(
            f"{file} is past the limit of 200 MB. Pass its end: "
            f"tail -c {KEPT} FILE | trialog metric -"
        )
    return data.decode(errors="replace")
