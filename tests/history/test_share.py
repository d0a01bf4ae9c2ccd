"""Push, pull and fork, through a bare remote."""

import json
import random
import shutil
import threading

import pytest

import trialog
from support.sharing import Clone, clones, objects
from trialog import events as ev
from trialog_history.share import record
from trialog_history.share.git import scratch_git
from trialog_history.share.remote import Remote

WORKFLOW = """
import trialog

def big() -> list[int]:
    return list(range(3000))

class Flow:
    needs_agent = True

    def __init__(self, context):
        pass

    def run(self, steps):
        steps.do("big", big)
        _, output = steps.run("look", "echo $RANDOM$RANDOM")
        child = steps.study("tune", dict(scope=["value.txt"], verify="cat value.txt",
                                         direction="lower", iterations=2))
        return trialog.Outcome("done", "Done.", dict(seen=output.text, best=child.champion))

@trialog.hookimpl
def trialog_workflows():
    return {"flow": Flow}
"""


@pytest.mark.slow
def test_two_clones_push_at_once_and_replay_agrees(repo):
    _, a, b = clones(repo)
    ids = a.study("speed").id, b.study("speed", "echo 3 > value.txt").id
    before = [clone.json("replay") for clone in (a, b)]
    pushes = [clone.spawn("push") for clone in (a, b)]
    for push in pushes:
        shown, said = push.communicate()
        assert push.returncode == 0 and "of experiments" in shown, said
    for clone, own in zip((a, b), before, strict=True):
        assert "Use the id" in clone.trialog("pull").stderr
        assert [clone.json("replay", id) for id in ids] == before
        assert clone.data("replay") == clone.data("replay", "speed") == own
        assert all(clone.data("audit", id) == dict(ok=True, problems=[], notes=[]) for id in ids)
        assert clone.git("status", "--porcelain") == ""
    assert "+5" in b.cli("show", "1", "--study", ids[0])
    assert "up to date" in a.cli("push") and "Nothing is new" in b.cli("pull")
    assert b"study.started" not in objects(a) + objects(b)

    a.cli("steer", "Go left")
    assert "1 event" in a.cli("push") and "1 new event" in b.cli("pull")
    assert b.data("replay", ids[0]) == a.data("replay")
    b.git("gc", "--quiet", "--prune=now")
    assert b.data("audit", ids[0])["ok"]


def test_a_pulled_study_runs_nothing_until_it_is_forked(repo, tmp_path):
    mark = tmp_path / "ran"
    repo.commit({"plug.py": f"open({str(mark)!r}, 'a').close()\n"})
    _, a, b = clones(repo)
    steps = "echo 5 > value.txt", "echo 2 > value.txt"
    state = a.study("speed", *steps, iterations=1, plugins=("plug.py",), setup="true")
    a.cli("push")
    mark.unlink()
    hook = b.path / ".git/hooks/reference-transaction"
    hook.write_text(f"#!/bin/sh\ntouch {mark}\n")
    hook.chmod(0o755)
    b.cli("pull")
    assert b.data("replay") == a.data("replay")
    b.cli("replay", "--judge", "greedy")
    for command in (["export"], ["evals"], ["gc"], ["report", "--out", str(tmp_path / "a.html")]):
        b.cli(*command)
    for command in (["steer", "Hm"], ["confirm"], ["stop"], ["exp", "create", "Mine"]):
        assert "trialog fork" in b.cli(*command, expect=2)
    assert "name it" in b.cli("apply", expect=2)
    shown = b.cli("resume", "--iterations", "2", expect=1)
    assert all(it in shown for it in ("plug.py", "cat value.txt", "echo 2", "setup", "--yes"))
    b.cli("fork", expect=1)
    assert not mark.exists() and len(b.log.studies()) == 1

    assert "trialog trust" in b.cli("resume", "speed", "--iterations", "2", "--yes", expect=2)
    assert not mark.exists()
    b.cli("trust", "plug.py")
    b.cli("resume", "speed", "--iterations", "2", "--yes")
    b.cli("resume", "speed", "--yes")
    fork = b.data("status")
    assert (fork["study"], fork["forked_from"], fork["best"]) == ("speed-fork", state.id, 2)
    assert len(b.log.studies()) == 2 and b.log.dump("speed") == a.log.dump()
    assert b.git("rev-parse", "trialog/speed-fork") == fork["best_commit"]
    b.cli("push")
    a.cli("pull")
    assert a.data("replay", "speed-fork") == b.data("replay")
    assert a.data("status")["id"] == state.id and a.data("audit", "speed-fork")["ok"]


