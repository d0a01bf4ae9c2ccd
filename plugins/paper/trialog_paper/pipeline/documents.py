"""The text of a user's document."""

import re
import zipfile
from html.parser import HTMLParser
from pathlib import Path

import msgspec

from trialog import TrialogError, kit
from trialog.frame import Failed

from .. import indexes, tex
from ..tex.document import shown
from .step import LONGEST_INPUT
from .work import Work

KINDS = "LaTeX, PDF, DOCX, Markdown, HTML or plain text"
_LARGEST = 50 * 2**20
_BREAKS = re.compile(r"(w:)?(p|br|tr|td|tc|th|li|div|h\d|title)")


class _Loaded(msgspec.Struct):
    text: str = ""
    error: str = ""


def load(work: Work, file: str) -> str:
    """`file` may also be a LaTeX paper's folder. Raises `Failed`."""

    def read(file: str) -> _Loaded:
        try:
            return _Loaded(_text(Path(file)).strip())
        except (zipfile.BadZipFile, KeyError):
            return _Loaded(error=f"{file} is a damaged or locked DOCX file. Save it again.")
        except (TrialogError, OSError) as error:
            return _Loaded(error=str(error))

    found = work.steps.do("document", read, file)
    if not found.text:
        raise Failed(found.error or f"{file} holds no text.")
    if len(found.text) > LONGEST_INPUT:
        raise Failed(f"{file} is over the limit of {LONGEST_INPUT:,} characters. Give a part.")
    return found.text


def _text(path: Path) -> str:
    suffix = path.suffix.lower()
    if not path.exists():
        raise Failed(f"There is no file {path}.")
    if path.is_dir() or suffix == ".tex":
        return _latex(tex.main_file(path) if path.is_dir() else path)
    if path.stat().st_size > _LARGEST:
        raise Failed(f"{path} is over the limit of {_LARGEST >> 20} MB.")
    if suffix == ".pdf":
        return indexes.pdf_text(path.read_bytes(), str(path))
    if suffix == ".docx":
        with zipfile.ZipFile(path) as archive, archive.open("word/document.xml") as body:
            return _unmarked(body.read(_LARGEST).decode(errors="replace"))
    text = kit.read_text(path, _LARGEST)
    return _unmarked(text) if suffix in (".html", ".htm") else text


def _latex(main: Path | None) -> str:
    """The sources themselves, which a model reads better than any rendering of them."""
    if main is None:
        return ""
    document = tex.read(main, main.parent)
    if not any(shown(it.text) for it in document.passages):
        return ""
    files = (main.parent / it for it in document.files if it.endswith(".tex"))
    sources = "\n".join(it.read_text("utf-8-sig", errors="replace") for it in files)
    return re.sub(r"(?<!\\)%.*", "", sources)


def _unmarked(markup: str) -> str:
    parts: list[str] = []

    class Reader(HTMLParser):
        silent = False

        def handle_starttag(self, tag: str, attrs: object) -> None:
            self.silent = tag in ("script", "style", "w:deltext", "w:instrtext")
            parts.append("\n" if _BREAKS.fullmatch(tag) else " " * (tag == "w:tab"))

        def handle_endtag(self, tag: str) -> None:
            self.silent = False

        def handle_data(self, data: str) -> None:
            parts.append("" if self.silent else data)

    reader = Reader()
    reader.feed(markup)
    reader.close()
    return "".join(parts)
