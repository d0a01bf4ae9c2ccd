"""Which account pays for Claude Code's turns."""

import json
from collections.abc import Mapping
from pathlib import Path

_KEY = "ANTHROPIC_API_KEY"
_REMEMBERED = 20  # characters from the end of a key, by which Claude Code knows it


def without_declined_key(env: Mapping[str, str]) -> dict[str, str]:
    """What to add to the environment so that a key which the user declined is not billed.

    Claude Code's own interface asks whether to use the key. With `--print` it ignores the answer.
    """
    file = Path(env.get("CLAUDE_CONFIG_DIR") or env.get("HOME") or Path.home(), ".claude.json")
    try:
        answers = json.loads(file.read_bytes()).get("customApiKeyResponses") or {}
    except (OSError, ValueError):  # Claude Code has no answer to go by either
        return {}
    key = env.get(_KEY, "").strip()[-_REMEMBERED:]
    declined = key in answers.get("rejected", ()) and key not in answers.get("approved", ())
    return {_KEY: ""} if declined else {}


def payer(status: str) -> str:
    """Who pays, in words, from the output of `claude auth status`."""
    try:
        facts = json.loads(status)
    except ValueError:
        facts = None
    match facts:
        case {"apiProvider": provider} if provider != "firstParty":
            return f"billed per token by {provider}"
        case {"apiKeySource": source}:
            return f"billed per token to the API key from {source}"
        case {"subscriptionType": str(plan)}:
            return f"uses your {plan} subscription"
        case {"authMethod": "oauth_token"}:
            return "uses the account of the token in the environment"
    return "`claude auth status` shows which account pays"
