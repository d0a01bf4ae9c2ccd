"""A real model on llama.cpp: TRIALOG_TEST_GGUF=SmolLM2-360M-Instruct.gguf pytest -m optin"""

import os
import socket
import subprocess
from urllib.request import urlopen

import pytest

import support
import trialog

pytestmark = [pytest.mark.optin, pytest.mark.timeout(3600)]

SETTINGS = "RETRIES = 3\nDELAY = 10\n"
MEASURE = "from settings import DELAY, RETRIES\nprint('waited:', RETRIES * DELAY)\n"


@pytest.fixture
def address():
    support.need_module("litellm")
    model = os.environ.get("TRIALOG_TEST_GGUF") or support.missing("a model in TRIALOG_TEST_GGUF")
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    command = [support.need("llama-server"), "-m", model, "--host", "127.0.0.1"]
    command += ["--port", str(port), "-c", "4096", "-t", "1", "-np", "1", "--seed", "1", "--jinja"]

    def ready():
        assert server.poll() is None, "llama-server ended"
        try:
            return urlopen(f"http://127.0.0.1:{port}/health").status == 200
        except OSError:
            return False

    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            support.wait_for(ready, 600)
            yield f"127.0.0.1:{port}"
        finally:
            server.terminate()


def test_a_small_local_model_gets_a_keep(make_repo, address):
    repo = make_repo({"settings.py": SETTINGS, "measure.py": MEASURE})
    settings = {"api_base": address, "mode": "whole", "temperature": 0, "max_output": 150}
    config = trialog.Config(
        goal="In settings.py, change DELAY from 10 to 2.",
        scope=("settings.py",),
        verify="python measure.py",
        direction="lower",
        iterations=3,
        target=29,
        harness="litellm",
        model="llama.cpp/smollm2",
        settings={"litellm": settings},
    )
    state = trialog.run(config, repo.path)
    for session in state.sessions.values():
        print(session.usage, trialog.Project(repo.path).log.blobs.text(session.transcript))
    assert state.keeps, state.stopped
    assert state.experiments[state.champion].value < 30
    assert state.tokens > 0 and state.cost == 0 and not state.unpriced_turns
