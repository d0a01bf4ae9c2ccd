"""Bulky files in commits that were not kept: `gc` frees them, and `push` leaves them out."""

import os
import random
import shutil
import signal
import subprocess
import time

import pytest

import trialog
from support.sharing import Clone, clones, objects

KILLS = int(os.environ.get("TRIALOG_KILLS", "2"))  # read here, before tests clear the environment
BULK = "head -c 1200000 /dev/urandom"
DOWNLOAD = "mkdir data; for n in $(seq 12); do head -c 100000 /dev/urandom > data/$n; done"


def littered(clone):
    """A keep that adds a large file, and two failures that leave a checkpoint and a download."""
    steps = (
        f"echo 5 > value.txt; {BULK} > table.bin",
        f"echo 4 > value.txt; echo edited > other.txt; {BULK} > checkpoint.bin",
        f"echo broken > value.txt; {DOWNLOAD}",
        "echo 1 > value.txt",
    )
    config = dict(scope=("**",), protect=("other.txt",), judge="greedy", iterations=3)
    return clone.study("speed", *steps, **config)


def megabytes(clone):
    return len(objects(clone)) // 1_200_000


@pytest.mark.parametrize("packed", [False, True])
def test_gc_frees_them_and_nothing_of_the_users(repo, packed, tmp_path):
    a = Clone(repo.path)
    state = littered(a)
    a.cli("fork", "--name", "copy")
    lost = a.commit({"lost.txt": "a commit that only the reflog has"})
    a.git("reset", "--quiet", "--hard", "HEAD~1")
    a.write({"value.txt": "dropped\n"})
    dropped = a.git("-c", "user.name=t", "-c", "user.email=t@example.com", "stash", "create")
    a.git("checkout", "--quiet", ".")
    if packed:
        a.git("gc", "--quiet")
        a.git("multi-pack-index", "write")
    before = objects(a), a.data("replay", "speed")

    planned = a.data("gc", "--dry-run")
    assert objects(a) == before[0] and planned["files"] == {"count": 13, "bytes": 2_400_000}
    assert a.data("gc")["files"] == planned["files"] and megabytes(a) == 1
    a.git("fsck", "--full", "--strict")
    assert a.git("show", f"{dropped}:value.txt") == "dropped" and lost in a.git(
        "rev-list", "-g", "HEAD"
    )
    assert a.data("replay", "speed") == before[1] and "nothing to free" in a.cli("gc")
    assert all(a.data("audit", name)["ok"] for name in ("speed", "copy"))
    assert "+edited" in a.cli("show", "2", "--study", "speed")
    assert "not stored" in a.cli("reproduce", "3", "--study", "speed", expect=2)
    a.cli("report", "speed", "--out", str(tmp_path / "report.html"))
    a.git("gc", "--quiet", "--prune=now")
    a.cli("fork", "speed", "--name", "later")
    a.cli("resume", "later", "--iterations", "4")
    assert a.data("status", "later")["best"] == 1 and a.data("audit", "later")["ok"]
    assert a.git("cat-file", "-s", f"{state.experiments[1].commit}:table.bin") == "1200000"


def test_what_the_user_took_from_such_a_commit_stays(repo):
    a = Clone(repo.path)
    state = littered(a)
    a.git("branch", "rescued", state.experiments[3].commit)
    a.git("checkout", state.experiments[2].commit, "--", "checkpoint.bin")
    assert a.data("gc")["files"]["count"] == 1
    a.git("fsck", "--full")
    assert megabytes(a) == 3 and a.data("audit")["ok"]


def test_a_crash_that_awaits_its_repair_stays(repo):
    a = Clone(repo.path)
    steps = f"rm value.txt; {BULK} > checkpoint.bin", "echo broken > value.txt"
    state = a.study("speed", *steps, scope=("**",), iterations=1)
    assert state.followups and a.data("gc")["files"]["count"] == 0
    a.cli("resume", "--iterations", "2")
    assert a.data("gc")["files"]["count"] == 1 and megabytes(a) == 0
    a.git("fsck", "--full")


