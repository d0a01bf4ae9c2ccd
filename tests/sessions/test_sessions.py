"""Sessions and helpers, with shell commands as the agents."""

import json
import os
import pty
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import trialog
from support import need_module, wait_for
from trialog_sessions import experiments, results, sessions, studies
from trialog_sessions.desk import Desk

BILL = """echo '{"cost_usd": 0.4}' > "$TRIALOG_USAGE\""""
INTERFACE = """
import os, signal, time, trialog

class Interface:
    abilities = trialog.Abilities(interactive=True)

    def detect(self):
        return trialog.Readiness(True)

    def take_turn(self, turn):
        for _ in range(2):  # Ctrl-C, twice
            os.kill(os.getpid(), signal.SIGINT)
            time.sleep(0.1)
        seen = turn.interactive, turn.brief, turn.conversation, "trialog exp" in turn.playbook
        return trialog.TurnResult(repr(seen), conversation="talk")

@trialog.hookimpl
def trialog_harnesses():
    return {"interface": lambda context: Interface()}
"""


def workspace(desk, name, **fields):
    seat = sessions.open_session(desk, name, **fields)
    return seat, Path(sessions.prepare(desk, seat)["path"])


def turn(desk, seat, prompt, agent_cmd=""):
    fields = sessions.choose_agent(desk, seat, "", "", agent_cmd, prompt)
    return sessions.converse(desk, seat, prompt, fields, lambda entry: None)


def answer(desk, name):
    return results.wait(lambda: results.poll_session(desk, name), 200)


def test_closing_pins_uncommitted_edits_and_continuing_brings_them_back(start, repo):
    repo.commit({".gitignore": "*.log\n"})
    desk = start()
    seat, path = workspace(desk, "work")
    (path / "value.txt").write_text("3\n")
    (path / "other.txt").unlink()
    (path / "new.txt").write_text("new\n")
    (path / "notes.log").write_text("ignored\n")
    (path / "trialog-reports/r.md").write_text("report\n")
    type(repo)(path / "clone", {"inner.txt": "inner\n"})

    closed = sessions.close(desk, seat)
    assert (closed["state"], closed["saved"], path.exists()) == ("closed", 1, False)
    repo.git("gc", "--quiet", "--prune=now")
    commit = desk.state.experiments[1].commit
    assert repo.git("show", f"{commit}:value.txt", f"{commit}:new.txt") == "3\nnew"
    assert Path(closed["ignored_files"], "notes.log").read_text() == "ignored\n"
    assert Path(closed["ignored_files"], "clone/inner.txt").read_text() == "inner\n"
    assert not desk.state.runs and desk.state.experiments[1].draft
    assert sessions.close(desk, seat)["saved"] is None

    shutil.rmtree(desk.project.cache_dir)
    assert sessions.prepare(desk, seat)["state"] == "idle"
    assert (path / "value.txt").read_text() == "3\n" and not (path / "other.txt").exists()
    assert (path / "trialog-reports/r.md").read_text() == "report\n"


def test_a_fork_has_the_edits_and_the_past_and_then_goes_its_own_way(start):
    desk = start()
    source, path = workspace(desk, "source")
    turn(desk, source, "Remember the word quince.", "cat > heard.txt; echo Noted.")
    (path / "value.txt").write_text("3\n")

    fork = sessions.fork(desk, source, "fork")
    other = Path(turn(desk, fork, "Which word?")["path"])
    heard = (other / "heard.txt").read_text()
    assert "quince" in heard and "Agent: Noted." in heard and heard.endswith("Which word?")
    assert other != path and (other / "value.txt").read_text() == "3\n"
    (other / "value.txt").write_text("4\n")
    assert (path / "value.txt").read_text() == "3\n"
    assert (path / "heard.txt").read_text() == "Remember the word quince."

    second = sessions.fork(desk, fork, None)
    assert Path(sessions.prepare(desk, second)["path"], "value.txt").read_text() == "4\n"
    assert len({source.at, fork.at, second.at}) == 3, "no two sessions edit one draft"
    with pytest.raises(trialog.TrialogError, match="is editing draft"):
        experiments.switch(desk, fork.at)
    for name in ("Fork", "../up", "a b"):
        with pytest.raises(trialog.UsageError):
            sessions.fork(desk, source, name)


