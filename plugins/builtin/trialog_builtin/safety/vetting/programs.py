"""What common programs make of their arguments."""

import os
import re

SHELLS = {"sh", "bash", "zsh", "dash", "ksh", "fish"}
INTERPRETERS = re.compile(r"python[\d.]*|node|deno|bun|perl|ruby|php")
_KEYWORDS = {"{", "!", "if", "then", "elif", "else", "while", "until", "do", "coproc"}
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*\+?=")
# Programs that run the rest of their arguments, and their options that take a value.
_WRAPPERS = {
    "sudo": "-u -g -h -p -C -D --user --group",
    "doas": "-u",
    "env": "-u -C --unset --chdir",
    "nice": "-n",
    "ionice": "-c -n",
    "timeout": "-s -k --signal --kill-after",
    "time": "-f -o",
    "xargs": "-I -n -P -d -L -s -E -a",
    "stdbuf": "-i -o -e",
    "exec": "-a",
    "watch": "-n",
    "taskset": "",
    "flock": "-w -E --timeout",
    "function": "",
    **dict.fromkeys(("command", "builtin", "nohup", "setsid", "busybox", "npx"), ""),
}
_WITH_OPERAND = {"timeout", "taskset", "flock", "function"}  # one, before the command
_RUNNERS = {"uv", "poetry", "pipenv", "pdm", "pixi", "conda", "mamba", "micromamba"}
_RUNNER_OPTIONS = "--with --python --name --prefix -n -p -e"
# Their first operand is a pattern or a program, unless one of these options gives it.
_SEARCHERS = {"grep", "egrep", "fgrep", "rg", "ag", "sed", "awk", "gawk", "jq", "yq", "fd"}
_GIVEN = {"-e", "-f", "--regexp", "--expression", "--file", "--files"}
# Options whose value is text, or what to leave out.
_NO_PATH = {
    *("--exclude", "--exclude-dir", "--ignore", "--ignore-glob", "--ignore-pattern"),
    *("--message", "--regexp", "--expression", "--grep"),
}
_NO_PATH_FOR = {
    **dict.fromkeys(_SEARCHERS, "-e -A -B -C -m"),
    **dict.fromkeys(("head", "tail"), "-n -c --lines --bytes"),
    "rg": "-e -A -B -C -m -t -T -r --type --type-not --color --context --max-count --replace",
    "jq": "--indent",
    "awk": "-F -v",
    "fd": "-e -E -t",
    "git": "-m -am -S -G",
    "tree": "-I -L",
    "ls": "-I",
    "diff": "-x",
    "zip": "-x",
    "pytest": "-k",
}


def unwrap(words: list[str]) -> list[str]:
    """The command behind keywords, assignments and wrappers, its program without a folder."""
    at = 0
    while at < len(words):
        name = os.path.basename(words[at])
        # Words follow a bracket in a function's definition, or a branch of `case`.
        if (
            name in _KEYWORDS
            or (name == ")" and at + 1 < len(words))
            or _ASSIGNMENT.match(words[at])
        ):
            at += 1
        elif name == "command" and words[at + 1 : at + 2] in (["-v"], ["-V"]):
            return []
        elif name in _WRAPPERS or (name in _RUNNERS and words[at + 1 : at + 2] == ["run"]):
            at += 1 + (name in _RUNNERS)
            while at < len(words) and words[at].startswith("-"):
                at += 1 + (words[at] in _WRAPPERS.get(name, _RUNNER_OPTIONS).split())
            at += name in _WITH_OPERAND
        else:
            return [name, *words[at + 1 :]]
    return []


def split(arguments: list[str]) -> tuple[set[str], list[str]]:
    """The options, with `-rf` as `-r` and `-f`, and the operands."""
    options: set[str] = set()
    operands: list[str] = []
    for index, word in enumerate(arguments):
        if word == "--":
            return options, operands + arguments[index + 1 :]
        if word.startswith("--"):
            options.add(word.partition("=")[0])
        elif word.startswith("-") and word != "-":
            options.update(f"-{letter}" for letter in word[1:])
        else:
            operands.append(word)
    return options, operands


def inline_code(argv: list[str]) -> str | None:
    """The program that a shell or an interpreter is given as an argument."""
    flag = r"-[a-z]*c[a-z]*" if argv[0] in SHELLS else r"-[A-Za-z]?[cepE]|--eval|--print"
    for index, word in enumerate(argv[1:], 1):
        if re.fullmatch(flag, word):
            return next((it for it in argv[index + 1 :] if not it.startswith("-")), "")
    return None


def runs_stdin(argv: list[str]) -> bool:
    """Whether it takes its input as a program."""
    if not (argv[0] in SHELLS or INTERPRETERS.fullmatch(argv[0])) or inline_code(argv) is not None:
        return False
    options, operands = split(argv[1:])
    if "--version" in options:
        return False
    return operands[:1] in ([], ["-"]) or (argv[0] in SHELLS and "-s" in options)


def paths(argv: list[str]) -> list[str]:
    """The arguments that may name a file which the program opens."""
    name, words = argv[0], argv[1:]
    if name in ("echo", "printf", "export", "test", "[", "[[", "for", "case", "trialog"):
        return []
    if name == "find":  # after its starting points come tests, which name nothing to open
        ends = (i for i, it in enumerate(words) if it[:1] in "-(!" and it not in ("-L", "-H"))
        return words[: next(ends, len(words))]
    if name == "git" and words[:1] == ["grep"]:
        return paths(words)
    if name == "git" and words[:1] in (["check-ignore"], ["ls-files"], ["status"]):
        return []
    if name == "git" and words[:1] == ["show"]:
        words = [re.sub(r"^[\w~^@/.-]+:", "", it) for it in words]  # REVISION:PATH
    if name == "jq":
        named = [i for i, it in enumerate(words) if it in ("--arg", "--argjson")]
        values = {i + after for i in named for after in (1, 2)}
        words = [it for i, it in enumerate(words) if i not in values and it != "-e"]
    skipping = {*_NO_PATH, *_NO_PATH_FOR.get(name, "").split()}
    pattern = name in _SEARCHERS and not _GIVEN & {word.partition("=")[0] for word in words}
    found = []
    for before, word in zip(["", *words], words, strict=False):
        option, equals, value = word.partition("=")
        # On macOS, `sed -i ''` has an empty word before its program.
        if before in skipping or option in skipping or (name == "sed" and not word):
            continue
        if word.startswith("-"):
            found += [value] * bool(equals)
        elif pattern and before not in ("-g", "--glob", "--include"):
            pattern = False
        else:
            found += [word, value] if equals else [word]
    return [it.removeprefix("@") for it in found if it and not it.startswith(("!", ":!", ":^"))]
