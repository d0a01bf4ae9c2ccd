"""Verifies the hash chain of a study's rows."""

from collections.abc import Iterable, Iterator

import msgspec

from ..events import Row, StudyRedacted
from . import codec


def breaks(rows: Iterable[Row]) -> Iterator[str]:
    """Each flaw, as a sentence. A payload may differ from its digest only as a redaction says."""
    previous, expected = "", 1
    changed: dict[int, tuple[str, str]] = {}
    allowed: dict[int, str] = {}
    for row in rows:
        study, seq, kind, version, time, payload, digest, hash = msgspec.structs.astuple(row)
        if seq != expected:
            yield f"Event {expected} is missing; the next one is {seq}."
        elif codec.link(previous, study, seq, kind, version, time, digest) != hash:
            yield f"Event {seq} ({kind}) does not fit the hash chain."
        if (found := codec.digest(payload)) != digest:
            changed[seq] = kind, found
        elif kind == StudyRedacted.kind:
            digests = redacted(payload)
            allowed |= {earlier: it for earlier, it in digests.items() if earlier < seq}
        previous, expected = hash, seq + 1
    for seq, (kind, found) in changed.items():
        if allowed.get(seq) != found or kind == StudyRedacted.kind:
            yield f"Event {seq} ({kind}) was edited."


def following(
    last: Row | None, study: str, kind: str, version: int, time: float, payload: str
) -> Row:
    """The row that comes after `last`."""
    seq, previous = (last.seq + 1, last.hash) if last else (1, "")
    digest = codec.digest(payload)
    hash = codec.link(previous, study, seq, kind, version, time, digest)
    return Row(study, seq, kind, version, time, payload, digest, hash)


def redacted(payload: str) -> dict[int, str]:
    """The new digests that the payload of a `study.redacted` event allows, by seq."""
    try:
        return msgspec.json.decode(payload, type=StudyRedacted).digests
    except msgspec.DecodeError:
        return {}  # the fold reports it
