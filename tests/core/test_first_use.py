"""The slips of a first day: each gets the safe result, or a message that names the next step."""

import pytest

import trialog
from support import STUDY
from trialog.kit import read_config
from trialog.testing import scripted_agent

QUICK = "--judge", "greedy", "--set", "backoff=0", "--set", "repairs=0"
LOWER = "--agent-cmd", "echo $((10 - TRIALOG_EXPERIMENT)) > value.txt", "--iterations", "1"
VERIFIER = """
import msgspec, trialog

class Mine(trialog.Verifier):
    class Settings(msgspec.Struct):
        veto: str | None = None

    def __init__(self, context):
        self.veto = context.settings(self.Settings).veto

    def inspect(self, state, experiment):
        return trialog.Finding("No.", self.veto)

@trialog.hookimpl
def trialog_verifiers():
    return {"mine": Mine}
"""
MINE = "--set", "plugins=mine.py", "--set", "mine.veto=rejected"


def test_a_flag_adds_to_the_safeguards_of_the_file_and_replaces_its_scope(tmp_path):
    file = tmp_path / "trialog.toml"
    file.write_text('scope = ["a"]\nprotect = ["tests"]\nlink = [".venv"]\nhide = ["key"]')
    flags = {"scope": ["b"], "protect": ["c"], "link": [".venv", "data"], "hide": ""}
    config = read_config(file, flags)
    assert (config.scope, config.protect) == (("b",), ("tests", "c"))
    assert (config.link, config.hide) == ((".venv", "data"), ())


@pytest.mark.parametrize("flags", [{"preparer": ["tips"]}, {"preparers": "tips"}])
def test_a_preparer_is_added_to_the_default_ones(flags):
    assert read_config(None, flags).preparers == (*trialog.Config().preparers, "tips")


@pytest.mark.parametrize(
    ("more", "expected"),
    [
        ((), [("keep", []), ("keep", ["deletes-tests"]), ("keep", ["tool-settings"])]),
        (("--protect", "tests/a"), [("keep", []), ("rejected", []), ("keep", ["tool-settings"])]),
    ],
)
def test_a_keep_that_deletes_a_test_is_marked_unless_they_are_protected(make_repo, more, expected):
    repo = make_repo({"tests/a": "1\n"})
    steps = "seq 2 > tests/b", "rm tests/a; seq 3 > tests/c", "seq 4 > tests/conftest.py"
    study = "--scope", "tests/**", "--verify", "cat tests/* | wc -c", "--direction", "higher"
    repo.trialog(
        "run", *study, *QUICK, *more, "--iterations", "3", "--agent-cmd", scripted_agent(*steps)
    )
    assert [(it["status"], it["flags"]) for it in repo.json("log")[1:]] == expected


def test_a_linked_environment_that_is_not_used_is_pointed_out(repo):
    repo.write({".venv/pyvenv.cfg": "", "notes.txt": ""})
    flags = *STUDY, *LOWER, "--link", ".venv", "--verify", "python -m only_in_the_project"
    said = repo.trialog("run", *flags, expect=1).stderr
    assert "write .venv/bin/python" in said and "left out (notes.txt)" in said


def test_an_uncommitted_agent_script_is_explained(repo):
    said = repo.trialog("run", *STUDY, *QUICK, "--agent-cmd", "./agent.sh", expect=1).stderr
    assert "give --agent-cmd its absolute path" in said


def test_settings_for_a_verifier_that_is_off_get_a_warning(repo):
    repo.commit({"mine.py": VERIFIER})
    assert "add: --verifier mine" in repo.trialog("run", *STUDY, *QUICK, *LOWER, *MINE).stderr


def test_a_study_goes_on_without_the_plugin_whose_settings_it_holds(repo):
    repo.commit({"mine.py": VERIFIER})
    repo.trialog("run", *STUDY, *QUICK, *LOWER, *MINE, "--verifier", "mine")
    repo.trialog("resume", "--iterations", "2", "--set", "plugins=", "--set", "verifiers=")
    assert repo.statuses() == ["rejected", "keep"]
    assert "no plugin" in repo.trialog("resume", "--set", "mine.veto=crash", expect=2).stderr


@pytest.mark.parametrize("veto", ["reject", "keep", "pending"])
def test_a_veto_cannot_name_any_status(veto):
    with pytest.raises(ValueError, match="'rejected'"):
        trialog.Finding("No.", veto)


def test_help_shows_no_value_beside_a_switch(repo):
    for words in ((), ("status",), ("exp", "list")):
        assert "bool" not in repo.trialog(*words, "--help").stdout
