"""What `learn` takes from the user, and the answers that it asks for."""

import posixpath
from typing import Annotated, Literal

from msgspec import Meta, Struct

from trialog.frame import about

from ..flow import FlowInputs
from ..shared.asking import Line, Text

DEPTHS = {
    "overview": "only the main ideas and where to look, in a screen or two.",
    "standard": "enough to use and to change the code, with an example of each common task.",
    "comprehensive": "every public interface and setting, with its errors and limits.",
}
FORMATS = {"markdown": ".md", "json": ".json", "rst": ".rst"}


class Inputs(FlowInputs):
    mode: Annotated[
        Literal["", "init", "update", "check", "summarize", "wiki"],
        about("Default: update if there are generated pages, else init."),
    ] = ""
    depth: Annotated[
        Literal["overview", "standard", "comprehensive"], about("How much detail.")
    ] = "standard"
    file: Annotated[str, about("One source file to document, or one page.", "PATH")] = ""
    scan: Annotated[bool, about("In an update, look for missing pages too.")] = False
    topics: Annotated[tuple[str, ...], about("What to cover.", "A,B")] = ()
    modules: Annotated[tuple[str, ...], about("The wiki's modules, 10 at most.", "A,B")] = ()
    force: Annotated[
        bool, about("Write generated pages again, even if edited, and any page named by --file.")
    ] = False
    fix: Annotated[bool, about("Have the agent repair a page that fails the check.")] = True
    ignore: Annotated[
        tuple[str, ...], about("References that rightly lead outside the repository.", "GLOB")
    ] = ()
    format: Annotated[Literal["markdown", "json", "rst"], about("Of new pages.")] = "markdown"

    @property
    def path(self) -> str:
        return self.file and posixpath.normpath(self.file)


class Gap(Struct):
    name: Annotated[str, Meta(pattern=r"^[a-z0-9]+(-[a-z0-9]+)*$", max_length=50)]
    purpose: Text


class Gaps(Struct):
    pages: Annotated[list[Gap], Meta(max_length=20)]


class Draft(Struct):
    text: Annotated[str, Meta(pattern=r"\S", max_length=100_000)]
    sources: Annotated[list[str], Meta(min_length=1, max_length=100)]
    description: Line
