"""Formats a work for a terminal."""

import textwrap

from .work import Work


def heading(work: Work, abstract: int | None = None) -> str:
    """`abstract` is the most characters of it to show."""
    authors = ", ".join(work.authors[:3]) + (" et al." if work.authors[3:] else "")
    cited = f"cited by {work.citations}" if work.citations else ""
    lines = [
        ("RETRACTED  " if work.retracted else "") + work.title,
        " | ".join(filter(None, [authors, str(work.year or ""), work.venue, cited])),
        work.id,
        textwrap.shorten(work.abstract, abstract, placeholder=" ...")
        if abstract
        else work.abstract,
    ]
    return "\n  ".join(filter(None, lines))
