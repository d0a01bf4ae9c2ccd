"""A plugin's fault is reported with its package's name, and harms no other command."""

import json
import tomllib

import pytest

import trialog
from support import STUDY

AGENT = "--agent-cmd", "echo 5 > value.txt", "--iterations", "1"
HOOK = "import trialog\n@trialog.hookimpl\ndef "
FAULTS = {
    "bad-import": ("import not_installed", "not_installed"),
    "bad-syntax": ("def (", "SyntaxError"),
    "leaves": ("import sys; print('noise'); sys.exit(3)", "SystemExit"),
    "misspelt": (HOOK + "trialog_judge(): return {}", "unknown hook 'trialog_judge'"),
    "wrong-signature": (HOOK + "trialog_judges(config): return {}", "Argument(s) {'config'}"),
    "unmarked": ("def trialog_judges(): return {}", "lacks the decorator"),
    "raises": (HOOK + "trialog_backends(): raise KeyError(7)", "KeyError(7)"),
    "no-factories": (HOOK + "trialog_policies(): return {'x': 1}", "classes or functions"),
    "takes-metric": (HOOK + "trialog_verifiers(): return {'metric': int}", "it is ignored"),
    "takes-run": (HOOK + "trialog_commands(): return {'run': int}", "it is ignored"),
    "takes-gc": (HOOK + "trialog_commands(): return {'gc': int}", "it is ignored"),
    "twin-a": (HOOK + "trialog_judges(): return {'twin': int}", "each offer a judge"),
    "twin-b": (HOOK + "trialog_judges(): return {'twin': int}", "each offer a judge"),
}


def test_every_fault_is_reported_and_the_rest_works(repo, install):
    for package, (source, _) in FAULTS.items():
        install(package, **{package.replace("-", "_"): source})
    listed = repo.trialog("plugins", "--json")
    assert {"greedy", "twin"} < {it["name"] for it in json.loads(listed.stdout)}
    warnings = listed.stderr.splitlines()
    for package, (_, said) in FAULTS.items():
        assert [it for it in warnings if f" {package} " in it and said in it], package
    assert repo.json("run", *STUDY, *AGENT)["best"] == 5
    assert "Start here" in repo.trialog("--help").stdout
    repo.trialog("gc")
    refused = repo.trialog("run", *STUDY, *AGENT, "--judge", "twin", expect=2).stderr
    assert "twin-a and twin-b" in refused or "twin-b and twin-a" in refused
    assert "bad-import" in repo.trialog("its-command", expect=2).stderr
    problems = json.loads(repo.trialog("doctor", "--json", expect=1).stdout)
    assert [it for it in problems if "twin-a" in it["detail"]]


def test_a_command_that_typer_cannot_build_spoils_only_itself(repo, install):
    source = "def odd(x: int | str): pass\ndef fine(): print('fine')\n"
    install("odd-one", odd=source + HOOK + "trialog_commands(): return {'odd': odd, 'fine': fine}")
    assert "fine" in repo.trialog("--help").stdout.partition("From other plugins")[2]
    assert repo.trialog("fine").stdout == "fine\n"
    assert "odd of odd-one" in repo.trialog("odd", "--x", "1", expect=1).stderr


@pytest.mark.parametrize(
    ("factory", "said"),
    [("lambda: None", "could not be made"), ("lambda context: object()", "lacks judge")],
)
def test_a_factory_that_does_not_fit_its_role(repo, install, factory, said):
    install("misfit", misfit=HOOK + f"trialog_judges(): return {{'it': {factory}}}")
    error = repo.trialog("run", *STUDY, *AGENT, "--judge", "it", expect=1).stderr
    assert f"The judge it of misfit {said}" in error
    assert not trialog.Project(repo.path).log.studies()


def test_an_observer_that_raises_stops_nothing(repo, install):
    install("nosy", nosy=HOOK + "trialog_observe(record): raise OSError(7)")
    assert "observer failed" in repo.trialog("run", *STUDY, *AGENT).stderr
    assert repo.statuses() == ["keep"]


