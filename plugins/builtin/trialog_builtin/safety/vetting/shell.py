"""Splits a bash script into its simple commands, without running or expanding anything.

tree-sitter-bash parses it. That grammar groups pipes, redirections and lines differently from
bash, so commands are read off the tree's tokens in their order, and not off its shape.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Node

UNKNOWN = "$_"  # stands in a word for the output of a substitution
_DEEPEST, _MOST_DOCUMENTS = 40, 100
_SUBSTITUTIONS = {"command_substitution", "process_substitution"}
# Nodes that are one token, although they have children.
_TOKENS = _SUBSTITUTIONS | {"subshell", "variable_assignment", "concatenation"}
_TOKENS |= {"string", "translated_string", "number", "brace_expression"}
_SEPARATORS = {";", ";;", ";&", ";;&", "&", "&&", "||", "|", "|&", "(", ")"}
_DOCUMENT = re.compile(rb"""(?<!<)<<-?[ \t]*((?:'[^'\n]*'|"[^"\n]*"|[^\s;&|()<>'"])+)""")
_REST_OF_LINE = re.compile(rb"(?:[^\\\n]|\\.)*+\n", re.S)
_LIFTED = "//here-document/"  # with a number, the file that stands for one
_SPECIAL = re.compile(r"\\(.)|`((?:[^`\\]|\\.)*)`|`|\$\((?!\()", re.S)
_TOO_DEEP = "The command is nested too deeply to check. Simplify it."
_UNPARSED = (
    "The command cannot be parsed, so it cannot be checked. Look for an unclosed quote, bracket or "
    "here-document, or write it more simply."
)


class Refusal(Exception):
    """The call must not go ahead. The message is for the agent."""


class Command:
    """One program with its arguments, quotes removed."""

    def __init__(self, upstream: Command | None = None) -> None:
        self.words: list[str] = []
        self.redirects: list[tuple[str, str]] = []  # operator and file
        self.stdin = ""  # a here-document or here-string
        self.upstream = upstream  # the command that pipes into it
        self.inner: list[Command] = []  # substitutions in its words
        self.shells: tuple[object, ...] = ()  # the shell and subshells around it, outermost first


def parse(script: str) -> list[Command]:
    """Every command of the script, those inside substitutions included."""
    found: list[Command] = []
    try:
        _Script(script, found, ()).read()
    except RecursionError:
        raise Refusal(_TOO_DEEP) from None
    return [it for it in found if it.words or it.redirects]


