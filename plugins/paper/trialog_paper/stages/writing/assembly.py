"""Puts the sections into a template: Trialog's own, or a venue's."""

import re
from pathlib import Path

from trialog import UsageError

from ...pipeline import Work, latex, manuscript
from ...tex import main_file
from .disclosure import STATEMENT

_OWN = Path(__file__).parents[2] / "templates" / "paper.tex"
_COPIED = (".sty", ".cls", ".bst", ".clo", ".def", ".cfg", ".tex", ".pdf", ".png", ".jpg")
_BEGIN = "\\begin{document}"
_PREAMBLE = r"""\usepackage{amsmath,booktabs,graphicx,natbib,tikz}
\ifdefined\Bbbk\else\usepackage{amssymb}\fi
\input{generated/results}"""
_NUMBERED = re.compile(r"plain|unsrt|abbrv|alpha|siam|acm|ieee.*|splncs.*", re.I)


def plain(title: str) -> str:
    """A title that a model gave as plain text or, against the request, as LaTeX."""
    return latex.escape(re.sub(r"\\(?=[&%_#])", "", title))


def template(folder: Path) -> Path:
    """A venue's sample document, from itself or its folder."""
    main = main_file(folder) if folder.is_dir() else folder
    if not (main and main.suffix == ".tex" and main.is_file() and _BEGIN in _read(main)):
        raise UsageError(
            f"{folder} is no template. Name the unpacked folder that holds the venue's style files "
            "and its sample .tex file, or that file."
        )
    return main


def assemble(work: Work, title: str, sections: list[str]) -> None:
    def install(folder: str) -> str:
        main = template(work.steps.project.root / folder)
        work.folder.refuse_secret(main, _read(main))
        for file in sorted(main.parent.iterdir()):
            wanted = file.suffix in _COPIED and file.is_file() and file.name[0] != "."
            if not wanted or file.stat().st_size > work.folder.LARGEST:
                continue
            sample = file.suffix in (".tex", ".pdf") and file.stem in (main.stem, "main")
            if not (sample or file.suffix == ".tex" and _BEGIN in _read(file)):
                work.folder.copy(f"paper/{file.name}", file)
        return _read(main)

    folder = work.settings.template
    source = work.steps.do("template", install, folder) if folder else _read(_OWN)
    source = re.sub(r"(?m)^[ \t]*%.*\n", "", source)
    named = re.search(r"\\bibliographystyle\{([^{}]+)\}", source)
    style = named[1] if named else "plainnat"
    body = [rf"\input{{sections/{it}}}" for it in sections]
    body += [rf"\input{{{STATEMENT.removeprefix('paper/').removesuffix('.tex')}}}"]
    source = source if "<<body>>" in source else _with_places(source)
    # BibTeX refuses a second style, and some venues' style files set their own.
    if not (r"\bibliographystyle" in source or _sets_style(work)):
        body.append(rf"\bibliographystyle{{{style}}}")
    numbered = "\n\\setcitestyle{numbers,square}" * bool(_NUMBERED.fullmatch(style))
    values = {
        "preamble": _PREAMBLE + numbered,
        "title": plain(title),
        "authors": r" \and ".join(map(latex.escape, work.settings.authors)) or "Anonymous",
        "abstract": r"\input{sections/abstract}",
        "body": "\n".join([*body, r"\bibliography{generated/references}"]),
    }
    if "<<preamble>>" not in source:
        source = source.replace(_BEGIN, f"<<preamble>>\n{_BEGIN}", 1)
    work.write(manuscript.MAIN, re.sub(r"<<(\w+)>>", lambda it: values.get(it[1], it[0]), source))


def _sets_style(work: Work) -> bool:
    def look() -> bool:
        files = [it for it in work.folder.path("paper").iterdir() if it.suffix in (".sty", ".cls")]
        return any(re.search(r"(?m)^\s*\\bibliographystyle\{", _read(it)) for it in files)

    return bool(work.settings.template) and work.steps.do("look", look)


def _with_places(sample: str) -> str:
    """The sample's preamble, less its title and authors, before Trialog's own body."""
    preamble = sample.partition(_BEGIN)[0]
    while found := re.search(r"\\(?:title|author)\s*(?:\[[^\]]*\])?\s*\{", preamble):
        depth, end = 1, len(preamble)
        for brace in re.compile(r"\\.|%.*|[{}]").finditer(preamble, found.end()):
            if not (depth := depth + {"{": 1, "}": -1}.get(brace[0], 0)):
                end = brace.end()
                break
        preamble = preamble[: found.start()] + preamble[end:]
    return f"{preamble}<<preamble>>\n\\title" + _read(_OWN).partition("\\title")[2]


def _read(file: Path) -> str:
    return file.read_text("utf-8-sig", errors="replace")
