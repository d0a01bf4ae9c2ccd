"""Sorts a model service's errors into those to wait out, to retry, and to stop on."""

import re

from trialog.model.errors import Remedy

_STATUS = re.compile(r"(?:status|status code|HTTP|API Error):? ([45]\d\d)\b", re.I)
# The service itself says that the trouble passes, whatever else the message mentions.
_PASSING = re.compile(
    r"\btransient|\btemporarily|\btemporary (?:\w+ )?(?:issue|error|problem|failure|outage)"
    r"|(?:retry|try again) (?:in a (?:few|minute|moment)|shortly)",
    re.I,
)
_UNPAID = re.compile(r"credit balance|insufficient.(?:quota|credit|balance|funds)|billing", re.I)
_REFUSED = re.compile(
    r"not logged in|authenticat|unauthori[sz]ed|api.key|(?:log|sign) ?in again"
    r"|missing environment variable|quota exceeded|(?:unknown|invalid|use this) model"
    r"|model\b.{0,80}(?:not.found|not exist|not supported)|\bplan, upgrade",
    re.I,
)
_BUSY = re.compile(
    r"(?:rate|usage).limit|hit your .{0,20}limit|too many requests|overloaded|high demand"
    r"|at capacity|(?:retry|try again) in \d|per.minute"
    # A subscription's window is spent, and opens again later.
    r"|out of (?:credits|(?:extra )?usage)|spend cap|exhausted your capacity"
    r"|\bresets? (?:at |in |after )?\d",
    re.I,
)
_OFFLINE = re.compile(
    r"unavailable|connect|network|timed out|ECONN|ENOTFOUND|fetch failed"
    r"|server error|response (?:stalled|stopped arriving)",
    re.I,
)


def remedy_for(text: str, status: int | None = None) -> Remedy:
    """What to do about a model service's error, given its message and HTTP status if known."""
    if _PASSING.search(text):
        return "wait"
    if status is None and (found := _STATUS.search(text)):
        status = int(found[1])
    # An empty account can be a 400 or a 429, and a rate limit's text can link to a billing page.
    busy = _BUSY.search(text)
    if status in (401, 402, 403, 404) or (_UNPAID.search(text) and not busy):
        return "stop"
    if busy or (status and (status in (408, 429) or status >= 500)):
        return "wait"
    return "stop" if _REFUSED.search(text) else "wait" if _OFFLINE.search(text) else "retry"