@pytest.mark.slow
def test_a_run_that_an_agent_starts_outlives_its_turn_and_has_the_users_gpus(repo, start, gate):
    verify = (
        f"until [ -e {gate} ]; do sleep 0.05; done; echo gpu=$CUDA_VISIBLE_DEVICES. $(cat *e.txt)"
    )
    agent = """set -e
        grep -q 'trialog exp run' "$TRIALOG_PLAYBOOK"; test -z "$CUDA_VISIBLE_DEVICES"
        echo 9 > value.txt; trialog exp create Nine; trialog exp run
        if trialog session --no-agent; then exit 1; fi
        if trialog resume --max-cost 100; then exit 1; fi
        echo Queued."""
    env = os.environ | {"CUDA_VISIBLE_DEVICES": "3"}
    arguments = "session", "--verify", verify, "--agent-cmd", agent, "-p", "Go.", "--json"
    ended = json.loads(repo.trialog(*arguments, env=env).stdout)
    assert ended["reply"].endswith("Queued.") and ended["experiments"] == [1]

    desk = Desk()
    gate.touch()
    wait_for(lambda: not desk.state.open_experiments)
    assert results.logs(desk, 1)["text"] == "gpu=3. 9\n"
    assert desk.state.config.max_cost is None


@pytest.mark.slow
def test_concurrent_calls_cannot_start_more_helpers_than_allowed(start):
    desk = start(agent_cmd='echo "$TRIALOG_WORKSPACE" > value.txt; pwd')
    sessions.open_session(desk, "desk", helpers=2)

    def delegate(number):
        try:
            return sessions.delegate(Desk(), f"Task {number}")["session"]
        except trialog.TrialogError as error:
            assert "--helpers 2" in str(error)

    with ThreadPoolExecutor(6) as pool:
        names = sorted(filter(None, pool.map(delegate, range(6))))
    assert names == ["desk.1", "desk.2"]
    answers = [answer(desk, name) for name in names]
    assert [(it["state"], it["outcome"]) for it in answers] == [("closed", "ok")] * 2
    assert answers[0]["reply"] != answers[1]["reply"], "each has its own worktree"
    for it in answers:
        draft = desk.state.experiments[it["experiment"]]
        assert desk.project.read(draft.commit, "value.txt").decode() == it["session"] + "\n"
    assert delegate(7) is None, "finished helpers count"


@pytest.mark.slow
def test_helpers_delegate_no_deeper_than_allowed(start):
    desk = start()
    seat, _ = workspace(desk, "top", depth=2)
    agent = """if name=$(trialog session delegate Deeper 2> refusal.txt)
        then trialog session wait "$name"; else cat refusal.txt; fi"""
    ended = turn(desk, seat, "Go.", agent)
    assert "top.1.1 may not delegate: the limit is --depth 2" in ended["reply"]
    assert list(desk.roster.seats) == ["top", "top.1", "top.1.1"]


@pytest.mark.slow
def test_sessions_and_helpers_share_one_budget(start, repo):
    repo.commit({"trialog.toml": "max_cost = 1\n[settings.command]\nreports_usage = true\n"})
    desk = start(agent_cmd=BILL)
    seat, _ = workspace(desk, "first")
    turn(desk, seat, "One.")
    assert answer(desk, sessions.delegate(desk, "Two.")["session"])["outcome"] == "ok"
    turn(desk, sessions.fork(desk, seat, None), "Three.")
    for refused in (lambda: turn(desk, seat, "Four."), lambda: sessions.delegate(desk, "Four.")):
        with pytest.raises(trialog.TrialogError, match=r"\$1 is spent"):
            refused()
    assert desk.state.cost == pytest.approx(1.2) and len(desk.state.sessions) == 3
    studies.configure(desk, {"max_cost": "$2"})
    assert turn(desk, seat, "Four.")["outcome"] == "ok"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"max_time": 0.2}, "time limit"),
        ({"max_cost": 1, "settings": {"command": {"reports_usage": True}}}, "reported no usage"),
    ],
)
def test_a_turn_counts_against_time_and_an_uncountable_budget_fails_closed(
    start, settings, message
):
    desk = start(agent_cmd="sleep 0.3", **settings)
    seat, _ = workspace(desk, "work")
    turn(desk, seat, "One.")
    with pytest.raises(trialog.TrialogError, match=message):
        turn(desk, seat, "Two.")


