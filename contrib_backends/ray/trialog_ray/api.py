"""Ray's REST API. Its own client sets no time limit on a request, and needs all of Ray."""

import json
import os
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import trialog

_TOKEN = "Put the cluster's token in RAY_AUTH_TOKEN, or in ~/.ray/auth_token."


class Api:
    """The dashboard at `address`. Failures are raised as `InfrastructureError`."""

    def __init__(self, address: str) -> None:
        self.address = (address if "://" in address else f"http://{address}").rstrip("/")

    def call(self, method: str, path: str, body: object = None) -> Any:
        """The answer's JSON, {} if it is empty, or None if there is no such thing."""
        data = body if isinstance(body, bytes | None) else json.dumps(body).encode()
        try:
            request = Request(self.address + path, data, method=method)
            if isinstance(body, dict):
                request.add_header("Content-Type", "application/json")
            if token := _token():
                request.add_unredirected_header("Authorization", f"Bearer {token}")
            with urlopen(request, timeout=120) as response:
                return json.loads(response.read() or "{}")
        except HTTPError as error:
            if error.code == 404:
                return None
            raise self._explain(error) from None
        except (OSError, HTTPException) as error:
            problem = f"Cannot reach Ray at {self.address}: {getattr(error, 'reason', error)}."
            raise trialog.InfrastructureError(problem, "wait") from None
        except ValueError:
            raise self.stranger() from None

    def stranger(self) -> trialog.InfrastructureError:
        return trialog.InfrastructureError(
            f"{self.address} is not a Ray dashboard. Give its address, as http://HOST:8265.", "stop"
        )

    def _explain(self, error: HTTPError) -> trialog.InfrastructureError:
        if error.code in (401, 403):
            problem = f"Ray at {self.address} refuses access ({error.code}). {_TOKEN}"
            return trialog.InfrastructureError(problem, "stop")
        said = error.read().decode(errors="replace").strip().rpartition("\n")[2][-300:]
        passing = error.code >= 500 or error.code in (408, 429)
        problem = f"Ray answered {error.code}: {said}"
        return trialog.InfrastructureError(problem, "wait" if passing else "stop")


def _token() -> str:
    """From the places where Ray's own client looks, in its order."""
    file = Path(os.environ.get("RAY_AUTH_TOKEN_PATH") or Path.home() / ".ray/auth_token")
    return (
        os.environ.get("RAY_AUTH_TOKEN") or (file.read_text() if file.is_file() else "")
    ).strip()
