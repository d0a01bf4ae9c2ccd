"""The LaTeX around a model's words. Code owns the layout, the exhibits and the bibliography."""

import re
from typing import Annotated, Any

import msgspec

from trialog import BadAnswer

from .. import _prose

Line = Annotated[str, msgspec.Meta(min_length=1, max_length=300)]
_STRUCTURE = re.compile(
    r"\\(?:begin|end|input|include\w*|\w*def|let|\w*[cC]ommand|if(?!f\b)\w+|csname|catcode|item"
    r"|pause|only|\w*ref|label|footnote|frametitle|todo)(?![a-zA-Z])|\^\^"
)
_PREAMBLE = r"""\usepackage{amsmath,amssymb,booktabs,graphicx}
\usepackage[round]{natbib}
\renewcommand{\bibsection}{}
\definecolor{ink}{HTML}{0B5394}
\input{generated/results}
"""
_DECK = r"""\usefonttheme[onlymath]{serif}
\setbeamercolor{structure}{fg=ink}
\setbeamertemplate{navigation symbols}{}
\setbeamertemplate{itemize items}[circle]
\setbeamertemplate{footline}[frame number]
\setbeamertemplate{frametitle continuation}[from second]
\setbeamersize{text margin left=9mm,text margin right=9mm}
\setbeamertemplate{frametitle}{\vspace{4mm}\bfseries\insertframetitle}
"""
_POSTER = r"""\renewcommand{\familydefault}{\sfdefault}
\pagestyle{empty}
\setlength{\parindent}{0pt}
\setlength{\leftmargini}{1.2em}
\setlength{\bibsep}{2pt}
"""
_BIBLIOGRAPHY = "\\bibliographystyle{abbrvnat}\n\\bibliography{generated/references}\n"


class Panel(msgspec.Struct):
    """A slide, or a block of a poster."""

    title: Annotated[str, msgspec.Meta(min_length=1, max_length=120)]
    points: Annotated[list[Line], msgspec.Meta(max_length=6)]
    exhibit: str = ""


def vet(headlines: list[str], panels: list[Panel], evidence: dict[str, Any]) -> None:
    for panel in panels:
        if panel.exhibit and panel.exhibit not in evidence["exhibits"]:
            known = ", ".join(evidence["exhibits"]) or "none"
            raise BadAnswer(f"There is no exhibit {panel.exhibit!r}. There are: {known}.")
        if not (panel.points or panel.exhibit):
            raise BadAnswer(f"{panel.title!r} has neither a point nor an exhibit.")
    vet_words([*headlines, *(it for one in panels for it in (one.title, *one.points))], evidence)


def vet_words(texts: list[str], evidence: dict[str, Any]) -> None:
    for text in texts:
        bare = re.sub(r"\\[\\%{}$]", "", text)
        if found := _STRUCTURE.search(text):
            raise BadAnswer(f"{found[0]} may not be used: give words and inline mathematics.")
        if "%" in bare or bare.count("{") != bare.count("}") or bare.count("$") % 2:
            raise BadAnswer(rf"Write % as \%, and close each brace and each $, in: {text}")
    _prose.check_latex("\n\n".join(texts), evidence)


def deck(title: str, authors: str, slides: list[Panel]) -> str:
    frames = ["\\begin{frame}[plain]\n\\titlepage\n\\end{frame}\n"]
    for it in slides:
        height = 0.74 - 0.09 * len(it.points)
        body = _exhibit(it.exhibit, rf"{max(height, 0.3):.2f}\textheight") + _points(it.points, 6)
        frames.append(f"\\begin{{frame}}\n\\frametitle{{{it.title}}}\n{body}\\end{{frame}}\n")
    if _cites("".join(frames) + title):
        frames.append(
            "\\begin{frame}[allowframebreaks]\n\\frametitle{References}\n"
            f"\\footnotesize\n{_BIBLIOGRAPHY}\\end{{frame}}\n"
        )
    head = f"\\documentclass[aspectratio=169]{{beamer}}\n{_PREAMBLE}{_DECK}"
    return _document(f"{head}\\title{{{title}}}\n\\author{{{authors}}}\n\\date{{}}\n", frames)


