"""For models that cannot call tools: show them the files, and take whole files back."""

import re
from collections.abc import Collection, Iterator, Mapping

INSTRUCTIONS = (
    "You edit files by rewriting them. For each file that you change, give its path on a line, "
    "then all of its new content in a fenced code block."
)
_FENCE = re.compile(r"( {0,3})(`{3,})(.*)")


def request(brief: str, files: Mapping[str, str], goal: str) -> str:
    """The prompt. It repeats the goal last, or a small model only echoes a long brief."""
    blocks = [brief.strip()]
    for path, text in files.items():
        fence = "`" * max([3, *(len(it) + 1 for it in re.findall("`+", text))])
        body = text.replace("\r\n", "\n").removesuffix("\n")
        blocks.append(f"{path}\n{fence}\n{body}\n{fence}")
    if goal:
        what = next(iter(files)) if len(files) == 1 else "file"
        blocks.append(f"{goal}\nWrite the complete updated {what} in a code block.")
    return "\n\n".join(blocks)


def parse(reply: str, shown: Collection[str], guess: bool) -> tuple[dict[str, str], str]:
    """The files in a reply, and its other text. With `guess`, a lone block is the lone file."""
    files, nameless, prose = {}, [], []
    for before, info, body in _blocks(re.sub(r"(?s)^.*?</think>", "", reply, count=1)):
        prose += before
        if body is None:
            continue
        label = next((line for line in reversed(before) if line.strip()), "")
        if path := _path(info, shown) or _path(label, shown):
            files[path] = body
        elif re.fullmatch(r"[\w.-]+(/[\w.-]+)*\.\w+", new := label.strip(" *`#:")):
            files[new] = body
        else:
            nameless.append(body)
    if guess and not files and len(shown) == len(nameless) == 1:
        files = dict(zip(shown, nameless, strict=True))
    return files, "\n".join(line for line in prose if line.strip(" *`#:") not in files).strip()


def _path(line: str, shown: Collection[str]) -> str | None:
    named = [
        it for it in shown if re.search(rf"(?<![\w./-])(\./)?{re.escape(it)}(?![\w/-]|\.\w)", line)
    ]
    return named[0] if len(named) == 1 else None


def _blocks(reply: str) -> Iterator[tuple[list[str], str, str | None]]:
    """The lines before each block, its info string and its body. An unclosed one has no body."""
    before: list[str] = []
    lines = iter(reply.replace("\r\n", "\n").split("\n"))
    for line in lines:
        if not (opening := _FENCE.fullmatch(line)):
            before.append(line)
            continue
        body, depth = [], 1
        for inner in lines:
            if (fence := _FENCE.fullmatch(inner)) and len(fence[2]) >= len(opening[2]):
                depth += 1 if fence[3].strip() else -1
            if not depth:
                break
            body.append(inner.removeprefix(opening[1]) + "\n")
        yield before, opening[3], None if depth else "".join(body)
        before = []
    yield before, "", None