def test_a_fork_leaves_the_work_in_flight_to_the_original(repo):
    _, a, b = clones(repo)
    config = dict(scope=("value.txt",), verify="cat value.txt", direction="lower", iterations=0)
    study = trialog.Study.start(trialog.Config(agent_cmd="true", **config), a.path)
    seen = []

    def snapshot(it):
        if isinstance(it.event, ev.RunRequested) and not seen:
            seen.extend(a.log.dump())

    study.drive(snapshot)
    trialog.Study.receive(seen, b.path, source="x")
    assert b.log.replay().open_runs
    fork = trialog.Study(None, b.path).fork("mine")
    assert not fork.state.open_runs
    assert fork.drive().experiments[0].value == 10 and b.data("audit", "mine")["ok"]


def test_push_never_forces_over_unseen_work(repo, tmp_path):
    remote, a, b = clones(repo)
    id = a.study("speed").id
    a.cli("push")
    twin = Clone(shutil.copytree(a.path, tmp_path / "twin"))
    with scratch_git(trialog.Project(twin.path)) as git:
        listed = Remote(git, None)
        a.cli("steer", "Left")
        a.cli("push")
        pushed = remote.git("rev-parse", f"refs/trialog-shared/{id}")
        with pytest.raises(trialog.TrialogError, match="stale"):
            listed.send(id, twin.git("rev-parse", "HEAD"))
    assert "has more of it" in twin.cli("push", expect=1)
    assert "repository's own" in twin.cli("pull", expect=1)
    twin.cli("steer", "Right")
    assert "trialog fork" in twin.cli("push", expect=1)
    assert remote.git("rev-parse", f"refs/trialog-shared/{id}") == pushed
    twin.cli("fork", "--name", "right")
    twin.cli("push", "--study", "right")
    b.cli("pull")
    assert [b.log.replay(name).notes for name in ("speed", "right")] == [["Left"], ["Right"]]


def test_what_leaves_is_shown_and_limited(repo):
    remote, a, b = clones(repo)
    a.commit({"private.txt": "mine"})
    verify = "head -c 200000 /dev/zero | tr '\\0' x >&2; echo >&2; cat value.txt"
    a.study("speed", verify=verify, holdout="echo held''-out-text >&2; cat value.txt")
    shown = a.cli("push", "--max-output", "0.1", "--dry-run")
    assert "1 commit of your own history" in shown and "outputs past --max-output" in shown
    assert "held-out runs" in shown and remote.git("for-each-ref", "refs/trialog-shared") == ""
    a.cli("push", "--max-output", "0.1")
    b.cli("pull")
    assert "xxxx" not in b.cli("show", "2", "--output") and b.data("audit")["notes"]
    assert b.data("audit")["ok"] and b"held-out-text" not in objects(remote)

    a.cli("push")
    a.cli("gc")
    a.cli("steer", "More")
    a.cli("push")
    b.cli("pull")
    assert "xxxx" in b.cli("show", "2", "--output")


def test_a_damaged_record_is_refused_and_holds_up_no_other(repo, monkeypatch):
    remote, a, b = clones(repo)
    id = a.study("speed").id
    rows, project = a.log.dump(), trialog.Project(a.path)
    blob = a.log.replay().experiments[0].runs[0].output
    edited = [*rows[:-1], ev.Row(id, len(rows), "a.b", 1, 0.0, "{}", "", "")]

    def publish(rows=rows, drop=0, extra=(), blobs=None, under=id):
        with scratch_git(project) as git:
            pins = git.pins(id)
            tree = record.write_tree(git, rows, [*pins[drop:], *extra], blobs or {}, {})
            Remote(git, None).send(under, record.write_commit(git, tree, pins, "Record"))

    for message, damage in {
        "hash chain": dict(rows=edited),
        "did not come": dict(drop=1),
        "missing or malformed": dict(extra=["1" * 40]),
        "commits is malformed": dict(extra=["--all"]),
        "was edited": dict(blobs={blob: a.path / "other.txt"}),
    }.items():
        publish(**damage)
        assert message in b.cli("pull", expect=1)
        assert b.log.studies() == [] and b.git("for-each-ref", "refs/trialog") == ""
        assert not (b.log.folder / "blobs").exists()
    publish()
    with monkeypatch.context() as patch:
        patch.setattr(record, "MOST_EVENTS", 1000)
        assert "the limit is" in b.cli("pull", expect=1)
    publish(under="0" * 16)
    remote.git("update-ref", f"refs/trialog-shared/{'1' * 16}", "main")
    said = b.cli("pull", expect=1)
    assert "another than its ref" in said and "not a study's record" in said
    assert b.log.dump() == rows and len(b.log.studies()) == 1