@pytest.mark.slow
def test_a_turn_that_is_stopped_or_killed_keeps_its_edits(start, repo):
    desk = start(agent_cmd="cat > value.txt; sleep 600")
    seat, path = workspace(desk, "work")
    for prompt, end in (
        ("stop", lambda it: sessions.stop(desk, seat)),
        ("kill", lambda it: it.kill()),
    ):
        host = repo.spawn("session", "continue", "-p", prompt)
        wait_for(lambda prompt=prompt: (path / "value.txt").read_text().endswith(prompt))
        with pytest.raises(trialog.TrialogError, match="is in a turn"):
            sessions.close(desk, seat)
        end(host)
        host.communicate()
        assert host.returncode and sessions.view(desk, seat)["outcome"] == "interrupted"
    assert turn(desk, seat, "Again.", "tail -n 1 value.txt")["reply"] == "kill"
    assert [it.outcome for it in desk.state.sessions.values()] == ["interrupted"] * 2 + ["ok"]


def test_nothing_is_started_without_a_terminal_or_a_prompt(repo):
    assert "--prompt" in repo.trialog("session", expect=2).stderr
    assert trialog.Project(repo.path).log.studies() == []


@pytest.mark.slow
def test_a_terminal_gets_the_agents_own_interface_and_ctrl_c_is_left_to_it(repo):
    repo.commit({"agent.py": INTERFACE, "trialog.toml": 'plugins = ["agent.py"]\n'})

    def session(*arguments):
        command = [sys.executable, "-m", "trialog", "session", *arguments]
        ours, terminal = pty.openpty()
        with open(ours), open(terminal) as stdin:
            return subprocess.check_output(command, cwd=repo.path, stdin=stdin, text=True)

    assert session("--harness", "interface") == "(True, '', None, True)\n"
    assert session("continue") == "(True, '', 'talk', True)\n"


def test_closing_keeps_files_that_only_the_users_own_git_settings_ignore(start, repo, tmp_path):
    (tmp_path / "ignore").write_text("notes.md\n")
    repo.git("config", "core.excludesFile", str(tmp_path / "ignore"))
    repo.write({"data/rows.csv": "1\n"})
    desk = start(link=["data"])
    seat, path = workspace(desk, "work")
    (path / "notes.md").write_text("mine\n")
    subprocess.run(["git", "init", "-q", path / "new"], check=True)
    with pytest.raises(trialog.TrialogError, match=r"Remove the \.git"):
        sessions.close(desk, seat)
    shutil.rmtree(path / "new")
    assert os.listdir(sessions.close(desk, seat)["ignored_files"]) == ["notes.md"]


def test_an_edit_in_a_submodule_is_not_dropped(start, repo, make_repo):
    library = make_repo({"a.txt": "a\n"}, "library")
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", str(library.path), "lib")
    repo.commit({})
    desk = start()
    seat, path = workspace(desk, "work")
    (path / "lib/a.txt").write_text("edited\n")
    with pytest.raises(trialog.TrialogError, match=r"a\.txt was changed"):
        sessions.close(desk, seat)
    (path / "lib/a.txt").write_text("a\n")
    assert sessions.close(desk, seat)["saved"] is None


def test_a_harness_is_judged_with_the_sessions_model(start):
    need_module("litellm")
    desk = start(max_cost=1, settings={"litellm": {"api_base": "http://models.invalid"}})
    with pytest.raises(trialog.UsageError, match="cannot hold"):
        sessions.choose_agent(desk, None, "litellm", "unpriced", "", "Go.")
    assert sessions.choose_agent(desk, None, "litellm", "llama.cpp/free", "", "Go.")["model"]


@pytest.mark.slow
def test_helpers_that_start_together_keep_to_the_budget(start, gate):
    agent = f"until [ -e {gate} ]; do sleep 0.05; done; {BILL}"
    desk = start(agent_cmd=agent, max_cost=1, settings={"command": {"reports_usage": True}})
    names = [sessions.delegate(desk, "Task.")["session"] for _ in range(5)]
    wait_for(lambda: desk.state.sessions and all(desk.seat(it).exchanges for it in names))
    assert sessions.stop(desk, desk.seat(names[-1]))["outcome"] == "interrupted"
    gate.touch()
    outcomes = sorted(answer(desk, name)["outcome"] for name in names)
    assert outcomes == ["failed", "interrupted", "ok", "ok", "ok"]
    assert len(desk.state.sessions) == 3
