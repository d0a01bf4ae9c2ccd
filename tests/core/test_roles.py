"""Plugins that shape the brief, and plugins that return the wrong thing."""

import pytest

import trialog
from support.sharing import Clone

SHAPERS = """
from dataclasses import replace
import trialog

class Weather:
    def sections(self, state, turn):
        yield trialog.Section("Weather", f"Rain before experiment {turn.experiment}.", 95)
        yield trialog.Section("Long", "word " * 1000, 5, max_bytes=100)
        yield trialog.Section("Empty", "")

class Signed:
    def prepare(self, turn, state):
        return replace(turn, brief=turn.brief + "Signed.\\n", playbook=turn.playbook + "Be calm.")

@trialog.hookimpl
def trialog_brief_sections():
    return {"weather": lambda context: Weather()}

@trialog.hookimpl
def trialog_preparers():
    return {"signed": lambda context: Signed()}
"""
WRONG = """
import trialog

class Wrong{base}:
    abilities = trialog.Abilities()

    def detect(self):
        return trialog.Readiness(True)

    def {member}(self, *arguments):
        return {answer}

@trialog.hookimpl
def trialog_{hook}():
    return {{"odd": lambda context: Wrong()}}
"""


def study(repo, plugin, **config):
    repo.commit({"plugin.py": plugin})
    config = dict(plugins=("plugin.py",), judge="greedy", finishers=()) | config
    return Clone(repo.path).study("s", "echo 5 > value.txt", **config)


def test_a_plugin_adds_sections_to_the_brief_only_when_it_is_named(repo):
    blobs = trialog.Project(repo.path).log.blobs
    [turn] = study(repo, SHAPERS, brief_sections=("weather",)).sessions.values()
    sections = dict(
        it.split("\n", 1) for it in f"\n\n{blobs.text(turn.brief)}".split("\n\n## ")[1:]
    )
    assert list(sections) == ["Goal", "Weather", "The study", "Your task", "Long"]
    assert sections["Weather"] == "Rain before experiment 1."
    assert 50 < len(sections["Long"].strip().encode()) <= 100
    state = Clone(repo.path).study("t", "true", plugins=("plugin.py",))
    assert "Weather" not in blobs.text(next(iter(state.sessions.values())).brief)


def test_what_is_recorded_is_what_the_agent_got_after_the_preparers(repo, tmp_path):
    agent = f'cat > {tmp_path}/brief; cp "$TRIALOG_PLAYBOOK" {tmp_path}/playbook'
    state = study(repo, SHAPERS, preparers=("playbook", "signed", "safety"), agent_cmd=agent)
    [turn], blobs = state.sessions.values(), trialog.Project(repo.path).log.blobs
    brief, playbook = ((tmp_path / name).read_text() for name in ("brief", "playbook"))
    assert "Signed." in brief and "Be calm." in playbook
    assert (blobs.text(turn.brief), blobs.text(turn.playbook)) == (brief, playbook)


@pytest.mark.parametrize(
    ("kind", "hook", "member", "answer", "config"),
    [
        ("judge", "judges", "judge", "True", {"judge": "odd"}),
        ("policy", "policies", "choose", "0", {"policy": "odd"}),
        ("verifier", "verifiers", "inspect", "'no'", {"verifiers": ("odd",)}),
        ("verifier", "verifiers", "read", "1.5", {"verifiers": ("odd",)}),
        ("verifier", "verifiers", "prepare", "None", {"verifiers": ("odd",)}),
        ("preparer", "preparers", "prepare", "None", {"preparers": ("odd",)}),
        ("brief-sections", "brief_sections", "sections", "['text']", {"brief_sections": ("odd",)}),
        ("starter", "starters", "start", "False", {"starters": ("odd",)}),
        ("harness", "harnesses", "take_turn", "'done'", {"harness": "odd", "agent_cmd": ""}),
    ],
)
def test_a_wrong_answer_is_blamed_on_its_plugin(repo, kind, hook, member, answer, config):
    base = "(trialog.Verifier)" * (kind == "verifier")
    try:
        said = study(repo, WRONG.format_map(locals()), **config).stopped.text
    except trialog.TrialogError as error:
        said = str(error)
    assert f"The {kind} odd returned {answer.strip('[]')} from `{member}`" in said
    clone = Clone(repo.path)
    assert clone.data("status")["state"] == "interrupted" and clone.data("audit")["ok"]
