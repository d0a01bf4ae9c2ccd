"""A client for Ray's REST API. Ray's own sets no time limit, and needs all of Ray."""

import os
from pathlib import Path
from typing import Any

import trialog

_TOKEN = "Put the cluster's token in RAY_AUTH_TOKEN, or in ~/.ray/auth_token."


class Api:
    """The dashboard at `address`. Failures are raised as `InfrastructureError`."""

    def __init__(self, address: str) -> None:
        self.address = (address if "://" in address else f"http://{address}").rstrip("/")

    def call(self, method: str, path: str, body: object = None) -> Any:
        """The answer's JSON, {} if it is empty, or None if there is no such thing."""
        import httpx

        token, raw = _token(), isinstance(body, bytes)
        try:
            response = httpx.request(
                method,
                self.address + path,
                content=body if isinstance(body, bytes) else None,
                json=None if raw else body,
                headers={"Authorization": f"Bearer {token}"} if token else {},
                timeout=120,
                follow_redirects=True,  # httpx drops the token when the host changes
            )
            if response.is_success:
                return response.json() if response.content else {}
        except (ValueError, httpx.InvalidURL, httpx.UnsupportedProtocol):
            raise self.not_ray() from None
        except httpx.HTTPError as error:
            problem = f"Cannot reach Ray at {self.address}: {error}."
            raise trialog.InfrastructureError(problem, "wait") from None
        if response.status_code == 404:
            return None
        raise self._explain(response.status_code, response.text)

    def not_ray(self) -> trialog.InfrastructureError:
        """The error for an address at which something else answers."""
        return trialog.InfrastructureError(
            f"{self.address} is not a Ray dashboard. Give its address, as http://HOST:8265.", "stop"
        )

    def _explain(self, code: int, text: str) -> trialog.InfrastructureError:
        if code in (401, 403):
            problem = f"Ray at {self.address} refuses access ({code}). {_TOKEN}"
            return trialog.InfrastructureError(problem, "stop")
        said = text.strip().rpartition("\n")[2][-300:]
        passing = code >= 500 or code in (408, 429)
        problem = f"Ray answered {code}: {said}"
        return trialog.InfrastructureError(problem, "wait" if passing else "stop")


def _token() -> str:
    """The cluster's token, from the places where Ray's own client looks."""
    file = Path(os.environ.get("RAY_AUTH_TOKEN_PATH") or Path.home() / ".ray/auth_token")
    return (
        os.environ.get("RAY_AUTH_TOKEN") or (file.read_text() if file.is_file() else "")
    ).strip()
