"""`push` and `pull` in a repository that has git hooks."""

import pytest

from support import need
from support.sharing import clones, objects


def install(clone, name, script):
    hook = clone.path / ".git/hooks" / name
    hook.parent.mkdir(exist_ok=True)
    hook.write_text(f"#!/bin/sh\nset -e\n{script}\n")
    hook.chmod(0o755)


def test_a_hook_works_on_the_real_repository(repo, tmp_path):
    _, a, b = clones(repo)
    ahead = b.commit({"other.txt": "theirs\n"})
    b.git("push", "--quiet", "origin", "HEAD")
    a.study("speed")
    script = f"""read ref commit rest; git grep -c study.started $commit >> {tmp_path}/seen
        git fetch --quiet origin
        echo 1 > format.txt; git add format.txt  # the same blob as one in the record
        git -c user.name=t -c user.email=t@example.com commit --quiet -m Hooked
        trialog push --yes"""
    install(a, "pre-push", script)
    install(a, "reference-transaction", "echo $$ | git hash-object -w --stdin >> .git/written")
    assert "Pushed" in a.cli("push")
    a.git("fsck", "--full", "--strict")
    assert a.git("rev-parse", "origin/main") == ahead and a.git("show", "HEAD:format.txt") == "1"
    for name in (a.path / ".git/written").read_text().split():
        a.git("cat-file", "-e", name)
    assert len((tmp_path / "seen").read_text().splitlines()) == 1
    assert b"study.started" not in objects(a)
    b.cli("pull")
    assert b.data("replay") == a.data("replay")


@pytest.mark.parametrize(
    "script", ["git gc --quiet --prune=now", "read ref commit rest; git tag sent $commit"]
)
def test_a_hook_may_collect_garbage_or_keep_the_record(repo, script):
    _, a, b = clones(repo)
    a.study("speed")
    install(a, "pre-push", script)
    a.cli("push")
    a.git("fsck", "--full")
    assert "speed" in b.cli("pull")


def test_a_hook_that_refuses_is_obeyed(repo):
    remote, a, _ = clones(repo)
    a.study("speed")
    a.git("config", "core.hooksPath", "hooks")
    a.write({"hooks/pre-push": "#!/bin/sh\necho Not today, $1\nexit 1\n"})
    (a.path / "hooks/pre-push").chmod(0o755)
    assert "Not today, origin" in a.cli("push", expect=1)
    assert remote.git("for-each-ref", "refs/trialog-shared") == ""
    assert b"study.started" not in objects(a)


def test_a_remote_that_tracks_every_ref(repo):
    _, a, b = clones(repo)
    a.study("speed")
    for clone, command in ((a, "push"), (b, "pull")):
        clone.git("config", "--add", "remote.origin.fetch", "+refs/*:refs/mirror/*")
        clone.cli(command)
        clone.git("fsck", "--full")
    assert a.git("for-each-ref", "refs/mirror/trialog-shared")


def test_lfs_content_arrives_unless_it_is_a_leftover_or_a_secret(repo):
    need("git-lfs")
    repo.git("lfs", "install", "--local")
    repo.commit({".gitattributes": "*.bin filter=lfs -text\n"})
    remote, a, b = clones(repo)
    a.git("remote", "set-url", "origin", remote.path.as_uri())
    steps = (
        "echo 5 > value.txt; echo weights > model.bin",
        "echo broken > value.txt; head -c 1500000 /dev/zero > junk.bin",
        "echo 7 > value.txt; printf %s%s correct-horse -battery > key.bin",
    )
    state = a.study("speed", *steps, scope=("**",))
    a.cli("redact", "correct-horse-battery")
    a.cli("push")
    stored = [it.read_text() for it in (remote.path / "lfs/objects").rglob("*") if it.is_file()]
    assert stored == ["weights\n"]

    b.git("lfs", "install", "--local")
    b.git("remote", "set-url", "origin", remote.path.as_uri())
    b.cli("pull")
    b.git("checkout", "--quiet", state.experiments[1].commit)
    assert (b.path / "model.bin").read_text() == "weights\n"
    a.cli("gc")
    assert max(it.stat().st_size for it in (a.path / ".git/lfs").rglob("*")) < 10**6
