"""A session's edits survive a moved repository, a cleared cache and commands that are cut short."""

import json
import shutil
import subprocess
from hashlib import sha256
from pathlib import Path

import pytest

import trialog
from support import wait_for
from trialog_sessions import experiments, files, sessions
from trialog_sessions.context import SessionContext


def workspace(context, name="desk"):
    known = context.index.sessions
    session = known[name] if name in known else sessions.open_session(context, name)
    return session, Path(sessions.prepare(context, session)["path"])


def git(folder, *arguments):
    identity = "-c", "user.name=A", "-c", "user.email=a@example.org"
    return subprocess.check_output(["git", *identity, *arguments], cwd=folder, text=True).strip()


@pytest.fixture
def enter(monkeypatch):
    """The study as a new command in this folder sees it."""

    def enter(folder):
        monkeypatch.chdir(folder)
        return SessionContext()

    return enter


@pytest.fixture
def edited(start, repo):
    """A workspace with an edit that is saved nowhere else."""
    _, path = workspace(start())
    (path / "value.txt").write_text("3\n")
    return path


def move_across_disks(old, new):
    shutil.copytree(old, new, symlinks=True)
    shutil.rmtree(old)


@pytest.mark.parametrize("move", [Path.rename, move_across_disks])
def test_a_workspace_is_found_and_works_after_a_move(move, start, repo, enter, tmp_path):
    repo.write({"data/rows.csv": "1\n"})
    _, path = workspace(start())
    (path / "value.txt").write_text("3\n")
    (path / "data").symlink_to(repo.path / "data")
    move(repo.path, moved := tmp_path / "moved")

    with pytest.raises(trialog.UsageError, match="run `trialog status` there"):
        trialog.Project(path)
    trialog.Project(moved).log.status()
    assert git(path, "diff", "--name-only") == "value.txt"
    assert (path / "data/rows.csv").read_text() == "1\n"
    (path / "data").unlink()
    context = enter(path)
    made = experiments.create(context, "Three")
    assert (context.project.root, made["path"]) == (moved, str(path))
    assert context.project.read(made["commit"], "value.txt") == b"3\n"


def test_a_copy_has_a_cache_of_its_own(edited, repo, enter, tmp_path):
    shutil.copytree(repo.path, tmp_path / "copy")
    session, other = workspace(context := enter(tmp_path / "copy"))
    assert other != edited and (other / "value.txt").read_text() == "10\n"
    sessions.close(context, session)
    assert workspace(enter(repo.path))[1] == edited
    assert (edited / "value.txt").read_text() == "3\n"
    assert trialog.Project(edited).root == repo.path


def test_the_original_keeps_its_edits_if_it_moves_and_a_copy_is_opened_first(
    edited, repo, enter, tmp_path
):
    shutil.copytree(repo.path, tmp_path / "copy")
    repo.path.rename(moved := tmp_path / "moved")
    _, other = workspace(enter(tmp_path / "copy"))
    _, own = workspace(enter(moved))
    assert own != other and (own / "value.txt").read_text() == "3\n"
    assert (trialog.Project(own).root, trialog.Project(other).root) == (moved, tmp_path / "copy")


def test_a_new_repository_at_the_old_path_takes_nothing(edited, repo, make_repo, enter, tmp_path):
    repo.path.rename(moved := tmp_path / "moved")
    newcomer = trialog.Project(make_repo({"a.txt": "a\n"}).path)
    assert newcomer.root == repo.path and not edited.is_relative_to(newcomer.cache_dir)
    with pytest.raises(trialog.UsageError, match="no longer at"):
        trialog.Project(edited)
    assert workspace(enter(moved))[1] == edited


@pytest.mark.parametrize("name", ["repo", "moved"])
def test_a_cache_named_by_the_path_alone_is_found(name, edited, repo, enter, tmp_path):
    project = trialog.Project(repo.path)
    assert project.cache_dir.name == sha256(bytes(project.git_dir)).hexdigest()[:16]
    (project.git_dir / "trialog-cache").unlink()
    project.cache_dir.with_suffix(".owner").unlink()
    shutil.copytree(repo.path, tmp_path / "copy")
    assert trialog.Project(tmp_path / "copy").cache_dir != project.cache_dir
    repo.path.rename(tmp_path / name)
    assert workspace(enter(tmp_path / name))[1] == edited
    assert git(edited, "diff", "--name-only") == "value.txt"


