"""Both ends of the wrapper's job folder: the spec going in, the result coming out."""

from pathlib import Path
from typing import Any

import msgspec

from .._model.compute import Job
from .._record.blobs import Blobs
from ..events import RunFinished
from .wrapper import ARTIFACT_BYTES, ARTIFACT_FILES


class _Result(msgspec.Struct):
    outcome: str
    exit_code: int | None = None
    duration: float | None = None
    touched: tuple[str, ...] = ()
    host: str = ""


def job_spec(job: Job, cwd: str) -> dict[str, Any]:
    """The wrapper's `spec.json` for a job whose checkout is at `cwd`."""
    return {
        "cwd": cwd,
        "command": job.command,
        "timeout": job.timeout,
        "env": dict(job.env),
        "setup": job.setup,
        "setup_timeout": job.setup_timeout,
        "artifacts": job.artifacts,
        "watch": job.watch,
    }


def store_result(job: Job, folder: Path, blobs: Blobs) -> RunFinished:
    """Move a finished job's files into the blob store, and describe how it ended."""
    try:
        result = msgspec.json.decode((folder / "result.json").read_bytes(), type=_Result)
    except (FileNotFoundError, msgspec.DecodeError):
        return RunFinished(job.key, "retry", error="The job left no readable result.")
    if result.outcome == "disk-full":
        return RunFinished(job.key, "stop", error=f"The disk on {result.host} is full. Free some.")
    if result.outcome == "cancelled":  # not by this driver, which would not have waited for it
        return RunFinished(job.key, "retry", error="The job was ended from outside.")
    files, room = {}, ARTIFACT_BYTES
    for path in sorted((folder / "files").rglob("*"))[: 2 * ARTIFACT_FILES]:
        # A link could name any file on this machine.
        inside = path.resolve().is_relative_to(folder.resolve())
        if inside and path.is_file() and (size := path.stat().st_size) <= room:
            room -= size
            name = bytes(path.relative_to(folder / "files")).decode(errors="replace")
            files[name] = blobs.put(path.read_bytes())
    return RunFinished(
        job.key,
        result.outcome,
        result.exit_code,
        result.duration,
        blobs.put((folder / "output").read_bytes()),
        blobs.put((folder / "stdout").read_bytes()),
        files,
        result.host,
        job.device,
        result.touched,
    )
