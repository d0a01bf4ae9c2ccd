import subprocess
import sys

import pytest

import trialog

LIBRARIES = {"kubernetes": "kubernetes", "hf": "huggingface_hub", "modal": "modal"}


def test_loading_the_plugins_imports_no_sdk():
    code = "import sys, trialog; print(*trialog.Plugins().offers('backend')); print(*sys.modules)"
    said = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    offered, imported = (set(line.split()) for line in said.stdout.splitlines())
    assert {*LIBRARIES, "tinker"} <= offered
    assert not imported & {*LIBRARIES.values(), "tinker"}


@pytest.mark.parametrize(("name", "library"), LIBRARIES.items())
def test_a_missing_sdk_names_the_command_that_installs_it(name, library, monkeypatch):
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(trialog.UsageError, match=f"pip install {library}"):
        trialog.Plugins().build("backend", name, trialog.Config())