@pytest.mark.slow
def test_a_run_that_outlived_its_driver_is_collected_after_a_move(repo, gate, tmp_path):
    tally = tmp_path / "tally"
    verify = f"echo run >> {tally}; until [ -e {gate} ]; do sleep 0.05; done; cat value.txt"
    study = trialog.Study.start(trialog.Config(verify=verify), repo.path, manual=True)
    trialog.Hand(study).queue(0)
    drive = f"import trialog; trialog.Study({study.state.id!r}).drive(propose=False)"
    with subprocess.Popen(["python", "-c", drive]) as driver:
        wait_for(tally.exists)
        driver.kill()
    repo.path.rename(moved := tmp_path / "moved")
    gate.touch()
    state = trialog.Study(study.state.id, moved).drive(propose=False)
    assert (state.experiments[0].status, tally.read_text()) == ("done", "run\n")


def test_the_edits_of_a_failed_turn_outlive_the_cache(start, repo):
    session, path = workspace(context := start())
    fields = sessions.choose_agent(context, session, "", "", "echo 3 > value.txt; exit 1", "Go.")
    assert sessions.converse(context, session, "Go.", fields, print)["outcome"] == "failed"
    shutil.rmtree(context.project.cache_dir)
    repo.git("gc", "--quiet", "--prune=now")
    assert (workspace(context)[1] / "value.txt").read_text() == "3\n"

    assert experiments.switch(context, 0)["saved"] == 1
    shutil.rmtree(context.project.cache_dir)
    assert (workspace(context)[1] / "value.txt").read_text() == "10\n" and path.exists()


@pytest.mark.parametrize("leave", ["switch", "close"])
def test_commits_on_another_branch_are_set_aside(leave, edited, enter, repo):
    base, context = git(edited, "rev-parse", "HEAD"), enter(repo.path)
    git(edited, "checkout", "--quiet", "-b", "idea")
    git(edited, "commit", "--quiet", "--all", "--message=Three")
    git(edited, "checkout", "--quiet", base)
    if leave == "switch":
        aside = experiments.switch(context, 0)["set_aside"]
    else:
        aside = sessions.close(context, context.session("desk"))["ignored_files"]
    assert git(aside, "show", "idea:value.txt") == "3"


def test_an_ignored_file_that_another_experiment_tracks_is_set_aside(start):
    _, path = workspace(context := start())
    (path / "notes.txt").write_text("tracked\n")
    tracked = experiments.create(context, "With notes")["number"]
    experiments.switch(context, 0)
    (path / ".gitignore").write_text("*.log\nnotes.txt\n")
    for name in ("notes.txt", "run.log"):
        (path / name).write_text("mine\n")
    aside = Path(experiments.switch(context, tracked)["set_aside"])
    assert [(it.name, it.read_text()) for it in aside.iterdir()] == [("notes.txt", "mine\n")]
    assert [(path / it).read_text() for it in ("notes.txt", "run.log")] == ["tracked\n", "mine\n"]


def test_a_switch_that_is_cut_short_overwrites_no_draft(edited, enter, repo, monkeypatch):
    context = enter(repo.path)
    first = experiments.create(context, "Three")["number"]
    experiments.create(context, "Four", 0)
    (edited / "value.txt").write_text("4\n")

    def interrupt(*arguments):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(files, "check_out", interrupt)
        experiments.switch(context, first)
    sessions.close(context, context.session("desk"))
    drafts = [context.state.experiments[number].commit for number in (1, 2)]
    assert [context.project.read(it, "value.txt") for it in drafts] == [b"3\n", b"4\n"]


def test_files_of_a_workspace_that_lost_its_bookkeeping_are_set_aside(edited, repo):
    (edited.parent / "exclude").unlink()
    closed = json.loads(repo.trialog("session", "close", "--json").stdout)
    assert Path(closed["ignored_files"], "value.txt").read_text() == "3\n"


def test_a_secret_or_bulk_is_neither_committed_nor_lost(start, repo, monkeypatch):
    monkeypatch.setenv("SERVICE_API_KEY", secret := "made-up-0123456789abcdef")
    session, path = workspace(context := start(verify="cat value.txt", max_proposal_mb=0.01))
    experiments.create(context, "Three")
    written = {"other.txt": secret, "weights.bin": "x" * 20_000}
    (path / "value.txt").write_text("3\n")
    for (name, text), cause in zip(written.items(), ("a secret", "max_proposal_mb"), strict=True):
        (path / name).write_text(text)
        with pytest.raises(trialog.TrialogError, match=cause):
            experiments.run(context)
    closed = sessions.close(context, session)
    draft = context.state.experiments[closed["saved"]]
    assert [change.path for change in draft.changes] == ["value.txt"]
    assert {it.name: it.read_text() for it in Path(closed["ignored_files"]).iterdir()} == written
    for name in written:
        blob = git(repo.path, "hash-object", Path(closed["ignored_files"], name))
        assert not context.project.git.resolve(f"{blob}^{{blob}}")