def poster(title: str, authors: str, message: str, columns: list[list[Panel]], size: str) -> str:
    """Set on A4 and magnified, so that it needs no poster class and no outsize font."""
    turn, mag = "landscape," * (len(columns) == 3), {"a0": 4000, "a1": 2828}[size]
    blocks = [
        [_heading(it.title) + _exhibit(it.exhibit, "55mm") + _points(it.points, 0) for it in column]
        for column in columns
    ]
    if _cites(title + message + "".join(it for column in blocks for it in column)):
        blocks[-1].append(f"{_heading('References')}{{\\scriptsize\n{_BIBLIOGRAPHY}}}\n")
    width, rest = 0.315 if turn else 0.48, r"\dimexpr\pagegoal-\pagetotal-10mm\relax"
    boxes = [
        f"\\begin{{minipage}}[t][{rest}][s]{{{width}\\textwidth}}\\vspace{{0pt}}\n"
        + "\\par\\vspace{4mm plus 8mm}\n".join(map(_rigid, column))
        + "\\par\\vspace{0pt plus 16mm}\\end{minipage}"
        for column in blocks
    ]
    banner = (
        "\\setlength{\\fboxsep}{4mm}\n\\colorbox{ink}{\\begin{minipage}{\\dimexpr\\textwidth-8mm}"
        f"\\centering\\color{{white}}\n{{\\huge\\bfseries {title}\\par}}\\smallskip\n{authors}\n\n"
        f"\\medskip{{\\large {message}\\par}}\n\\end{{minipage}}}}\n\n\\vspace{{5mm}}"
    )
    head = f"\\documentclass{{article}}\n\\usepackage[a4paper,{turn}margin=10mm,mag={mag}]"
    head += f"{{geometry}}\n\\usepackage{{xcolor}}\n{_PREAMBLE}{_POSTER}"
    return _document(head, [banner, "\\hfill\n".join(boxes)])


def script(parts: list[tuple[str, str]]) -> str:
    body = [f"\\subsection*{{{heading}}}\n{text}\n" for heading, text in parts]
    if _cites("".join(body)):
        body.append(f"\\subsection*{{References}}\n{_BIBLIOGRAPHY}")
    head = "\\documentclass[12pt]{article}\n\\usepackage[a4paper,margin=22mm]{geometry}\n"
    head += f"\\usepackage{{xcolor}}\n{_PREAMBLE}\\linespread{{1.2}}\n\\raggedright\n"
    return _document(head, body)


def _document(head: str, parts: list[str]) -> str:
    return "\n".join([f"{head}\\begin{{document}}", *parts, "\\end{document}\n"])


def _cites(source: str) -> bool:
    return bool(re.search(r"\\[cC]ite", source))


def _rigid(block: str) -> str:
    """Spare height goes between the blocks, not into them."""
    return f"\\begin{{minipage}}[t]{{\\linewidth}}\\raggedright\n{block}\\end{{minipage}}"


def _heading(title: str) -> str:
    return f"{{\\color{{ink}}\\large\\bfseries\\strut {title}\\par\\smallskip\\hrule}}\\medskip\n"


def _points(points: list[str], gap: int) -> str:
    items = "".join(f"\\item{{}} {it}\n" for it in points)
    start = f"\\begin{{itemize}}\\setlength{{\\itemsep}}{{{gap}pt}}\n"
    return f"{start}{items}\\end{{itemize}}\n" if points else ""


def _exhibit(name: str, height: str) -> str:
    if not name:
        return ""
    file = f"{{generated/{name[:-4]}}}"
    if name.endswith(".tex"):
        tight = r"\small\setlength{\tabcolsep}{3pt}"
        return f"\\begin{{center}}{tight}\\input{file}\\end{{center}}\n"
    fit = f"width=\\linewidth,height={height},keepaspectratio"
    return f"{{\\centering\\includegraphics[{fit}]{file}\\par}}\n"
