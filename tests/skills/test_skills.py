import json
import os
import re
import shlex
from functools import cache
from pathlib import Path

import pytest
import typer

import trialog
from trialog.kit import find_skills
from trialog_builtin.playbook.template import DEFAULT
from trialog_cli.main import app
from trialog_skills.install import install

SKILLS, PROBLEMS = find_skills(None, trialog.Config())
PAGES = {name: it.folder / "SKILL.md" for name, it in SKILLS.items()}
PAGES |= {"playbook": DEFAULT}
CLI = typer.main.get_command(app)


def own_skill(name, description="Does a thing."):
    text = f"---\nname: {name}\ndescription: {description}\n---\nMine.\n"
    return {f".trialog/skills/{name}/SKILL.md": text}


@cache
def subcommand(group, name):
    return group.get_command(None, name)


def flags(command):
    pairs = ((flag, it) for it in command.params for flag in (*it.opts, *it.secondary_opts))
    return {flag: it for flag, it in pairs if flag.startswith("-")}


@cache
def all_flags(command=CLI):
    names = command.list_commands(None) if hasattr(command, "list_commands") else []
    below = (it for name in names for it in all_flags(subcommand(command, name)))
    return {"--help", *flags(command), *below}


def code(text):
    """Every line of a code block and every code span."""
    blocks = r"(?ms)^```(\w*)\n(.*?)^```"
    for language, block in re.findall(blocks, text):
        if language in ("", "sh", "bash", "console", "python"):
            yield from block.replace("\\\n", " ").splitlines()
    prose = re.sub(blocks, "", text)
    yield from re.findall(r"(?m)^    (trialog .*)", prose)
    yield from (" ".join(it.split()) for it in re.findall(r"`([^`]+)`", prose))


def faults(text):
    for line in code(text):
        if line.startswith("--") and (flag := re.split("[ =]", line)[0]) not in all_flags():
            yield f"no command has {flag}"
        for found in re.finditer(r"(?<![\w./-])trialog (.*)", re.sub(r'"(\$\(.*\))"', r"\1", line)):
            words = shlex.shlex(found[1], posix=True, punctuation_chars=True)
            words.whitespace_split = True
            yield from (f"{line}: {it}" for it in command_faults(list(words)))


def command_faults(words):
    command, arguments = CLI, []
    while words and not re.fullmatch(r"[|&;<>()]+", words[0]):
        word = words.pop(0)
        if re.match(r"--?[a-z]", word):
            option = flags(command).get(word.partition("=")[0])
            if option is None and word != "--help":
                yield f"no flag {word}"
            elif option and not option.is_flag and "=" not in word:
                del words[:1]
        elif hasattr(command, "list_commands"):
            if word not in command.list_commands(None):
                yield f"no command {word}"
                return
            command = subcommand(command, word)
        else:
            arguments.append(word)
    slots = [it.nargs for it in command.params if it.param_type_name == "argument"]
    if -1 not in slots and len(arguments) > len(slots):
        yield f"too many arguments: {arguments}"
    if command.name == "skill":
        yield from (f"no skill {it}" for it in arguments if it not in (*SKILLS, "install", "NAME"))


@pytest.mark.parametrize("page", PAGES)
def test_every_command_and_flag_that_is_mentioned_exists(page):
    text = PAGES[page].read_text()
    assert any("trialog " in line for line in code(text))
    assert list(faults(text)) == []


@pytest.mark.parametrize(
    "text",
    [
        "`trialog frobnicate`",
        "`trialog exp launch`",
        "`trialog exp run --force`",
        "`trialog exp run 1 2`",
        "`trialog skill nonesuch`",
        "`--nonesuch 3`",
        "```sh\nnohup trialog run --goal 'a b' \\\n  --nonesuch > log\n```",
    ],
)
def test_the_check_notices_what_does_not_exist(text):
    assert list(faults(text))


def test_the_built_in_skills_follow_the_format():
    expected = """agent-delegation compute create customize evidence experiment-tree figures git
        instances lit-review paper reports start-study"""
    assert not PROBLEMS and set(expected.split()) <= set(SKILLS)
    allowed = {"name", "description", "license", "compatibility", "metadata", "allowed-tools"}
    for skill in SKILLS.values():
        assert set(skill.header) <= allowed and skill.body.count("\n") < 500


def test_a_project_adds_and_replaces_skills_and_hears_of_broken_ones(repo):
    repo.write(own_skill("profiling", ">\n  Folded\n  text.") | own_skill("git"))
    repo.write(own_skill("colon", "Use when: never") | own_skill("Bad_Name"))
    repo.write({".trialog/skills/bare/SKILL.md": "No front matter.\n"})
    listed = repo.trialog("skill", "--json")
    found = {it["name"]: it for it in json.loads(listed.stdout)}
    assert found["profiling"]["description"] == "Folded text." and found["git"]["own"]
    assert all(
        name in listed.stderr and name not in found for name in ("colon", "Bad_Name", "bare")
    )
    assert repo.trialog("skill", "Git").stdout == "Mine.\n"
    assert "Did you mean 'evidence'" in repo.trialog("skill", "evidnce", expect=2).stderr


def test_install_never_overwrites_what_the_user_wrote(repo, tmp_path):
    repo.write({".claude/skills/trialog-paper/SKILL.md": "My own.\n"})
    outcomes = {it["path"]: it["outcome"] for it in repo.json("skill", "install")}
    assert sorted(outcomes.values()) == ["installed"] * (2 * len(SKILLS) - 1) + ["skipped"]
    installed = repo.path / ".agents/skills/trialog-git/SKILL.md"
    assert installed.read_text().startswith("---\nname: trialog-git\n")

    installed.write_text("Edited.\n")
    again = install(SKILLS.values(), repo.path)
    assert again.pop(installed.parent) == "skipped" and installed.read_text() == "Edited.\n"
    assert sorted(again.values()) == ["current"] * (2 * len(SKILLS) - 2) + ["skipped"]
    assert (repo.path / ".claude/skills/trialog-paper/SKILL.md").read_text() == "My own.\n"

    for description, outcome in (("Old.", "installed"), ("New.", "updated")):
        repo.write(own_skill("mine", description))
        done = repo.json("skill", "install", "mine", "--user")
        assert [it["outcome"] for it in done] == [outcome] * 2
    assert "New." in Path(os.environ["HOME"], ".claude/skills/mine/SKILL.md").read_text()
