"""Fills the templates and writes the files."""

import re
from pathlib import Path

import jinja2
from markupsafe import Markup

import trialog

from .facts import Facts, gather

_PULL_REQUEST = 60_000  # GitHub takes 65,536 characters in a description


def write(project: trialog.Project, state: trialog.State, out: Path) -> list[Path]:
    """Write the report, in the format that `out` ends in, and return the files."""
    suffix = out.suffix.lower()
    if suffix in (".html", ".htm"):
        facts = gather(project, state, most_keeps=200, most_others=2000)
        files = {out: _template("report.html").render(it=facts, chart=Markup(facts.chart))}
    elif suffix in (".md", ".markdown"):
        facts = gather(project, state, most_keeps=50, most_others=100)
        picture = out.with_name(f"{out.stem}-chart.svg")
        files = {out: _markdown(facts, picture.name)}
        files |= {picture: facts.chart} if facts.chart else {}
    else:
        raise trialog.UsageError(f"{out} must end in .html or .md. For a PDF, print the HTML.")
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        for path, text in files.items():
            path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise trialog.UsageError(f"Cannot write {out}: {error.strerror}. Change --out.") from None
    return list(files)


def _markdown(facts: Facts, picture: str) -> str:
    """Shed the longest diffs, and then the oldest experiments, until it fits a pull request."""
    template = _template("report.md")
    while len(text := template.render(it=facts, picture=picture)) > _PULL_REQUEST:
        longest = max(facts.keeps, key=lambda keep: sum(map(len, keep.diff)), default=None)
        if longest and len(longest.diff) > 1:
            longest.diff = [f"Left out for length: trialog show {longest.number}"]
        elif facts.others:
            del facts.others[:20]
        elif facts.provisional:
            del facts.provisional[:20]
        elif facts.keeps:
            del facts.keeps[0]
        elif facts.result:
            facts.result.pop()
        else:
            break
    return text


def _template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=jinja2.select_autoescape(["html"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"text": _text, "code": _code, "fence": _fence, "tint": _tint}
    return environment.get_template(name)


def _text(text: str) -> str:
    """One line of Markdown that shows as it is written, and mentions or closes nothing."""
    text = re.sub(r"[\\`*\[\]<>|~&$#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))
    text = re.sub(r"^[-+=]|(?<=^\d)[.)](?= )", r"\\\g<0>", text)
    return re.sub(r"@(?=\w)|#(?=\d)", r"\g<0>&#8288;", text)


def _ticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def _code(text: str) -> str:
    """Inline code in a table's cell."""
    ticks = _ticks(text, 1)
    return " ".join([ticks, " ⏎ ".join(text.splitlines()).replace("|", r"\|"), ticks])


def _fence(text: str, language: str) -> str:
    ticks = _ticks(text, 3)
    return f"{ticks}{language}\n{text}\n{ticks}"


def _tint(line: str) -> str:
    """The class of a line of a patch."""
    if line.startswith(("index ", "--- a/", "+++ b/", "--- /dev/null", "+++ /dev/null")):
        return "skip"
    return {"+": "add", "-": "del", "@": "hunk", "d": "file", " ": ""}.get(line[:1], "hunk")
