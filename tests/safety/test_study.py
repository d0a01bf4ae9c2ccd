"""The safety measures that act on a whole study."""

import json
import os
import pty
import socket
import subprocess
import sys
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest

import trialog
from trialog.events import StudyStopped
from trialog.testing import scripted_agent
from trialog_builtin.safety import notify
from trialog_builtin.safety.settings import Settings

STOP = StudyStopped(
    reason="iterations", finished=True, text="All used.\x1b[2J\n  | a line of output"
)


def study(repo, *steps, **fields):
    defaults = {"scope": ("**",), "verify": "cat value.txt", "direction": "lower", "canary": False}
    agent = {"agent_cmd": scripted_agent(*steps), "iterations": len(steps), "judge": "greedy"}
    return trialog.run(trialog.Config(**defaults | agent | fields), repo.path)


@pytest.fixture
def webhook(monkeypatch):
    """Collects what is posted to it, and answers with the status that ends its address."""
    posts = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            posts.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(int(self.path[-3:]))
            self.end_headers()

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setenv("TRIALOG_WEBHOOK", f"http://127.0.0.1:{server.server_port}/private/200")
        yield posts
        server.shutdown()


def test_the_size_limit_rejects_before_any_run(repo):
    repo.commit({"long.txt": "line\n" * 100})
    steps = "seq 21 > big.txt", "touch a b c d", "seq 19 > big.txt; rm long.txt; echo 9 > value.txt"
    state = study(repo, *steps, settings={"size": {"lines": 20, "files": 3}})
    _, long, wide, fine = state.experiments.values()
    assert (long.status, wide.status, fine.status) == ("rejected", "rejected", "keep")
    assert "21 lines" in long.reason and "4 files" in wide.reason and not long.runs + wide.runs


def test_the_webhook_hears_once_of_a_stop(repo, webhook, capfd):
    study(repo, "echo 9 > value.txt", name="night")
    (post,) = webhook
    assert post.pop("text").startswith("Trialog: the study night stopped.")
    assert post == {"study": "night", "reason": "iterations", "finished": True}
    assert "\a" not in "".join(capfd.readouterr()), "this is no terminal"


def test_a_failing_webhook_warns_without_its_address(webhook, monkeypatch, capsys):
    monkeypatch.setattr(notify, "TIMEOUT", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        for url, words in (
            (f"http://127.0.0.1:{silent.getsockname()[1]}/private", "TimeoutError"),
            ("private", "no http or https address"),
        ):
            monkeypatch.setenv("OTHER", url)
            notify.notify("night", STOP, Settings(webhook_env="OTHER"))
            said = capsys.readouterr().err
            assert words in said and "private" not in said
    monkeypatch.setattr(notify, "TIMEOUT", 120)
    monkeypatch.setenv("TRIALOG_WEBHOOK", os.environ["TRIALOG_WEBHOOK"][:-3] + "500")
    notify.notify("night", STOP, Settings())
    assert "status 500" in capsys.readouterr().err and "output" not in webhook[0]["text"]


@pytest.mark.parametrize("bell", [True, False])
def test_a_terminal_gets_a_notice_and_a_bell(monkeypatch, bell):
    screen, terminal = pty.openpty()
    with open(screen, "rb", 0) as reader, open(terminal, "w") as writer, monkeypatch.context() as m:
        m.setattr(sys, "stderr", writer)
        notify.notify("night", STOP, Settings(bell=bell))
        os.write(terminal, b"$")
        shown = b""
        while not shown.endswith(b"$"):
            shown += reader.read(1000)
    assert shown == b"\x1b]9;Trialog: the study night stopped. All used.[2J\a\a" * bell + b"$"


def test_known_secrets_are_masked_in_everything_stored(repo, monkeypatch):
    secrets = {"SERVICE_TOKEN": "made-up-by-name", "NAMED": "made-up-and-listed"}
    secrets["SHAPED"] = "ghp_" + "a1" * 18
    for name, value in secrets.items():
        monkeypatch.setenv(name, value)
    tell = 'echo "told $SERVICE_TOKEN $NAMED $SHAPED"'
    state = study(
        repo,
        f"echo 9 > value.txt; {tell} >&2; {tell}",
        "echo 8 > value.txt",
        guard=f"{tell}; {tell} > $TRIALOG_OUT/note",
        secrets=("NAMED",),
    )
    project, kept = trialog.Project(repo.path), state.experiments[1]
    (run,), masked = kept.results("guard"), "told [secret] [secret] [secret]"
    assert kept.description == masked and masked in repo.git("log", "-1", kept.commit)
    blobs = run.output, run.files[".out/note"], state.sessions["s1"].transcript
    for blob in (*blobs, state.sessions["s2"].brief):
        assert masked in project.log.blobs.text(blob)
    stored = b""
    for path in project.data_dir.rglob("*"):
        with suppress(IsADirectoryError):
            stored += path.read_bytes()
    assert masked.encode() in stored
    assert not [value for value in secrets.values() if value.encode() in stored]


def test_an_exact_study_imports_no_library_that_it_does_not_use(repo):
    script = (
        "import sys, trialog\n"
        "study = dict(scope=('value.txt',), verify='cat value.txt', direction='lower')\n"
        "study['agent_cmd'] = 'echo 9 > value.txt'\n"
        "state = trialog.run(trialog.Config(**study, iterations=1))\n"
        "print(state.keeps, {'scipy', 'optuna', 'tree_sitter'} & set(sys.modules))"
    )
    said = subprocess.check_output([sys.executable, "-c", script], cwd=repo.path, text=True)
    assert said.strip() == "[1] set()"