def test_two_packages_that_name_one_module_do_not_unload_it(repo, install):
    site = install("echo", echo="")
    (site / "echo-1.0.dist-info/entry_points.txt").write_text(
        "[trialog]\nclaude = trialog_builtin.greedy\n"
    )
    names = {it["name"] for it in repo.json("plugins") if it["package"].startswith("trialog")}
    assert {"greedy", "claude"} <= names


def test_a_file_may_not_take_a_name_in_silence(repo):
    repo.commit({"mine.py": HOOK + "trialog_judges(): return {'race': int}"})
    error = repo.trialog("run", *STUDY, *AGENT, "--set", "plugins=mine.py", expect=2).stderr
    assert "each offer a judge named 'race'" in error and "mine.py" in error


def test_settings_are_checked_against_the_declaration(repo):
    for setting, said in [
        ("race.confidense=0.9", "Did you mean 'confidence'?"),
        ("race.confidence=2", "<= 0.9999"),
        ("rase.confidence=0.9", "Did you mean 'race'?"),
        ("climb.steps=2", "climb takes no settings"),
    ]:
        assert said in repo.trialog("run", *STUDY, *AGENT, "--set", setting, expect=2).stderr


def test_settings_are_documented_from_the_declaration(repo):
    source = """
from typing import Annotated, Literal
import msgspec, trialog
class Settings(msgspec.Struct):
    host: Annotated[str, msgspec.Meta(description="Where it runs.")]
    paths: dict[str, str] = msgspec.field(default_factory=lambda: {"a": "b"})
    mode: Literal["a", "b"] = "a"  # which way
@trialog.hookimpl
def trialog_backends():
    return {"mine": lambda context: (context.project, context.settings(Settings), 1 / 0)}
"""
    repo.commit({"mine.py": source, "trialog.toml": 'plugins = ["mine.py"]'})
    repo.trialog("trust")
    shown = repo.trialog("plugins", "show", "mine").stdout
    assert "# Where it runs. Required: text." in shown and '# Which way. "a" or "b".' in shown
    assert tomllib.loads(shown) == {"settings": {"mine": {"paths": {"a": "b"}, "mode": "a"}}}
    assert "Did you mean 'mine'?" in repo.trialog("plugins", "show", "mone", expect=2).stderr


def test_each_of_our_settings_is_explained_and_its_default_is_valid():
    from trialog_builtin.scaffold.settings import as_toml, describe

    plugins = trialog.Plugins()
    for kind in set(plugins.KINDS) - {"workflow"}:
        for name in plugins.offers(kind):
            if schema := plugins.settings(kind, name):
                rows = describe(schema)
                assert [it["key"] for it in rows if not it["description"]] == [], name
                config = trialog.Config(**tomllib.loads(as_toml(name, rows)))
                assert trialog.Context(name, config).settings(schema) == schema()


def test_declared_settings_are_read_without_calling_the_factory(tmp_path):
    source = """
import msgspec, trialog
class Mine:
    class Settings(msgspec.Struct):
        size: int = 1
    def __init__(self, context):
        raise SystemExit("called")
@trialog.hookimpl
def trialog_judges():
    return {"mine": Mine}
"""
    (tmp_path / "mine.py").write_text(source)
    assert trialog.Plugins([tmp_path / "mine.py"]).settings("judge", "mine")().size == 1


def test_a_missing_plugin_is_explained_by_a_hint(repo, install):
    install("guide", guide=HOOK + "trialog_install_hints(): return {'far': 'Install far.'}")
    assert "Install far." in repo.trialog("run", *STUDY, *AGENT, "--judge", "far", expect=2).stderr


def test_a_plugin_adds_a_help_group_and_a_flag_of_run(repo, install):
    source = """
import trialog
from trialog import kit
@trialog.hookimpl
def trialog_commands():
    return {"extra": kit.help_group("My tools")(lambda: None)}
@trialog.hookimpl
def trialog_run_flags():
    return [kit.RunFlag("confidence", "race", str, "How sure a keep must be.")]
"""
    install("extras", extras=source)
    assert "extra" in repo.trialog("--help").stdout.partition("My tools")[2]
    repo.trialog("run", *STUDY, *AGENT, "--confidence", "0.9")
    assert trialog.Study(None, repo.path).state.config.settings == {"race": {"confidence": "0.9"}}
