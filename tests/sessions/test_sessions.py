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
from trialog_sessions.context import SessionContext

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


def workspace(context, name, **fields):
    session = sessions.open_session(context, name, **fields)
    return session, Path(sessions.prepare(context, session)["path"])


def turn(context, session, prompt, agent_cmd=""):
    fields = sessions.choose_agent(context, session, "", "", agent_cmd, prompt)
    return sessions.converse(context, session, prompt, fields, lambda entry: None)


def answer(context, name):
    return results.wait(lambda: results.poll_session(context, name), 200)


def test_closing_pins_uncommitted_edits_and_continuing_brings_them_back(start, repo):
    repo.commit({".gitignore": "*.log\n"})
    context = start()
    session, path = workspace(context, "work")
    (path / "value.txt").write_text("3\n")
    (path / "other.txt").unlink()
    (path / "new.txt").write_text("new\n")
    (path / "notes.log").write_text("ignored\n")
    (path / "trialog-reports/r.md").write_text("report\n")
    type(repo)(path / "clone", {"inner.txt": "inner\n"})

    closed = sessions.close(context, session)
    assert (closed["state"], closed["saved"], path.exists()) == ("closed", 1, False)
    repo.git("gc", "--quiet", "--prune=now")
    commit = context.state.experiments[1].commit
    assert repo.git("show", f"{commit}:value.txt", f"{commit}:new.txt") == "3\nnew"
    assert Path(closed["ignored_files"], "notes.log").read_text() == "ignored\n"
    assert Path(closed["ignored_files"], "clone/inner.txt").read_text() == "inner\n"
    assert not context.state.runs and context.state.experiments[1].draft
    assert sessions.close(context, session)["saved"] is None

    shutil.rmtree(context.project.cache_dir)
    assert sessions.prepare(context, session)["state"] == "idle"
    assert (path / "value.txt").read_text() == "3\n" and not (path / "other.txt").exists()
    assert (path / "trialog-reports/r.md").read_text() == "report\n"


def test_a_fork_has_the_edits_and_the_past_and_then_goes_its_own_way(start):
    context = start()
    source, path = workspace(context, "source")
    turn(context, source, "Remember the word quince.", "cat > heard.txt; echo Noted.")
    (path / "value.txt").write_text("3\n")

    fork = sessions.fork(context, source, "fork")
    other = Path(turn(context, fork, "Which word?")["path"])
    heard = (other / "heard.txt").read_text()
    assert "quince" in heard and "Agent: Noted." in heard and heard.endswith("Which word?")
    assert other != path and (other / "value.txt").read_text() == "3\n"
    (other / "value.txt").write_text("4\n")
    assert (path / "value.txt").read_text() == "3\n"
    assert (path / "heard.txt").read_text() == "Remember the word quince."

    second = sessions.fork(context, fork, None)
    assert Path(sessions.prepare(context, second)["path"], "value.txt").read_text() == "4\n"
    assert len({source.at, fork.at, second.at}) == 3, "no two sessions edit one draft"
    with pytest.raises(trialog.TrialogError, match="is editing draft"):
        experiments.switch(context, fork.at)
    for name in ("Fork", "../up", "a b"):
        with pytest.raises(trialog.UsageError):
            sessions.fork(context, source, name)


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

    context = SessionContext()
    gate.touch()
    wait_for(lambda: not context.state.open_experiments)
    assert results.logs(context, 1)["text"] == "gpu=3. 9\n"
    assert context.state.config.max_cost is None


@pytest.mark.slow
def test_concurrent_calls_cannot_start_more_helpers_than_allowed(start):
    context = start(agent_cmd='echo "$TRIALOG_WORKSPACE" > value.txt; pwd')
    sessions.open_session(context, "desk", helpers=2)

    def delegate(number):
        try:
            return sessions.delegate(SessionContext(), f"Task {number}")["session"]
        except trialog.TrialogError as error:
            assert "--helpers 2" in str(error)

    with ThreadPoolExecutor(6) as pool:
        names = sorted(filter(None, pool.map(delegate, range(6))))
    assert names == ["desk.1", "desk.2"]
    answers = [answer(context, name) for name in names]
    assert [(it["state"], it["outcome"]) for it in answers] == [("closed", "ok")] * 2
    assert answers[0]["reply"] != answers[1]["reply"], "each has its own worktree"
    for it in answers:
        draft = context.state.experiments[it["experiment"]]
        assert context.project.read(draft.commit, "value.txt").decode() == it["session"] + "\n"
    assert delegate(7) is None, "finished helpers count"


@pytest.mark.slow
def test_helpers_delegate_no_deeper_than_allowed(start):
    context = start()
    session, _ = workspace(context, "top", depth=2)
    agent = """if name=$(trialog session delegate Deeper 2> refusal.txt)
        then trialog session wait "$name"; else cat refusal.txt; fi"""
    ended = turn(context, session, "Go.", agent)
    assert "top.1.1 may not delegate: the limit is --depth 2" in ended["reply"]
    assert list(context.index.sessions) == ["top", "top.1", "top.1.1"]


