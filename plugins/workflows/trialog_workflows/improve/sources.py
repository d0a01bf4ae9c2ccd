"""Which of a model's sources count, and how much confidence they give."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import cache
from ipaddress import ip_address
from typing import Any
from urllib.parse import unquote_plus

import httpx
from msgspec import Struct

from .fetching import Unfetched, fetch

LEVELS = ("UNVERIFIED", "LOW", "MEDIUM", "HIGH")
_SHORTEST = 20


class Source(Struct, frozen=True):
    """A quotation that was looked for. It counts if `problem` is empty."""

    url: str
    quote: str
    site: str = ""
    problem: str = ""


def verify(url: str, quotes: Sequence[str], allowed: Sequence[str]) -> list[Source]:
    """Fetch a page once, and look for each quotation on it."""
    try:
        final, text = fetch(url, allowed)
    except Unfetched as error:
        return [Source(url, it, problem=str(error)) for it in quotes]
    page, address = _letters(text), _letters(unquote_plus(f"{url} {final}"))
    return [Source(url, it, site(final), _problem(_letters(it), page, address)) for it in quotes]


def site(url: str) -> str:
    """The registered domain, so that `docs.example.co.uk` and `example.co.uk` are one site."""
    host = httpx.URL(url).raw_host.decode().rstrip(".")
    try:
        return str(ip_address(host))
    except ValueError:
        return _suffixes().privatesuffix(host) or host


def sites(sources: Iterable[Source]) -> set[str]:
    return {it.site for it in sources if not it.problem}


def confidence(sources: Iterable[Source]) -> str:
    return LEVELS[min(len(sites(sources)), 3)]


def _problem(quote: str, page: str, address: str) -> str:
    if len(quote) < _SHORTEST:
        return f"the quotation has fewer than {_SHORTEST} letters"
    if quote in address:  # a search page repeats whatever it is asked
        return "the quotation is part of the address"
    return "" if quote in page else "the quotation is not on the page"


def _letters(text: str) -> str:
    """Markup and typography change spaces and punctuation. A decimal point is neither."""
    folded = unicodedata.normalize("NFKC", text).casefold()
    return "".join(re.findall(r"[^\W_]+|(?<=\d)\.(?=\d)", folded))


@cache
def _suffixes() -> Any:
    from publicsuffixlist import PublicSuffixList  # type: ignore[import-untyped,unused-ignore]

    return PublicSuffixList()
