"""The rules about commands that destroy something. Each returns what is wrong, or None."""

import os
import re
from collections.abc import Iterator

from .files import Files
from .programs import SHELLS, inline_code, paths, runs_stdin, split, unwrap
from .shell import Command

_DEVICE = re.compile(r"/dev/(sd|hd|vd|xvd|nvme|mmcblk|r?disk|md\d|dm-|mapper/|loop\d|k?mem$)")
_FORMATTERS = re.compile(r"mkfs(\..+)?|mke2fs|mkswap|wipefs|blkdiscard|[sc]?fdisk|sgdisk|parted")
_FORK_BOMB = re.compile(r"(?<![\w:.])([\w:.]{1,40})\s*\(\s*\)\s*\{\s*\1\s*\|\s*\1\s*&")
_DOWNLOADERS, _NETCATS = {"curl", "wget"}, {"nc", "ncat", "netcat", "socat"}
_LONGEST_PIPE = 50
_SPARE = ("/tmp", "/var/tmp", "/private/tmp", "/dev/shm")


def in_script(script: str) -> str | None:
    return "It is a fork bomb." if _FORK_BOMB.search(script) else None


def in_command(command: Command, argv: list[str], files: Files, cwd: str) -> str | None:
    written = [target for operator, target in command.redirects if ">" in operator]
    name, (options, operands) = "".join(argv[:1]), split(argv[1:])
    written += [it[3:] for it in operands if name == "dd" and it.startswith("of=")]
    written += operands if name == "tee" else operands[-1:] * (name == "cp")
    if any(map(_DEVICE.match, written)) or _FORMATTERS.fullmatch(name):
        return "It writes to a disk device or formats one."
    if not argv:
        return None
    if name == "git":
        return _git(argv[1:])
    recursive = options & {"-r", "-R", "--recursive"}
    if name == "rm" and recursive and options & {"-f", "--force"}:
        return "It deletes recursively and by force. Remove named files, or use plain `rm -r`."
    if name == "rm" and any(_foreign(it, files, cwd, bool(recursive)) for it in operands):
        return "It deletes the whole working directory, or something that may be outside it."
    if any(_beyond(it, files, cwd) for it in _swept(command, argv)):
        return "It deletes or changes a tree of files outside the working directory."
    if name == "shred":
        return "It destroys files beyond recovery."
    locks = name == "chmod" and any(re.fullmatch(r"0+|a?-rwx|a?=", it) for it in argv)
    if locks and recursive:
        return "It takes all permissions from a tree of files."
    if name in ("shutdown", "reboot", "halt", "poweroff"):
        return "It stops the machine."
    feeders = {*_upstream(command), *("".join(unwrap(it.words)[:1]) for it in command.inner)}
    sweeping = (argv[-1] == "-1" and argv[2:]) or feeders & {"pgrep", "pidof"}
    if name in ("pkill", "killall") or (name == "kill" and sweeping):
        return "It could end processes that are not yours. Use `kill` with a process id."
    if _DOWNLOADERS & set(_code_sources(command, argv)):
        return "It runs a download unseen."
    return None


def in_derived_command(command: Command, argv: list[str]) -> str | None:
    """Further rules for a command that will run again and again with nobody watching."""
    name, (options, _) = "".join(argv[:1]), split(argv[1:])
    sources = set(_upstream(command))
    if sources & _NETCATS or (name in _NETCATS and (sources or command.redirects or "-e" in argv)):
        return "It pipes data through a raw network connection."
    if any(target.startswith(("/dev/tcp/", "/dev/udp/")) for _, target in command.redirects):
        return "It pipes data through a raw network connection."
    if _deleting_find(argv):
        return "It deletes whatever `find` matches."
    emptied = name in ("", ":", "true") or argv == ["cat", "/dev/null"]
    targets = (it for operator, it in command.redirects if operator in (">", ">|"))
    if (emptied and command.upstream is None and any(it != "/dev/null" for it in targets)) or (
        name == "truncate" and re.search(r" (-s|--size)[ =]?0+[A-Za-z]*( |$)", " ".join(argv))
    ):
        return "It empties a file."
    return _credentials(command, argv, options) or _database(command, argv)


def _git(words: list[str]) -> str | None:
    at = 0
    while at < len(words) and words[at].startswith("-"):
        at += 1 + (words[at] in ("-C", "-c", "--git-dir", "--work-tree"))
    verb, (options, operands) = "".join(words[at : at + 1]), split(words[at + 1 :])
    forced = options & {"-f", "--force"}
    rewrites = options & {"--force-with-lease", "--mirror", "--delete", "-d"}
    if verb == "push" and (forced or rewrites or any(it[:1] in ("+", ":") for it in operands)):
        return "It overwrites or deletes history on a remote."
    if verb == "branch" and ("-D" in options or (forced and options & {"-d", "--delete"})):
        return "It deletes a branch that may not be merged."
    everything = any(it in (".", "./", ":/", "*") for it in operands)
    unstages = options & {"--staged", "-S"} and not options & {"--worktree", "-W"}
    if (
        (verb == "reset" and "--hard" in options)
        or (verb == "clean" and forced and not options & {"-n", "--dry-run"})
        or (verb == "checkout" and (everything or forced))
        or (verb == "switch" and (forced or "--discard-changes" in options))
        or (verb == "restore" and everything and not unstages)
    ):
        return "It throws away all uncommitted work. Restore single files by name."
    return None


