"""Tables for people, and events that come back unchanged."""

import csv
import json

import pytest

import trialog
from trialog import kit
from trialog.testing import scripted_agent
from trialog_history.exporting import export
from trialog_history.importing import import_

FORMULA = '=SUM(A1:A2), "café"'


@pytest.fixture
def study(repo, monkeypatch):
    monkeypatch.chdir(repo.path)
    agent = scripted_agent(
        f"echo -1.23456789 > value.txt; echo '{FORMULA}'",
        "rm value.txt",
        "echo 11 > value.txt; echo uses the word swordfish-42",
    )
    config = trialog.Config(
        name="night",
        scope=("value.txt",),
        verify="cat value.txt",
        direction="lower",
        agent_cmd=agent,
        iterations=3,
        repairs=0,
        judge="greedy",
        canary=False,
    )
    return trialog.run(config, repo.path)


def test_tables_are_safe_and_read_back(study, tmp_path, capsys):
    def printed(command, *arguments, **options):
        capsys.readouterr()
        command(*arguments, **options)
        return capsys.readouterr().out

    rows = list(csv.DictReader(printed(export, format="csv").removeprefix("\ufeff").splitlines()))
    assert [it["value"] for it in rows] == ["10.0", "-1.23456789", "", "11.0"]
    assert rows[1]["description"] == f"'{FORMULA}"
    assert rows[1]["commit"] == study.experiments[1].commit
    lines = [line.split("\t") for line in printed(export, format="karpathy").splitlines()]
    assert lines[0] == ["commit", "metric", "memory_gb", "status", "description"]
    assert lines[1][1:] == ["10.000000", "0.0", "keep", "baseline"]
    assert lines[3][:4] == [study.experiments[2].commit[:7], "0.000000", "0.0", "crash"]
    wanted = [(it.status, it.value, it.description) for it in study.experiments.values()]
    for format in ("tsv", "csv", "karpathy"):
        (tmp_path / format).write_text(printed(export, format=format), encoding="utf-8")
        [back] = json.loads(printed(import_, tmp_path / format, dry_run=True, json=True))
        assert [(it["status"], it["value"], it["description"]) for it in back["log"]] == wanted
        assert back["direction"] == "lower"


@pytest.mark.slow
def test_events_come_back_identically(study, repo, make_repo, tmp_path, monkeypatch):
    other, file = make_repo({"a": ""}, "other"), tmp_path / "night.jsonl"

    def exported(repo):
        return repo.trialog("export", "night", "--format", "jsonl").stdout

    first = exported(repo)
    file.write_text(first.replace("-1.23456789", "-2.23456789"), encoding="utf-8")
    assert "was edited" in other.trialog("import", str(file), expect=1).stderr
    assert trialog.Project(other.path).log.studies() == []

    file.write_bytes(first.replace("\n", "\r\n\r\n").encode())
    assert other.json("import", str(file))[0]["added"] == study.seq
    assert other.json("import", str(file))[0]["added"] == 0
    assert exported(other) == first
    assert trialog.Project(other.path).log.replay() == study

    kit.redact(trialog.Project(repo.path).log, ["swordfish-42"])
    file.write_text(redacted := exported(repo), encoding="utf-8")
    assert "swordfish-42" in first and "swordfish-42" not in redacted
    for clone in (other, make_repo({"a": ""}, "third")):
        clone.trialog("import", str(file))
        assert exported(clone) == redacted
    other.trialog("audit")
    other.trialog("report", "--out", "page.html")
    assert "its commit is not in this repository" in (other.path / "page.html").read_text()

    monkeypatch.setenv("TRIALOG_SESSION", "s1")
    with pytest.raises(trialog.TrialogError, match="held-out"):
        export(format="jsonl")
