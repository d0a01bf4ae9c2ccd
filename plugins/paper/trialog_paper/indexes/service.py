"""HTTP towards one index: its pace, retries and cache."""

import hashlib
import os
import re
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from time import sleep
from typing import TypeVar

import httpx
from filelock import FileLock
from platformdirs import user_cache_path

from trialog import UsageError

from .work import IndexUnavailable

T = TypeVar("T")

DAY = 86400
ATTEMPTS = 3
LONGEST_WAIT = 30  # seconds; an index that asks for more counts as down
REST = 60  # seconds for which an index that is down is not asked again
MOST_BYTES = 50 * 2**20
AGENT = "trialog-paper/0.1"


def cache_folder() -> Path:
    folder = Path(os.environ.get("TRIALOG_CACHE_DIR") or user_cache_path("trialog")) / "indexes"
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def cached(name: str) -> Path:
    return cache_folder() / hashlib.sha256(name.encode()).hexdigest()


def store(path: Path, data: bytes) -> None:
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
        file.write(data)
    os.replace(file.name, path)


class Service:
    """Requests go one at a time, `pace` seconds apart, across all of the user's processes."""

    def __init__(
        self,
        client: httpx.Client,
        name: str,
        url: str,
        *,
        pace: float,
        params: Mapping[str, str] | None = None,
        headers: Mapping[str, str] | None = None,
        advice: str = "",
        busy: tuple[int, ...] = (429,),
    ) -> None:
        """`params` and `headers` identify the user, and reach neither the cache nor a message."""
        variable = f"TRIALOG_{name.upper().replace(' ', '')}_URL"
        self.name, self.url = name, (os.environ.get(variable) or url).rstrip("/")
        if url and not re.match(r"https?://[^/\s]+", self.url):
            raise UsageError(f"{variable} must start with http:// or https://.")
        local = re.match(r"https?://(127\.0\.0\.1|localhost)\b(?![.-])", self.url)
        self.pace, self._backoff = (0.0, 0.01) if local else (pace, 2.0)
        self._client, self._params, self._headers = client, params or {}, headers or {}
        self._advice, self._busy = advice, busy
        self._down: tuple[float, str] = (0.0, "")

    def get(
        self,
        path: str,
        params: Mapping[str, str | int],
        parse: Callable[[bytes], T],
        days: float = 1,
        absent: bool = True,
    ) -> T | None:
        """The parsed answer, or None for a 404. Only an answer that parses is cached."""
        url = httpx.URL(self.url + path, params=params)
        file = cached(str(url))
        if file.exists():
            body = file.read_bytes()
            if time.time() - file.stat().st_mtime < DAY * (days if body else 1):
                return self._parse(body, parse) if body else None
        answer = self.fetch(url.copy_merge_params(self._params))
        if answer is None and not absent:
            raise IndexUnavailable(f"{self.name} answered HTTP 404 to a search")
        result = None if answer is None else self._parse(answer, parse)
        store(file, answer or b"")
        return result

    def listing(
        self, path: str, params: Mapping[str, str | int], parse: Callable[[bytes], list[T]]
    ) -> list[T]:
        """A search. One that finds nothing is an empty list, so here a 404 is a fault."""
        found = self.get(path, params, parse, absent=False)
        return found or []

    def fetch(self, url: httpx.URL) -> bytes | None:
        """The body, uncached, or None for a 404."""
        until, reason = self._down
        if time.monotonic() < until:
            raise IndexUnavailable(reason)
        wait = 0.0
        for attempt in range(ATTEMPTS):
            sleep(wait)
            wait = self._backoff * 2**attempt
            try:
                response, body = self._send(url)
            except httpx.HTTPError as error:  # its text may hold the URL, and so a key
                reason = f"{self.name} could not be reached ({type(error).__name__})"
                continue
            status = response.status_code
            if status in (200, 404):
                return body if status == 200 else None
            reason = f"{self.name} answered HTTP {status}"
            if status in (401, 403, *self._busy) and self._advice:
                reason += f" ({self._advice})"
            if status < 500 and status not in self._busy:
                raise IndexUnavailable(reason)
            wait = max(wait, _asked_wait(response.headers))
            if wait > LONGEST_WAIT:
                break
        self._down = (time.monotonic() + max(REST, wait), reason)
        raise IndexUnavailable(reason)

    def _parse(self, body: bytes, parse: Callable[[bytes], T]) -> T:
        try:
            return parse(body)
        except (ValueError, LookupError, TypeError, AttributeError, SyntaxError) as error:
            raise IndexUnavailable(f"{self.name} sent an answer that cannot be read") from error

    def _send(self, url: httpx.URL) -> tuple[httpx.Response, bytes]:
        # A key in a header must not follow a redirect to another host.
        follow = not self._headers
        with (
            self._turn(),
            self._client.stream(
                "GET", url, headers=self._headers, follow_redirects=follow
            ) as reply,
        ):
            body = bytearray()
            for chunk in reply.iter_bytes():
                body += chunk
                if len(body) > MOST_BYTES:
                    raise IndexUnavailable(f"{self.name} sent more than {MOST_BYTES >> 20} MB")
            limit = reply.headers.get("x-rate-limit-limit", "")
            interval = reply.headers.get("x-rate-limit-interval", "").removesuffix("s")
            if limit.isdecimal() and interval.isdecimal() and int(limit):
                self.pace = min(int(interval) / int(limit), LONGEST_WAIT)
        return reply, bytes(body)

    @contextmanager
    def _turn(self) -> Iterator[None]:
        last = cached(f"turn {self.name} {self.url}")
        with FileLock(last.with_suffix(".lock")), last.open("a+") as file:
            file.seek(0)
            sleep(min(self.pace, max(0, float(file.read() or 0) + self.pace - time.time())))
            try:
                yield
            finally:
                file.truncate(0)
                file.write(str(time.time()))


def _asked_wait(headers: httpx.Headers) -> float:
    spent = headers.get("x-ratelimit-remaining") == "0"
    asked = headers.get("retry-after") or (headers.get("x-ratelimit-reset", "") if spent else "")
    return float(asked) if asked.isdecimal() else 0.0
