"""Makes notes on one paper, and checks each quotation in them."""

from pathlib import Path
from typing import Annotated

import msgspec

from trialog import BadAnswer, TrialogError

from ... import indexes
from ...pipeline import Failed, Work
from . import grounding, record
from .grounding import plain

_LONGEST, _LARGEST_PDF = 80_000, 100 * 2**20


class Source(msgspec.Struct):
    """`text` is empty if only the abstract could be had, and `problem` then says why."""

    work: indexes.Work | None = None
    text: str = ""
    problem: str = ""


class Finding(msgspec.Struct):
    claim: str
    quote: Annotated[str, msgspec.Meta(min_length=10, max_length=600)]


class Digest(msgspec.Struct):
    title: Annotated[str, msgspec.Meta(min_length=1, max_length=300)]
    question: str
    method: str
    findings: Annotated[list[Finding], msgspec.Meta(min_length=1, max_length=8)]
    limits: str


def digest_paper(work: Work, paper: str, file: str) -> str:
    source = fetch(work, paper, file)
    title, text = notes(work, source)
    name = record.cited(work, [source.work])[0] if source.work else "-".join(indexes.words(title))
    work.write(path := f"literature/notes/{name[:60] or 'paper'}.md", f"# {plain(title)}\n\n{text}")
    return f"See {work.folder.path(path)}"


def fetch(work: Work, paper: str, file: str) -> Source:
    """From a citation key or an identifier, a PDF, or both. A PDF alone has no record."""
    known = work.library().get(paper) if paper else None
    if not (paper or file) or (paper and not known and not indexes.identifier(paper)):
        raise Failed(
            "Give paper= a citation key, a DOI, an arXiv id or a link to one. For anything else, "
            "save it as a PDF and give file=."
        )
    source = work.steps.do("fetch", _fetch, known, paper, file)
    if not (source.text or (source.work and source.work.abstract and not file)):
        raise Failed(source.problem)
    return source


def _fetch(known: indexes.Work | None, paper: str, file: str) -> Source:
    with indexes.Indexes() as client:
        source = Source(known or (client.lookup(paper) if paper else None))
        try:
            if paper and not source.work:
                source.problem = f"No index has {paper}. Search for its title."
            elif not file and source.work:
                source.text = client.full_text(source.work)[: _LONGEST + 1]
            elif Path(file).stat().st_size > _LARGEST_PDF:
                source.problem = f"{file} is over the limit of {_LARGEST_PDF >> 20} MB."
            else:
                source.text = indexes.pdf_text(Path(file).read_bytes(), file)[: _LONGEST + 1]
        except OSError as error:
            source.problem = f"{file} cannot be read: {error.strerror}."
        except TrialogError as error:
            source.problem = str(error)
    return source


def notes(work: Work, source: Source) -> tuple[str, str]:
    """The paper's title, and the notes as Markdown."""
    known = source.work
    text = "\n\n".join([known.title, known.abstract, source.text] if known else [source.text])

    def check(digest: Digest) -> None:
        for quote in [it.quote for it in digest.findings] + [digest.title] * (not known):
            if not grounding.quotes(quote, text):
                raise BadAnswer(f"The paper does not say {quote!r}. Copy its words exactly.")
        said = [digest.question, digest.method, digest.limits]
        grounding.hold(
            "\n".join(said + [f"{it.claim}\n{it.quote}" for it in digest.findings]), text
        )

    digest = work.ask("digest_paper", Digest, check, text=text, whole=bool(source.text))
    basis = "the full text" if source.text else "the abstract only"
    basis = f"the first {_LONGEST:,} characters" if len(source.text) > _LONGEST else basis
    parts = [
        grounding.reference(known) if known else "No index record: this paper cannot be cited.",
        f"A model's notes, from {basis}. Code found each quotation there.",
        f"## Question\n\n{plain(digest.question)}",
        f"## Method\n\n{plain(digest.method)}",
        "## Findings",
        *(f"- {plain(it.claim)}\n  > {plain(it.quote)}" for it in digest.findings),
        f"## Limits\n\n{plain(digest.limits)}\n",
    ]
    return known.title if known else digest.title, "\n\n".join(parts)
