"""Applies the rules to a tool call or a shell command."""

import json
import os
import re
import sys
from collections.abc import Iterator

from . import harm, programs
from .files import Files
from .shell import Command, Refusal, parse

LONGEST_CALL, LONGEST_COMMAND = 2**24, 2**18
MOST_WORDS = 5000  # each may cost a look at the disk, and agents give a slow hook up
_DEEPEST = 10
_PATH_KEYS = ("file_path", "filePath", "path", "notebook_path", "pattern", "glob", "include")
_PATCH_KEYS = ("patch", "patchText", "input")
_PATCHED = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): *(.+)$", re.M)
_OPENED = re.compile(r"""(?:open|Path|read\w{0,12}|load\w{0,12})\(\s*["']([^"'\n]{1,300})["']""")
# Programs that would pour a folder's contents into the conversation, or edit them.
_READERS = {
    *("cat", "head", "tail", "less", "more", "bat", "nl", "strings", "xxd", "od"),
    *("grep", "egrep", "fgrep", "rg", "ag", "sed", "awk", "gawk", "jq", "find", "fd", "ls", "tree"),
}
_Place = tuple[str, tuple[str, ...]]  # where `cd -` leads, and the stack of `pushd`


class Vetter:
    """Raises `Refusal` for what breaks one of `rules`: destructive, secrets, folders, derived."""

    def __init__(self, rules: list[str], files: Files) -> None:
        self._rules, self._files, self._words = rules, files, 0

    def call(self, call: object) -> None:
        """Check a PreToolUse object."""
        if not isinstance(call, dict) or not isinstance(given := call.get("tool_input"), dict):
            raise Refusal("The tool call has no `tool_input` object, so it cannot be checked.")
        cwd = os.path.realpath(call.get("cwd") or self._files.root)
        cwd = self._files.locate(given.get("workdir") or ".", cwd)
        for command in (given[key] for key in ("command", "cmd") if given.get(key) is not None):
            if isinstance(command, list):
                single = Command()
                single.words = command
                self._command(single, cwd, 0)
            elif command.lstrip().startswith("*** Begin Patch"):
                self._patch(command, cwd)
            else:
                self.script(command, cwd)
        for key in _PATCH_KEYS:
            if isinstance(given.get(key), str):
                self._patch(given[key], cwd)
        searches = "grep" in str(call.get("tool_name")).lower()  # its pattern is not a path
        for key in _PATH_KEYS:
            value = None if key == "pattern" and searches else given.get(key)
            for path in value if isinstance(value, list) else [value]:
                if path and not path.startswith("!"):
                    self._path(path, cwd, browsed=True)

    def script(self, script: str, cwd: str, depth: int = 0) -> None:
        """Check a bash script that would start in `cwd`."""
        if len(script) > LONGEST_COMMAND:
            raise Refusal(f"The command is longer than {LONGEST_COMMAND:,} characters. Split it.")
        if "destructive" in self._rules:
            _refuse(harm.in_script(script))
        places: dict[object, _Place] = {}  # a `cd` ends with its subshell
        for command in parse(script):
            known = (places[it] for it in reversed(command.shells) if it in places)
            place = next(known, (cwd, (cwd,)))
            self._command(command, place[1][-1], depth)
            places[command.shells[-1]] = self._moved(place, programs.unwrap(command.words))

    def _moved(self, place: _Place, argv: list[str]) -> _Place:
        previous, (*below, cwd) = place
        if argv[:1] == ["popd"] and below:
            return cwd, tuple(below)
        if argv[:1] not in (["cd"], ["pushd"]):
            return place
        word = argv[-1] if argv[1:] else "~"
        target = previous if word == "-" else self._files.locate(word, cwd)
        return cwd, (*below, cwd, target) if argv[0] == "pushd" else (*below, target)

    def _command(self, command: Command, cwd: str, depth: int) -> None:
        if depth > _DEEPEST:
            raise Refusal("The command is nested too deeply to check. Simplify it.")
        self._words += len(command.words) + len(command.redirects)
        if self._words > MOST_WORDS:
            raise Refusal(f"The command has more than {MOST_WORDS:,} words. Split it.")
        argv = programs.unwrap(command.words)
        if "destructive" in self._rules:
            _refuse(harm.in_command(command, argv, self._files, cwd))
        if "derived" in self._rules:
            _refuse(harm.in_derived_command(command, argv))
        for operator, target in command.redirects:
            self._path(target, cwd, browsed=operator == "<" and "".join(argv[:1]) in _READERS)
        if not argv:
            return
        if argv[0] in ("apply_patch", "applypatch"):
            self._patch("\n".join([*argv[1:], command.stdin]), cwd)
            return
        code = self._code(command, argv, cwd, depth)
        for path in programs.paths(argv):
            if path != code:
                self._path(path, cwd, browsed=self._browses(argv, path, cwd))
        for inner in _executed_by_find(argv):
            self._command(inner, cwd, depth + 1)

    def _browses(self, argv: list[str], word: str, cwd: str) -> bool:
        if argv[0] == "ls":  # to see whether the build made a file is to read nothing
            return not ("-d" in argv or os.path.isfile(self._files.locate(word, cwd)))
        return argv[0] in _READERS

    def _code(self, command: Command, argv: list[str], cwd: str, depth: int) -> str | None:
        """Check the code that a shell or an interpreter is handed, and return it."""
        shell = argv[0] in programs.SHELLS or argv[0] == "eval"
        if not (shell or programs.INTERPRETERS.fullmatch(argv[0])):
            return None
        code = " ".join(argv[1:]) if argv[0] == "eval" else programs.inline_code(argv)
        if programs.runs_stdin(argv):
            source = command.upstream or command
            echoed = source.words[1:] if source.words[:1] in (["echo"], ["printf"]) else []
            code = command.stdin or source.stdin or " ".join(echoed)
        if code and shell:
            self.script(code, cwd, depth + 1)
        elif code:
            for path in _OPENED.findall(code):
                self._path(path, cwd, browsed=False)
        return code

    def _patch(self, patch: str, cwd: str) -> None:
        for path in _PATCHED.findall(patch):
            self._path(path.strip(), cwd, browsed=True)

    def _path(self, word: str, cwd: str, browsed: bool) -> None:
        if len(word) > 4096:  # longer than any path
            return
        if "secrets" in self._rules:
            self._files.check_secret(word, cwd)
        if browsed and "folders" in self._rules:
            self._files.check_folder(word, cwd)


def _executed_by_find(argv: list[str]) -> Iterator[Command]:
    inner = None
    for word in argv if argv[0] == "find" else ():
        if inner is None:
            inner = Command() if word in ("-exec", "-execdir", "-ok") else None
        elif word in (";", "+"):
            yield inner
            inner = None
        else:
            inner.words.append(word)


def _refuse(reason: str | None) -> None:
    if reason:
        raise Refusal(reason)


def main() -> int:
    """The hook's exit code, for the policy in its argument and the call on its stdin."""
    policy, data = json.loads(sys.argv[1]), sys.stdin.buffer.read(LONGEST_CALL + 1)
    try:
        if len(data) > LONGEST_CALL:
            raise Refusal("The tool call is larger than 16 MB. Split it.")
        sys.path += policy["libraries"]
        files = Files(policy["root"], policy["ignore"], policy["allow"])
        Vetter(policy["rules"], files).call(json.loads(data))
    except Refusal as refusal:
        print(f"Refused by Trialog: {refusal}", file=sys.stderr)
        return 2
    return 0
