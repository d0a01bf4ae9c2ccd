"""What becomes of an agent's edits: what is measured, what is saved, and what never gets in git."""

import re

import pytest

import trialog
from support import STUDY, wait_for
from support.sharing import Clone, holders, objects

SECRET = "madeup7f3a9c1e5b2d48aa"
TOKEN = "ghp_" + "a1" * 18


@pytest.fixture
def a(repo):
    return Clone(repo.path)


def study(clone, *steps, **config):
    return clone.study("s", *steps, **dict(judge="greedy", finishers=(), repairs=0) | config)


def statuses(state):
    return [it.status for it in state.experiments.values()][1:]


def saved(clone, text):
    """The one commit that the text points to. It must outlive git's own clean-up."""
    [commit] = re.findall(r"git show (\w+)", text)
    clone.git("gc", "--quiet", "--prune=now")
    return commit


@pytest.mark.parametrize(("end", "config"), [("exit 1", {}), ("sleep 600", {"turn_timeout": 3})])
def test_a_turn_that_fails_or_hangs_keeps_its_edits(a, end, config):
    state = study(a, f"echo 7 > value.txt; echo idea > new.txt; {end}", max_failures=1, **config)
    assert (state.stopped.reason, statuses(state)) == ("agent-failed", [])
    commit = saved(a, a.cli("status"))
    assert a.git("show", f"{commit}:value.txt", f"{commit}:new.txt").split() == ["7", "idea"]
    assert a.data("audit")["ok"]


@pytest.mark.slow
@pytest.mark.parametrize("end", ["kill", "terminate"])
def test_a_turn_whose_driver_is_ended_keeps_its_edits(a, tmp_path, end):
    mark = tmp_path / "mark"
    agent = (
        f"[ -e {mark} ] || {{ echo 7 > value.txt; touch {mark}; sleep 600; }}; echo 9 > value.txt"
    )
    driver = a.spawn("run", *STUDY, "--agent-cmd", agent, "--iterations", "1", "--judge", "greedy")
    wait_for(mark.exists)
    getattr(driver, end)()
    said = driver.communicate()[1]
    study(a, "echo 3 > value.txt")  # another study must not take over the checkout
    first = a.log.studies()[0]["study"]
    said += a.trialog("resume", first).stderr
    commit = saved(a, said)
    assert a.git("show", f"{commit}:value.txt") == "7" and commit in a.cli("status", first)
    assert a.data("status", first)["best"] == 9


def test_an_edit_inside_a_submodule_is_rejected_and_saved(a, make_repo):
    library = make_repo({"code.txt": "old\n"}, "library")
    a.git("-c", "protocol.file.allow=always", "submodule", "add", str(library.path), "lib")
    a.commit({})
    steps = "echo 5 > value.txt; echo new > lib/code.txt", "grep old lib/code.txt > kept.txt"
    state = study(a, *steps, scope=("**",))
    assert statuses(state) == ["rejected", "discard"] and not state.experiments[1].runs
    assert "lib/code.txt, inside a submodule" in state.experiments[1].reason
    commit = saved(a, a.cli("show", "1"))
    assert a.git("show", f"{commit}:lib/code.txt", f"{commit}:value.txt").split() == ["new", "5"]
    assert a.git("status", "--porcelain") == ""


def test_edits_outside_the_scope_are_left_out_and_the_agent_is_told(a):
    stray = "echo notes > AGENTS.md; echo edited > other.txt"
    verify = "test ! -e AGENTS.md && grep -q other other.txt && cat value.txt"
    state = study(a, f"echo 5 > value.txt; {stray}", stray, verify=verify)
    assert statuses(state) == ["keep", "no-change"]
    first = a.data("log")[1]
    assert (first["files"], first["left_out"]) == (["value.txt"], ["AGENTS.md", "other.txt"])
    assert a.git("show", f"{saved(a, a.cli('show', '1'))}:AGENTS.md") == "notes"
    assert "without its edits to: AGENTS.md, other.txt" in a.cli("show", "2", "--brief")
    assert "outside the scope (AGENTS.md, other.txt)" in state.experiments[2].reason


def test_the_same_rejection_again_and_again_stops_the_study_with_its_cause(a):
    agent = "echo $TRIALOG_EXPERIMENT | tee value.txt other.txt"
    state = study(a, agent_cmd=agent, iterations=25, protect=("other.txt",))
    assert statuses(state) == ["rejected"] * state.config.max_empty and state.iterations < 10
    assert (state.stopped.reason, state.stopped.finished) == ("same-rejection", False)
    assert "other.txt, which is protected" in state.stopped.text
    a.cli("resume", "--iterations", str(state.iterations + 1), "--agent-cmd", "echo 1 > value.txt")
    assert a.data("status")["best"] == 1


def test_rejections_for_different_reasons_do_not_stop_it(a):
    steps = [f"echo {n} | tee value.txt {name}.lock" for n, name in enumerate("abab")]
    state = study(a, *steps, protect=("*.lock",), max_empty=2)
    assert (state.stopped.reason, statuses(state)) == ("iterations", ["rejected"] * 4)