def test_a_workflow_travels_with_its_children_and_goes_on_in_a_fork(repo):
    repo.commit({"flow.py": WORKFLOW})
    _, a, b = clones(repo)
    a.study("unrelated", "true")
    agent = "echo $((5 - TRIALOG_EXPERIMENT)) > value.txt; echo Lower"
    config = trialog.Config(name="flow", plugins=("flow.py",), agent_cmd=agent, canary=False)
    study = trialog.Study.start(config, a.path, workflow="flow")
    halt = threading.Event()

    def stop(it):
        if isinstance(it.event, ev.DecisionMade) and it.event.experiment == 1:
            halt.set()

    assert not study.drive(stop, halt=halt).stopped.finished
    a.cli("gc", "--larger-than", "0")
    a.cli("push", "--study", "flow", "--max-output", "0")
    b.cli("pull")
    assert [it["study"] for it in b.log.studies()] == ["flow", "flow-tune"]
    b.cli("trust", "flow.py")
    assert "in its child flow-tune" in b.cli("resume", "--yes")
    a.cli("resume", "flow")
    result = a.data("status")["result"]
    assert b.data("status")["result"] == result and result["best"] == 2
    child = b.log.replay("flow-tune-fork")
    assert child.experiments[1].commit == a.log.replay("flow-tune").experiments[1].commit
    assert all(b.data("audit", it["id"])["ok"] for it in b.log.studies())


def test_a_comparison_travels_with_both_of_its_sides(repo):
    _, a, b = clones(repo)
    a.git("checkout", "--quiet", "-b", "worse")
    base, _ = a.git("rev-parse", "HEAD"), a.commit({"value.txt": "30\n"})
    test = "--test", 'test "$(cat value.txt)" -lt 20', "--samples", "3"
    a.cli("regression", "--base", "main", *test, expect=1)
    assert a.data("audit")["ok"]
    a.git("update-ref", "-d", pin := f"refs/trialog/{a.log.find()}/{base}")
    assert "nobody could pull it" in a.cli("push", expect=1)
    a.git("update-ref", pin, base)
    a.cli("push")
    b.cli("pull")
    assert b.data("replay") == a.data("replay") and b.data("audit")["ok"]


def test_a_study_brings_the_one_whose_output_it_borrowed(repo):
    _, a, b = clones(repo)
    a.study("unrelated", "true")
    a.commit({"value.txt": "30\n"})
    long = f"echo $RANDOM$RANDOM # {'so that the recalled run is stored as a blob ' * 100}"
    gate = "regression", "--base", "HEAD~1", "--test", long, "--samples", "3"
    a.cli(*gate)
    a.cli(*gate, "--baseline-cache")
    state = a.log.replay()
    [recalled] = [it.blob for it in state.steps.values() if it.name == "recall"]
    output = json.loads(a.log.blobs.text(recalled))["output"]
    assert "unrelated" not in a.cli("push", "--study", state.id)
    b.cli("pull")
    assert b.log.blobs.text(output) == a.log.blobs.text(output) != ""


def test_a_download_is_cut_off_at_the_limit(repo, monkeypatch):
    _, a, b = clones(repo)
    a.study("small", "true")
    a.commit({"bulk.txt": random.Random(0).randbytes(300_000).hex()})
    a.study("large", "true")
    assert "--study large" in a.cli("push", "large", expect=2)
    a.cli("push")
    monkeypatch.setattr("trialog_history.share.remote.MOST_FETCHED", 200_000)
    assert "download is past the limit of 0.2 MB" in b.cli("pull", expect=1)
    assert [it["study"] for it in b.log.studies()] == ["small"]
    a.git("push", "--quiet", "origin", "HEAD")
    b.git("fetch", "--quiet")
    assert "large" in b.cli("pull")


def test_many_commits_imports_and_remotes_that_are_not_there(repo, tmp_path, monkeypatch):
    assert "no remote" in Clone(repo.path).cli("pull", expect=2)
    remote, a, b = clones(repo)
    assert "no study of your own" in a.cli("push", expect=2)
    assert "no study yet" in a.cli("pull")
    assert "Cannot read" in a.cli("pull", str(tmp_path / "nowhere"), expect=1)
    monkeypatch.setattr(record, "_PARENTS", 2)
    monkeypatch.setattr(record, "_ROWS_A_FILE", 3)
    a.study("speed", *(f"echo {value} > value.txt" for value in (11, 12, 13, 14)))
    old = [
        ev.ProposalMade(experiment=0, commit=None, tree=None, description="Old"),
        ev.StudyStopped(reason="imported", finished=True),
    ]
    trialog.Study.from_events(trialog.Config(name="old"), old, a.path)
    a.cli("push", "../remote.git")
    b.cli("pull", str(remote.path))
    assert b.log.studies() == a.log.studies() and b.data("audit", "speed")["ok"]
    monkeypatch.setenv("TRIALOG_SESSION", "s1")
    for command in (["push"], ["pull"], ["redact", "a-secret"], ["gc"], ["reproduce", "0"]):
        assert "Only the user" in a.cli(*command, expect=1)
