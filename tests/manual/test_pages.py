"""Every link, command line, setting and Python name that the manual shows matches the code."""

import ast
import pkgutil
import re
import shlex
import tomllib
from functools import cache

import pytest

import trialog
from support import ROOT, need_module, reference
from support.manual import PAGES, prose, read, samples
from trialog import events, kit
from trialog.plugins.hookspecs import Hooks

need_module("trialog_paper")

every_page = pytest.mark.parametrize("path", PAGES, ids=lambda it: str(it.relative_to(ROOT)))


def anchors(path):
    headings = re.findall(r"(?m)^#+ (.*)", prose(path.read_text()))
    return {re.sub(r"[^\w -]", "", it.lower()).replace(" ", "-") for it in headings}


def links(path):
    found = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(path.read_text()))
    return [((path.parent / file).resolve() if file else path, anchor) for file, anchor in found]


def inline_code(path):
    return [" ".join(it.split()) for it in re.findall(r"`([^`]+)`", prose(path.read_text()))]


@every_page
def test_links_lead_somewhere(path):
    for target, anchor in links(path):
        assert target.exists() and (not anchor or anchor in anchors(target)), (target, anchor)


def test_the_readme_leads_to_every_page():
    reached, pending = set(), [ROOT / "README.md"]
    while pending:
        page = pending.pop()
        page = page / "README.md" if page.is_dir() else page
        if page in PAGES and page not in reached:
            reached.add(page)
            pending += [target for target, _ in links(page)]
    assert sorted(reached) == PAGES


@cache
def commands():
    return dict(reference.commands())


def parse(line, whole):
    """Parse `trialog ...` with the real command's parser. A mere mention may lack its values."""
    lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    words = []
    for word in lexer:
        if word and set(word) <= set(lexer.punctuation_chars):
            break
        words.append(word)
    name = max((it for it in commands() if it == tuple(words[: len(it)])), key=len)
    command, rest = commands()[name], words[len(name) :]
    if hasattr(command, "list_commands") and rest:
        assert not rest[0].islower() or rest[0].startswith("-"), f"no such command: {line}"
    if whole:
        command.make_context(" ".join(name), rest)
    else:
        known = {it for p in command.params for it in (*p.opts, *p.secondary_opts)} | {"--help"}
        assert {it for it in rest if re.fullmatch(r"--[\w-]+", it)} <= known, line


@every_page
def test_command_lines_parse(path):
    text = path.read_text()
    script = "".join(samples(text, "sh") + samples(text, "console")).replace("\\\n", " ")
    for line in re.findall(r'(?m)(?:^|\$ |\| |&& )trialog (.*)|"\$\(trialog (.*)\)"', script):
        parse("".join(line), whole=True)
    for code in inline_code(path):
        if code.startswith("trialog "):
            parse(code.removeprefix("trialog "), whole=False)


@pytest.mark.parametrize("line", ["rnu", "run --no-such-flag", "show one", "exp nothing"])
def test_a_wrong_command_line_would_be_noticed(line):
    with pytest.raises(Exception, match=r"(?i)no such|valid integer"):
        parse(line, whole=True)


@every_page
def test_flags_named_in_the_text_exist(path):
    # Flags of the agents' own programs, and of the benchmarks.
    foreign = {"--bare", "--safe-mode", "--settings", "--dangerously-bypass-hook-trust"}
    foreign |= {"--reporters", "--test-reporter", "--cpus-per-task", "--mem", "--gres"}
    foreign |= {"--quick", "--backends", "--ray-study", "--help"}
    params = [it for command in commands().values() for it in command.params]
    known = {flag for it in params for flag in (*it.opts, *it.secondary_opts)}
    named = {found[0] for it in inline_code(path) if (found := re.match(r"--[a-z][\w-]*", it))}
    assert named <= known | foreign


@every_page
def test_toml_samples_are_valid(path, repo):
    for source in samples(path.read_text(), "toml"):
        if "venue" in tomllib.loads(source):
            repo.write({".trialog/venues.toml": source})
            continue
        repo.write({"trialog.toml": source})
        config = kit.read_config(repo.path / "trialog.toml")
        assert config != trialog.Config()


@every_page
def test_python_names_exist(path):
    names = set()
    for source in samples(path.read_text(), "python"):
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("trialog"):
                names |= {f"{node.module}.{it.name}" for it in node.names}
            elif isinstance(node, ast.Attribute):
                names.add(ast.unparse(node))
    names |= {it.partition("(")[0] for it in inline_code(path)}
    for name in names - {"trialog.toml", "trialog.logDir"}:
        if re.fullmatch(r"(trialog\w*|kit|events)(\.\w+)+", name):
            pkgutil.resolve_name(name if name.startswith("trialog") else f"trialog.{name}")


def test_the_architecture_names_real_files():
    page = ROOT / "docs/explanation/architecture.md"
    homes = ROOT, ROOT / "libraries/trialog_kit", ROOT / "core/trialog/engine"
    paths = [it for it in inline_code(page) if it.endswith(("/", ".py"))]
    paths += re.findall(r"\w+\.py", samples(page.read_text(), "text")[0])
    assert [it for it in paths if not any((home / it).exists() for home in homes)] == []


def test_the_reference_is_current():
    assert reference.PAGE.read_text() == reference.render(), "run: make reference"


def test_every_hook_is_documented():
    page = read("docs/how-to/plugins.md")
    hooks = {name for name in vars(Hooks) if name.startswith("trialog_")}
    assert {it for it in hooks if f"`{it}`" not in page} == {"trialog_standard"}  # Trialog's own


def test_every_key_and_event_kind_is_documented():
    keys, kinds = read("docs/reference/configuration.md"), read("docs/reference/record.md")
    assert [key for key in trialog.Config.__struct_fields__ if f"`{key}`" not in keys] == []
    own = {it.kind for it in events.Event.__subclasses__()} - {"plugin"}
    assert [kind for kind in own if f"`{kind}`" not in kinds] == []
