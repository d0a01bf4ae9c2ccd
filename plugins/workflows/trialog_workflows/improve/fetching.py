"""Fetches a page that a model named, without letting it reach the user's own network."""

import socket
import ssl
import time
from collections.abc import Collection
from contextlib import ExitStack, suppress
from html.parser import HTMLParser
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from threading import Timer
from typing import Any
from urllib.parse import urljoin

import httpx

MOST_BYTES, MOST_SECONDS, MOST_REDIRECTS = 2 * 2**20, 20.0, 5
_HEADERS = {"User-Agent": "Trialog (checks a quotation)", "Accept": "text/html, text/*;q=0.9"}
_HEADERS |= {"Accept-Encoding": "identity"}
_MALFORMED = (ValueError, LookupError, AssertionError)  # from a name, a charset or the HTML
_TEXT = ("application/xhtml+xml", "application/json", "application/xml")
_UNICAST, _NAT64 = ip_network("2000::/3"), ip_network("64:ff9b::/96")
_PROTOCOLS = ip_network("192.0.0.0/24")  # older Pythons call most of it global


class Unfetched(Exception):
    """Why a page was not read."""


def is_public(text: str) -> bool:
    """Whether an address is on the open internet. An IPv6 form of an IPv4 address is that one."""
    address = ip_address(text)
    if isinstance(address, IPv6Address):
        inner = address.ipv4_mapped or address.sixtofour
        if address in _NAT64:
            inner = IPv4Address(address.packed[-4:])
        return is_public(str(inner)) if inner else address in _UNICAST and address.is_global
    return address.is_global and not address.is_multicast and address not in _PROTOCOLS


def fetch(url: str, allowed: Collection[str], seconds: float = MOST_SECONDS) -> tuple[str, str]:
    """The address after redirects, and the text that a reader sees there.

    `allowed` holds each HOST or HOST:PORT that may have an address that is not public.
    """
    deadline = time.monotonic() + seconds
    try:
        for _ in range(MOST_REDIRECTS + 1):
            moved, text = _get(httpx.URL(url), allowed, deadline)
            if not moved:
                return url, text
            url = urljoin(url, moved)
    except (TimeoutError, httpx.TimeoutException):
        raise Unfetched(f"it took more than {seconds:g} s") from None
    except (OSError, httpx.HTTPError, httpx.InvalidURL, *_MALFORMED) as error:
        raise Unfetched(f"it cannot be read ({str(error)[:200]})") from None
    raise Unfetched(f"it redirects more than {MOST_REDIRECTS} times")


def _get(url: httpx.URL, allowed: Collection[str], deadline: float) -> tuple[str, str]:
    """Where the page redirects to, or else its text."""
    if url.scheme not in ("http", "https") or not url.raw_host or url.userinfo:
        raise Unfetched("it is not a plain http or https address")
    host, port = url.raw_host.decode(), url.port or (443 if url.scheme == "https" else 80)
    name = f"[{host}]" if ":" in host else host
    addresses = [str(it[4][0]) for it in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)]
    trusted = {host, name, f"{name}:{port}"} & {it.lower() for it in allowed}
    if not trusted and not all(map(is_public, addresses)):
        raise Unfetched(f"{host} is not a public address (--allow-host {host} permits it)")
    for address in addresses[:-1]:
        with suppress(httpx.ConnectError, httpx.ConnectTimeout):
            return _request(url, address, deadline, _left(deadline) / 4)
    return _request(url, addresses[-1], deadline, _left(deadline))


def _request(url: httpx.URL, address: str, deadline: float, connect: float) -> tuple[str, str]:
    """Ask the very address that was checked, with no proxy: a second look-up could give another."""

    def trace(event: str, info: dict[str, Any]) -> None:
        # httpx's timeout is for each read, so a server that drips would never meet it.
        if event == "connection.connect_tcp.complete":
            handle = stack.enter_context(info["return_value"].get_extra_info("socket").dup())
            timer = Timer(deadline - time.monotonic(), _hang_up, [handle])
            stack.callback(timer.cancel)
            timer.start()

    with ExitStack() as stack:
        stack.callback(_left, deadline)  # what a hang-up cut short is no page
        client = httpx.Client(verify=ssl.create_default_context(), trust_env=False)
        request = stack.enter_context(client).stream(
            "GET",
            url.copy_with(host=address),
            headers=_HEADERS | {"Host": url.netloc.decode()},
            timeout=httpx.Timeout(None, connect=connect),
            extensions={"sni_hostname": url.raw_host.decode(), "trace": trace},
        )
        return _read(stack.enter_context(request))


def _left(deadline: float) -> float:
    if (left := deadline - time.monotonic()) <= 0:
        raise TimeoutError
    return left


def _hang_up(handle: socket.socket) -> None:
    with suppress(OSError):
        handle.shutdown(socket.SHUT_RDWR)


def _read(response: httpx.Response) -> tuple[str, str]:
    if response.has_redirect_location:
        return response.headers["Location"], ""
    if response.status_code != 200:
        raise Unfetched(f"the server answered {response.status_code}")
    kind = response.headers.get("Content-Type", "text/plain").partition(";")[0].strip().lower()
    if not kind.startswith("text/") and kind not in _TEXT:
        raise Unfetched(f"it is {kind[:60]}, and only text is read")
    if response.headers.get("Content-Encoding", "identity") != "identity":
        raise Unfetched("the server compressed it unasked")
    text = ""
    for part in response.iter_text():
        if response.num_bytes_downloaded > MOST_BYTES:
            raise Unfetched(f"it is larger than {MOST_BYTES // 2**20} MB")
        text += part
    if "html" not in kind:
        return "", text
    reader = _Visible()
    reader.feed(text + "\n<p>")
    return "", "".join(reader.parts)


class _Visible(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self._hidden = False

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self._hidden = tag in ("script", "style")

    def handle_endtag(self, tag: str) -> None:
        self._hidden = False

    def handle_data(self, data: str) -> None:
        if not self._hidden:
            self.parts.append(data)