class _Script:
    """One text to parse. Its commands are added to `found`."""

    def __init__(self, text: str, found: list[Command], shells: tuple[object, ...]) -> None:
        self._found, self._shells = found, shells
        self._source = f"{text}\n".encode(errors="replace")
        self._documents: dict[str, tuple[str, bool]] = {}  # each text, and whether it expands
        self.root = _tree(self._source)
        while self._lift_document():
            self.root = _tree(self._source)

    def read(self) -> Command:
        """Read all of it, and return the last command."""
        if self.root.has_error:
            raise Refusal(_UNPARSED)
        return self._shell(self.root.children, Command())

    def _lift_document(self) -> bool:
        """Replace the first here-document by a file's name. False if there is none.

        The grammar rejects common ones, such as `<<END 2>&1 | tail`, and skips text in others.
        """
        source = self._source
        for start in _DOCUMENT.finditer(source):
            token = self.root.descendant_for_byte_range(start.start(), start.start() + 2)
            if not (token and token.parent and token.type in ("<<", "<<-")):
                continue
            if token.parent.type == "binary_expression":
                continue
            word = re.sub(rb"['\"\\]", b"", start[1])
            last = re.compile(rb"(?m)^%b%b\n" % (b"\t*" * (token.type == "<<-"), re.escape(word)))
            line = _REST_OF_LINE.match(source, start.end())
            end = line and last.search(source, line.end())
            if not (line and end) or len(self._documents) == _MOST_DOCUMENTS:
                return False
            name = f"{_LIFTED}{len(self._documents)}"
            self._documents[name] = self._slice(line.end(), end.start()), word == start[1]
            kept = source[: start.start()], f"<{name}".encode(), line[0], source[end.end() :]
            self._source = b"".join(kept)
            return True
        return False

    def _shell(self, nodes: list[Node], command: Command) -> Command:
        """Read the commands of one shell or subshell into `command` onwards. Return the last."""
        self._shells += (object(),)
        if len(self._shells) > _DEEPEST:
            raise Refusal(_TOO_DEEP)
        operator, in_word = "", False
        for gap, token, parent in self._tokens(nodes):
            kind = token.type
            if "\n" in gap and (command.words or command.redirects):  # a pipe may span lines
                command = self._finish(command, "\n")
            command.words += gap.split()
            joined, in_word = in_word and not gap, False
            if kind == "heredoc_start":  # one that could not be lifted
                raise Refusal(_UNPARSED)
            if kind in ("comment", "file_descriptor"):
                continue
            if kind == "subshell":
                self._shell(token.children[1:-1], Command(command.upstream))
                command.words.append(")")  # redirections that follow are the subshell's
            elif operator:
                self._redirect(command, operator, self._word(token, command))
                operator = ""
            elif parent.endswith("_redirect") and kind[0] in "<>&" and kind != "&&":
                operator = "" if kind.endswith("&-") else kind
            elif kind in _SEPARATORS and not parent.endswith("_expression"):
                command = self._finish(command, kind)
            elif joined:
                command.words[-1], in_word = command.words[-1] + self._word(token, command), True
            else:
                command.words.append(self._word(token, command))
                in_word = True
        self._finish(command, "")
        self._shells = self._shells[:-1]
        return command

    def _finish(self, command: Command, separator: str) -> Command:
        command.shells = self._shells
        self._found.append(command)
        return Command(command if separator in ("|", "|&") else None)

    def _tokens(self, nodes: list[Node]) -> Iterator[tuple[str, Node, str]]:
        """Each token in order, with the text before it and its parent's type."""
        pending, at = [(node, "") for node in reversed(nodes)], nodes[0].start_byte if nodes else 0
        while pending:
            node, parent = pending.pop()
            if node.children and not (node.type in _TOKENS or node.type.endswith("expansion")):
                pending += [(child, node.type) for child in reversed(node.children)]
                continue
            # A token may begin with the line break before it, and a lone dash may be in no token.
            gap = self._slice(at, node.start_byte).replace("\\\n", "").replace("\\ ", " ")
            gap += _indent(self._raw(node))
            if gap.split() not in ([], ["-"]):
                raise Refusal(_UNPARSED)
            yield gap, node, parent
            at = node.end_byte

    def _word(self, node: Node, command: Command, quoted: bool = False) -> str:
        """A word without its quotes. The commands in its substitutions are read on the way."""
        raw = self._raw(node)
        indent, text = _indent(raw), raw.lstrip()
        if node.type in ("raw_string", "ansi_c_string"):
            return text.partition("'")[2][:-1]
        backticks = text.startswith("`") and node.type in _SUBSTITUTIONS
        if node.type in _SUBSTITUTIONS and not backticks:
            command.inner.append(self._shell(node.children[1:-1], Command()))
            return indent * quoted + UNKNOWN
        inside, parts = quoted or node.type == "string", []
        at = node.start_byte + (0 if quoted else len(indent.encode()))
        for child in () if backticks else node.named_children:
            parts.append(self._plain(self._slice(at, child.start_byte), command, inside))
            parts.append(self._word(child, command, inside))
            at = child.end_byte
        parts.append(self._plain(self._slice(at, node.end_byte), command, inside))
        return "".join(parts)[1:-1] if node.type == "string" else "".join(parts)

    def _plain(self, text: str, command: Command, quoted: bool) -> str:
        """Text that the grammar has not looked into, with escapes and substitutions resolved."""
        parts, at = [], 0
        while match := _SPECIAL.search(text, at):
            parts.append(text[at : match.start()])
            (escaped, script), at = match.groups(), match.end()
            if escaped is not None:
                kept = quoted and escaped not in '$`"\\\n'
                parts.append(match[0] if kept else escaped.strip("\n"))
                continue
            parts.append(UNKNOWN)
            if script is None:
                at = self._substitution(text, match.start(), command)
            else:
                script = re.sub(r"\\([`$\\])", r"\1", script)
                command.inner.append(_Script(script, self._found, self._shells).read())
        return "".join(parts) + text[at:]

    def _substitution(self, text: str, start: int, command: Command) -> int:
        """Read the substitution at `start`. It ends at the first bracket with which it parses."""
        for end in islice(re.compile(r"\)").finditer(text, start), _DEEPEST):
            script = _Script(text[start : end.end()], self._found, self._shells)
            if not script.root.has_error:
                command.inner += script.read().inner
                return end.end()
        raise Refusal(_UNPARSED)

    def _redirect(self, command: Command, operator: str, target: str) -> None:
        if target in self._documents:
            text, expands = self._documents[target]
            command.stdin = self._plain(text, command, quoted=True) if expands else text
        elif operator == "<<<":
            command.stdin = target
        elif not (operator.endswith("&") and target.strip("-0123456789") == ""):
            command.redirects.append((operator, target))

    def _raw(self, node: Node) -> str:
        return self._slice(node.start_byte, node.end_byte)

    def _slice(self, start: int, end: int) -> str:
        return self._source[start:end].decode()


def _tree(source: bytes) -> Node:
    import tree_sitter  # only for calls that hold a command
    import tree_sitter_bash

    parser = tree_sitter.Parser(tree_sitter.Language(tree_sitter_bash.language()))
    return parser.parse(source).root_node


def _indent(text: str) -> str:
    return text[: len(text) - len(text.lstrip())]