def test_push_sends_the_edits_without_them(repo):
    remote, a, b = clones(repo)
    littered(a)
    assert "not sent: bulky leftovers" in a.cli("push") and megabytes(remote) == 1
    assert megabytes(a) == 3
    b.cli("pull")
    assert "+edited" in b.cli("show", "2") and b.data("audit")["ok"]
    a.cli("gc")
    a.cli("steer", "More")
    assert "replaced" not in a.cli("push")
    b.cli("pull")
    b.cli("resume", "--iterations", "4", "--yes")
    b.cli("push")
    a.cli("pull")
    assert a.data("audit", "speed-fork")["ok"] and a.data("status", "speed-fork")["best"] == 1
    assert megabytes(remote) == megabytes(a) == 1


@pytest.mark.slow
@pytest.mark.timeout(120 + 60 * KILLS)
@pytest.mark.parametrize("command", ["push", "gc"])
def test_a_kill_at_any_moment_does_no_harm(repo, tmp_path, command):
    remote, a, _ = clones(repo)
    littered(a)
    a.git("repack", "-q", "-d", "--write-midx")
    a.git("commit-graph", "write", "--reachable")
    a.write({".git/hooks/pre-push": "#!/bin/sh\ngit fetch --quiet --dry-run origin\n"})
    (a.path / ".git/hooks/pre-push").chmod(0o755)
    folders = [a.path, remote.path, trialog.Project(a.path).cache_dir]
    a.log.close()
    for number, folder in enumerate(folders):
        shutil.copytree(folder, tmp_path / f"saved-{number}", symlinks=True)

    def start():
        """Restore the folders, and return the command's process once it holds the lock."""
        for number, folder in enumerate(folders):
            shutil.rmtree(folder)
            shutil.copytree(tmp_path / f"saved-{number}", folder, symlinks=True)
        quiet = dict(stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
        process = subprocess.Popen(["trialog", command], cwd=a.path, process_group=0, **quiet)
        lock = a.path / ".git/trialog/unwanted-objects.lock"
        while process.poll() is None and not lock.exists():
            time.sleep(0.002)
        return process, time.monotonic()

    process, began = start()
    assert process.wait() == 0
    span, moments, killed = time.monotonic() - began, random.Random(0), 0
    while killed < KILLS:
        process, _ = start()
        time.sleep(moments.uniform(0, span))
        if process.poll() is not None:
            span *= 0.9
            continue
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        killed += 1
        with trialog.kit.Eraser(trialog.Project(a.path)):  # until git's last command has ended
            for clone in (a, remote):
                clone.git("fsck", "--full", "--strict")
        assert a.data("audit")["ok"] and a.git("status", "--porcelain") == ""
        for file in a.path.glob(".git/objects/??/*") if command == "push" else ():
            os.utime(file, (0, 0))  # what a push lent its hook in the last minute waits for later
        a.cli(command)
        assert megabytes(remote if command == "push" else a) == 1
        assert b"study.started" not in objects(a) and a.data("audit")["ok"]
        locks = [it for clone in (a, remote) for it in clone.path.rglob("*.lock")]
        assert [it for it in locks if it.parent.name != "trialog"] == []


def test_near_misses_keep_their_files_until_they_are_tried_together(repo):
    _, a, b = clones(repo)
    bulky = "head -c 11000000 /dev/urandom >"
    config = dict(scope=("*.txt", "*.bin"), min_gain=3, iterations=2)
    config |= dict(verify="cat [vn]*.txt | awk '{sum += $1} END {print sum}'")
    steps = f"echo -2 > n1.txt; {bulky} near.bin", f"echo 2 > n2.txt; {bulky} far.bin"
    a.study("speed", *steps, "echo -2 > n3.txt", **config)
    a.cli("push", "--yes")
    assert a.data("gc")["files"] == {"count": 1, "bytes": 11_000_000}
    b.cli("pull")
    b.cli("fork", "speed", "--name", "mine", "--yes")
    for clone, name in (a, "speed"), (b, "mine"):
        clone.cli("resume", name, "--iterations", "3")
        status = clone.data("status", name)
        assert status["best"] == 6
        assert clone.git("cat-file", "-s", f"{status['best_commit']}:near.bin") == "11000000"
