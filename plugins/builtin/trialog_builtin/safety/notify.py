"""Tells the user that a study has stopped."""

import os
import re
import sys
from contextlib import suppress

import msgspec

from trialog.events import StudyStopped

from .settings import Settings

TIMEOUT = 10.0


def notify(study: str, stop: StudyStopped, settings: Settings) -> None:
    # Later lines quote the output of runs, which should not leave the machine.
    summary = stop.text.partition("\n")[0][:300] or stop.reason
    text = re.sub(r"[\x00-\x1f\x7f-\x9f]", "", f"Trialog: the study {study} stopped. {summary}")
    if settings.bell and sys.stderr.isatty():
        with suppress(OSError):
            os.write(sys.stderr.fileno(), f"\x1b]9;{text}\x07\x07".encode())
    if url := os.environ.get(settings.webhook_env, "").strip():
        body = {"text": text, "study": study, "reason": stop.reason, "finished": stop.finished}
        if problem := _post(url, msgspec.json.encode(body)):
            print(f"warning: The webhook in ${settings.webhook_env} {problem}.", file=sys.stderr)


def _post(url: str, body: bytes) -> str | None:
    """What went wrong, in words that never hold the address: it is a secret."""
    from http.client import HTTPException
    from urllib.error import HTTPError
    from urllib.request import Request, urlopen

    if not url.lower().startswith(("http://", "https://")):
        return "is no http or https address"
    headers = {"Content-Type": "application/json", "User-Agent": "trialog"}
    try:
        urlopen(Request(url, body, headers), timeout=TIMEOUT).close()
    except HTTPError as error:
        return f"answered with status {error.code}"
    except (OSError, HTTPException, ValueError) as error:
        return f"could not be reached ({type(getattr(error, 'reason', error)).__name__})"
    return None