@pytest.mark.slow
def test_sessions_and_helpers_share_one_budget(start, repo):
    repo.commit({"trialog.toml": "max_cost = 1\n[settings.command]\nreports_usage = true\n"})
    context = start(agent_cmd=BILL)
    session, _ = workspace(context, "first")
    turn(context, session, "One.")
    assert answer(context, sessions.delegate(context, "Two.")["session"])["outcome"] == "ok"
    turn(context, sessions.fork(context, session, None), "Three.")
    for refused in (
        lambda: turn(context, session, "Four."),
        lambda: sessions.delegate(context, "Four."),
    ):
        with pytest.raises(trialog.TrialogError, match=r"\$1 is spent"):
            refused()
    assert context.state.cost == pytest.approx(1.2) and len(context.state.sessions) == 3
    studies.configure(context, {"max_cost": "$2"})
    assert turn(context, session, "Four.")["outcome"] == "ok"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"max_time": 0.2}, "time limit"),
        ({"max_cost": 1, "settings": {"command": {"reports_usage": True}}}, "reported no cost"),
    ],
)
def test_a_turn_counts_against_time_and_an_uncountable_budget_fails_closed(
    start, settings, message
):
    context = start(agent_cmd="sleep 0.3", **settings)
    session, _ = workspace(context, "work")
    turn(context, session, "One.")
    with pytest.raises(trialog.TrialogError, match=message):
        turn(context, session, "Two.")


@pytest.mark.slow
def test_a_turn_that_is_stopped_or_killed_keeps_its_edits(start, repo):
    context = start(agent_cmd="cat > value.txt; sleep 600")
    session, path = workspace(context, "work")
    for prompt, end in (
        ("stop", lambda it: sessions.stop(context, session)),
        ("kill", lambda it: it.kill()),
    ):
        host = repo.spawn("session", "continue", "-p", prompt)
        wait_for(lambda prompt=prompt: (path / "value.txt").read_text().endswith(prompt))
        with pytest.raises(trialog.TrialogError, match="is in a turn"):
            sessions.close(context, session)
        end(host)
        host.communicate()
        assert host.returncode and sessions.view(context, session)["outcome"] == "interrupted"
    assert turn(context, session, "Again.", "tail -n 1 value.txt")["reply"] == "kill"
    assert [it.outcome for it in context.state.sessions.values()] == ["interrupted"] * 2 + ["ok"]


def test_nothing_is_started_without_a_terminal_or_a_prompt(repo):
    assert "--prompt" in repo.trialog("session", expect=2).stderr
    assert trialog.Project(repo.path).log.studies() == []


@pytest.mark.slow
def test_a_terminal_gets_the_agents_own_interface_and_ctrl_c_is_left_to_it(repo):
    repo.commit({"agent.py": INTERFACE, "trialog.toml": 'plugins = ["agent.py"]\n'})
    repo.trialog("trust", "agent.py")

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
    context = start(link=["data"])
    session, path = workspace(context, "work")
    (path / "notes.md").write_text("mine\n")
    subprocess.run(["git", "init", "-q", path / "new"], check=True)
    (path / "new/idea.txt").write_text("idea\n")
    closed = sessions.close(context, session)
    assert sorted(os.listdir(closed["ignored_files"])) == ["new", "notes.md"]
    draft = context.state.experiments[closed["saved"]]
    assert context.project.read(draft.commit, "new/idea.txt") == b"idea\n"


def test_an_edit_in_a_submodule_is_not_dropped(start, repo, make_repo):
    library = make_repo({"a.txt": "a\n"}, "library")
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", str(library.path), "lib")
    repo.commit({})
    context = start()
    session, path = workspace(context, "work")
    (path / "lib/a.txt").write_text("edited\n")
    with pytest.raises(trialog.TrialogError, match=r"a\.txt was changed"):
        sessions.close(context, session)
    context.caller = session.name
    with pytest.raises(trialog.TrialogError, match=r"a\.txt, inside a submodule"):
        experiments.run(context)
    (path / "lib/a.txt").write_text("a\n")
    assert sessions.close(context, session)["saved"] is None


def test_a_harness_is_judged_with_the_sessions_model(start):
    need_module("litellm")
    context = start(max_cost=1, settings={"litellm": {"api_base": "http://models.invalid"}})
    with pytest.raises(trialog.UsageError, match="cannot hold"):
        sessions.choose_agent(context, None, "litellm", "unpriced", "", "Go.")
    assert sessions.choose_agent(context, None, "litellm", "llama.cpp/free", "", "Go.")["model"]


@pytest.mark.slow
def test_helpers_that_start_together_keep_to_the_budget(start, gate):
    agent = f"until [ -e {gate} ]; do sleep 0.05; done; {BILL}"
    context = start(agent_cmd=agent, max_cost=1, settings={"command": {"reports_usage": True}})
    names = [sessions.delegate(context, "Task.")["session"] for _ in range(5)]
    wait_for(lambda: context.state.sessions and all(context.session(it).exchanges for it in names))
    assert sessions.stop(context, context.session(names[-1]))["outcome"] == "interrupted"
    gate.touch()
    outcomes = sorted(answer(context, name)["outcome"] for name in names)
    assert outcomes == ["failed", "interrupted", "ok", "ok", "ok"]
    assert len(context.state.sessions) == 3