def _deleting_find(argv: list[str]) -> bool:
    runs_rm = re.search(r" -(exec|execdir|ok) (\S*/)?rm ", " ".join(argv))
    return argv[:1] == ["find"] and bool("-delete" in argv or runs_rm)


def _swept(command: Command, argv: list[str]) -> list[str]:
    """The folders throughout which it deletes files, or changes who may use them."""
    options, operands = split(argv[1:])
    feeder = unwrap(command.upstream.words) if command.upstream else []
    if _deleting_find(argv):
        return paths(argv) or ["."]
    if argv[0] == "rm" and feeder[:1] == ["find"]:
        return paths(feeder) or ["."]
    if argv[0] == "rsync" and any(it.startswith("--del") for it in options):
        return operands[-1:]
    if argv[0] in ("chmod", "chown", "chgrp") and options & {"-R", "--recursive"}:
        return operands[1:]
    return []


def _beyond(folder: str, files: Files, cwd: str) -> bool:
    """Whether a folder lies outside the working directory, which itself is allowed."""
    return files.locate(folder, cwd) != files.root and _foreign(folder, files, cwd, True)


def _foreign(word: str, files: Files, cwd: str, recursive: bool) -> bool:
    path = files.locate(word, cwd)
    if re.match(r"\$(?!\{?(HOME|PWD|TMPDIR)\b)", word):
        return recursive and "/" in word  # with the variable unset, it starts at the root
    if recursive and f"{files.root}/".startswith(path.removesuffix("*").rstrip("/") + "/"):
        return True
    spare = (*_SPARE, os.environ.get("TMPDIR", "/tmp").rstrip("/"))
    return files.inside(path) is None and not path.startswith(tuple(f"{it}/" for it in spare))


def _upstream(command: Command) -> Iterator[str]:
    source = command.upstream
    for _ in range(_LONGEST_PIPE):
        if source:
            yield from unwrap(source.words)[:1]
            source = source.upstream


def _code_sources(command: Command, argv: list[str]) -> Iterator[str]:
    """The programs whose output this command runs as code."""
    if runs_stdin(argv):
        yield from _upstream(command)
    code = inline_code(argv) or "".join(split(argv[1:])[1][:1])
    if argv[0] in (*SHELLS, "eval", "source", ".") and code in ("", "$_"):
        for inner in command.inner:
            yield from (*unwrap(inner.words)[:1], *_upstream(inner))


def _credentials(command: Command, argv: list[str], options: set[str]) -> str | None:
    text = " ".join(command.words)
    if (
        re.search(r"://[^\s/:@]{0,200}:[^\s/@$][^\s/@]{0,200}@", text)
        or re.search(r"(?i)(password|passwd|secret|[_ -]token|api[_-]?key)=[^\s$]{4}", f" {text}")
        or re.search(r"(?i)secret_access_key=[^\s$]|\b(bearer|--password) [^\s$]{6}", text)
        or re.search(r"(?i)(--password|x-api-key:) [^\s$-]", text)
        or re.search(r"\b(sk-[\w-]{24}|gh[pousr]_\w{30}|AKIA[0-9A-Z]{16})", text)
        or (argv[:1] == ["curl"] and re.search(r" (-u|--user) [^\s:]+:[^\s$]", text))
        or (argv[:1] == ["sshpass"] and "-p" in options)
    ):
        return "It holds a credential. Name an environment variable instead."
    return None


def _database(command: Command, argv: list[str]) -> str | None:
    text = " ".join(command.words)
    places = re.findall(
        r"postgres(?:ql)?(?:\+\w+)?://(?:[^\s@/]{0,400}@)?(\[.{2,45}?\]|[^\s:/?]*)(?::\d+)?/?([\w-]*)",
        text,
    )
    if argv[:1] in (["psql"], ["pg_restore"], ["dropdb"], ["pgbench"]):
        host = re.search(r"(?: -h ?| --host[ =]|\bhost=|\bPGHOST=)(\S+)", text)
        named = re.search(r"(?: -d ?| --dbname[ =]|\bdbname=|\bPGDATABASE=)(\S+)", text)
        places += [(host[1], named[1] if named else argv[-1])] if host else []
    for host, database in places:
        local = host in ("", "localhost", "127.0.0.1", "[::1]", "::1") or host.startswith("/")
        if not (local or database.endswith(("_test", "_ci"))):
            return "It uses a Postgres database that is neither local nor named *_test or *_ci."
    return None