@pytest.mark.parametrize("end", ["true", "exit 1"])
def test_a_proposal_past_the_size_limit_stays_out_of_git(a, end):
    step = f"echo 5 > value.txt; truncate -s 50000001 model.bin; {end}"
    state = study(a, step, scope=("**",), max_failures=1)
    if end == "true":
        assert statuses(state) == ["rejected"]
        assert re.search("limit is 50 MB.*model.bin", state.experiments[1].reason)
    commit = saved(a, a.cli("show", "1") if end == "true" else a.cli("status"))
    assert a.git("show", f"{commit}:value.txt") == "5" and len(objects(a)) < 10_000


@pytest.mark.parametrize("source", ["variable", "dotenv", "shape"])
def test_a_secret_is_rejected_and_gets_into_no_git_object(a, tmp_path, monkeypatch, source):
    secret = TOKEN if source == "shape" else SECRET
    a.commit({".gitignore": ".env\n"})
    if source == "variable":
        monkeypatch.setenv("MY_API_KEY", secret)
    elif source == "dotenv":
        a.write({".env": f"MY_API_KEY={secret}\n"})
    (tmp_path / "line").write_text(f'key = "{secret}"\n')
    write = f"cat {tmp_path}/line | tee"
    state = study(
        a,
        f"echo 5 > value.txt; {write} -a other.txt",
        f"echo 6 > value.txt; {write} outside.md",
        f"{write} -a other.txt; git -c user.name=a -c user.email=a@b commit -qam x; exit 1",
        scope=("*.txt",),
        max_failures=1,
    )
    assert statuses(state) == ["rejected", "keep"] and not state.experiments[1].runs
    assert "writes a secret into other.txt" in state.experiments[1].reason
    stored = objects(a)
    assert secret.encode() not in stored and b'key = "[secret]"' in stored
    assert holders(a.path / ".git", secret) == []


@pytest.mark.parametrize("rule", ["* text=auto", "*.txt text", "*.txt text eol=crlf"])
def test_files_committed_with_crlf_are_no_edits(a, rule):
    a.commit({"other.txt": "one\r\ntwo\r\n"})
    a.write({".gitattributes": f"{rule}\n"})
    a.git("add", ".gitattributes")
    a.git("commit", "--quiet", "--message", "Attributes, with no renormalising")
    steps = "echo 5 > value.txt", "touch other.txt; echo 4 > value.txt", "echo x >> other.txt"
    state = study(a, *steps, protect=("other.txt",))
    assert statuses(state) == ["keep", "keep", "rejected"]
    assert [(it["files"], it["left_out"]) for it in a.data("log")[1:3]] == [(["value.txt"], [])] * 2


def test_a_script_runs_and_a_keep_applies_with_autocrlf(a):
    a.commit({"measure.sh": "set -e\ncat value.txt\n"})
    a.git("config", "core.autocrlf", "true")
    for name in ("measure.sh", "value.txt", "other.txt"):
        (a.path / name).unlink()
    a.git("checkout", "--quiet", ".")
    state = study(a, r"printf '5\r\n' > value.txt", verify="bash measure.sh")
    assert statuses(state) == ["keep"]
    assert a.git("cat-file", "-s", f"{state.experiments[1].commit}:value.txt") == "2"
    a.cli("apply")
    assert (a.path / "value.txt").read_bytes() == b"5\r\n" and not a.git("status", "--porcelain")


@pytest.mark.parametrize(
    "more", ["true", "git add .; git -c user.name=a -c user.email=a@b commit -qm x"]
)
def test_the_files_of_an_agents_own_repository_are_plain_files(a, more):
    step = f"git init -q sub; cd sub; echo 5 > less.txt; {more}"
    verify = "cat sub/less.txt || cat value.txt"
    state = study(a, step, "echo 4 > sub/less.txt", scope=("sub", "value.txt"), verify=verify)
    assert statuses(state) == ["keep", "keep"]
    assert [it["files"] for it in a.data("log")[1:]] == [["sub/less.txt"]] * 2


def test_every_note_reaches_the_agent_until_it_is_withdrawn(a, tmp_path):
    agent = f"cat > {tmp_path}/$TRIALOG_EXPERIMENT; echo 5 > value.txt"
    opened = trialog.Study(study(a, agent_cmd=agent, iterations=1).id, a.path)
    notes = [f"Note {n}: " + "word " * 200 + "end." for n in range(12)]
    for note in notes:
        opened.steer(note)
    a.cli("resume", "--iterations", "2")
    assert all(note in (tmp_path / "2").read_text() for note in notes)
    assert [it["text"] for it in a.data("steer", "--list")] == notes
    a.cli("steer", "--withdraw", "4")
    a.cli("resume", "--iterations", "3")
    assert [note for note in notes if note not in (tmp_path / "3").read_text()] == [notes[3]]
