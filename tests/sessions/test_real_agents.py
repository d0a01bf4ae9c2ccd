"""A session with each real agent program. Only the model's replies are scripted."""

import pytest

from support.agent_programs import Claude, Codex
from support.model_server import ModelServer, Say


@pytest.mark.slow
@pytest.mark.parametrize("program", [Claude, Codex], ids=lambda it: it.name)
def test_an_agent_runs_an_experiment_is_forked_and_helps_another(program, repo, start, monkeypatch):
    with ModelServer(Say("unscripted")) as server:
        agent = program(server, monkeypatch, repo)
        server.script(
            agent.shell("echo 9 > value.txt && trialog exp create Nine && trialog exp run"),
            Say("Queued the quince."),
        )
        study = "--verify", "cat value.txt", "--harness", agent.name
        assert repo.json("session", *study, "-p", "Go.")["experiments"] == [1]
        assert "trialog exp wait" in server.requests[0].text, "the playbook is missing"
        assert repo.json("exp", "wait", "1")["experiment"]["value"] == 9

        server.script(Say("I remember."))
        assert repo.json("session", "fork", "-p", "Well?")["reply"] == "I remember."
        assert "Queued the quince." in server.requests[-1].text
        assert "Earlier in this session" not in server.requests[-1].text, "it is a true fork"

        server.script(Say("The helper's answer."))
        choice = f"--harness {agent.name}"
        parent = f"trialog session wait $(trialog session delegate 'Look into it.' {choice})"
        ended = repo.json("session", "--agent-cmd", parent, "-p", "Go.")
        assert ended["reply"] == "The helper's answer."
        assert "Look into it." in server.requests[-1].text
