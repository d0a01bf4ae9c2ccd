"""Runs a workflow in this process, against a scripted model."""

import csv
import json
import re
import tempfile
from pathlib import Path

import trialog
from trialog.testing import ScriptedModel
from trialog_workflows.flow.command import configure

shell = ScriptedModel.shell


def scripted(repo, replies):
    """A model for `--agent-cmd model.command`. Steps are named WORKFLOW-STEP, or `loop`."""
    return ScriptedModel(Path(tempfile.mkdtemp(prefix="model", dir=repo.path.parent)), replies)


class Flown:
    """A started workflow. `inputs` are its own; `config` are keys of trialog.toml."""

    def __init__(self, repo, name, inputs=(), replies=None, **config):
        self.repo, self.model = repo, None
        if replies is not None:
            self.model = scripted(repo, replies)
            config = {"agent_cmd": self.model.command, "harness": "command"} | config
        project = trialog.Project(repo.path)
        config = configure(name, dict(inputs), {"backoff": 0} | config, project)
        self.study = trialog.Study.start(config, project, workflow=name)

    def drive(self):
        self.stopped = self.study.drive().stopped
        self.result, self.exit_code = self.stopped.result, self.stopped.exit_code
        return self

    def answer(self, waiting, *answers):
        """Answer the questions of an `Unanswered` error, in order."""
        given = dict(zip(waiting.questions, answers, strict=True))
        self.study.reconfigure({"settings": {waiting.workflow: {"answers": given}}})
        return self

    @property
    def folder(self):
        return self.repo.path / self.result["folder"]

    def read(self, name):
        text = (self.folder / name).read_text()
        return json.loads(text) if re.search(r"\.(json|sarif)$", name) else text

    @property
    def rows(self):
        lines = (self.repo.path / self.result["results_tsv"]).read_text().splitlines()
        return list(csv.DictReader(lines[1:], delimiter="\t"))


def fly(repo, name, inputs=(), replies=None, **config):
    """Start a workflow and drive it to its end."""
    return Flown(repo, name, inputs, replies, **config).drive()
