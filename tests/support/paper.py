"""A repository, a scripted model and loopback indexes, for the steps of `trialog paper`.

    @runs("derive")                       # checked afterwards, against the log
    def test_it(lab):                     # the fixture is in tests/paper/conftest.py
        lab.write({"idea/idea.json": "{}"})
        said = lab.step("derive", {"derive": ["x = 1"]}, notes="...")
        assert lab.read("theory/derivation.md") == "x = 1\\n"

Replies are keyed by the name of the prompt; `lab.model.calls(name)` has the last run's prompts.
"""

import functools
import json
import shlex

import msgspec

import trialog
from trialog.events import PluginEvent
from trialog.testing import ScriptedModel, scripted_agent
from trialog_paper.indexes import Indexes

TOPIC = "Learning rate schedules for gradient descent"
CODE = {
    "rate.py": "RATE = 0.01\n",
    "momentum.py": "MOMENTUM = 0.0\n",
    "measure.py": """\
import os, random
from momentum import MOMENTUM
from rate import RATE

random.seed(os.environ["TRIALOG_SEED"])
x, speed = 3.0, 0.0
for _ in range(10):
    speed = MOMENTUM * speed + 2 * x + random.gauss(0, 0.2)
    x -= RATE * speed
print("loss:", x * x)
""",
}
LOOP = {"scope": ["rate.py", "momentum.py"], "verify": "python3 -S measure.py", "metric": "loss"}
LOOP |= {"direction": "lower"}
QUICK = {"judge": "greedy", "canary": False, "settings": {"confirm": {"pairs": 3}}}
CHANGES = [
    "echo 'RATE = 0.03' > rate.py; echo Raise the learning rate to 0.03",
    "echo 'RATE = 0.02' > rate.py; echo Lower the rate again",
    "echo 'MOMENTUM = 0.5' > momentum.py; echo Add momentum",
]
PAPER = {
    "paper/main.tex": r"""\documentclass{article}
\usepackage{booktabs,graphicx,natbib}
\input{generated/results}
\title{A Larger Step Lowers the Loss}
\begin{document}
\maketitle
\input{sections/results}
\bibliographystyle{plainnat}
\bibliography{generated/references}
\end{document}
""",
    "paper/sections/results.tex": r"""\section{Results}
Momentum is a common way to speed up gradient descent \citep{lindqvist2019momentum}.
We tuned it together with the learning rate on a noisy quadratic, and measured the outcome afresh.
The loss falls from \result{baseline} to \result{best} (Table~\ref{tab:results}).
\begin{table}[h]\centering\input{generated/results-table}
\caption{The loss before and after tuning.}\label{tab:results}\end{table}
""",
}


class Lab:
    def __init__(self, repo, scratch, server):
        self.repo, self.server, self._scratch = repo, server, scratch
        self.folder, self.model, self._models = repo.path / "research", None, 0

    def write(self, files):
        """Files of the work folder, as a user or an earlier run left them. Data becomes JSON."""
        texts = {k: v if isinstance(v, str) else json.dumps(v) for k, v in files.items()}
        self.repo.write({f"research/{name}": text for name, text in texts.items()})

    def read(self, name):
        return (self.folder / name).read_text()

    def json(self, name):
        return json.loads(self.read(name))

    def script(self, replies):
        self._models += 1
        self.model = ScriptedModel(self._scratch / f"model-{self._models}", replies or {})
        return self.model.command

    def start(self, replies=None, config=None, **settings):
        """A study that is not yet driven. `settings` are those of `[settings.paper]`."""
        table = {"agent_cmd": self.script(replies), "backoff": 0, "max_failures": 1}
        table |= {"preparers": [], **(config or {})}
        table["settings"] = table.get("settings", {}) | {"paper": {"topic": TOPIC} | settings}
        config = msgspec.convert(table, trialog.Config)
        return trialog.Study.start(config, self.repo.path, workflow="paper")

    def run(self, replies=None, config=None, **settings):
        """Drive a run to its end, and return its result. Only `fixed=False` has a model choose."""
        study = self.start(replies, config, **{"fixed": True} | settings)
        stopped = study.drive().stopped
        assert stopped.result, stopped.text
        # Resuming rests on this: a second pass finds every step recorded, and ends alike.
        steps, calls = set(study.state.steps), self.model.calls()
        assert study.drive().stopped.result == stopped.result
        assert (set(study.state.steps), self.model.calls()) == (steps, calls)
        return stopped.result

    def step(self, name, replies=None, /, *, ok=True, settings=None, config=None, **inputs):
        """Call one step alone, check whether it succeeded, and return what it said."""
        result = self.run(replies, config, step=name, inputs=inputs, **settings or {})
        assert result["success"] == ok, result["summary"]
        return result["summary"]

    def study(self):
        """A real study with two keeps and a discard, named in the work folder as the paper's."""
        self.repo.commit(CODE)
        table = {"agent_cmd": scripted_agent(*CHANGES), "iterations": len(CHANGES), **LOOP}
        table |= {"name": "tuning", "preparers": [], "finishers": ["ablate"], **QUICK}
        state = trialog.run(msgspec.convert(table, trialog.Config), self.repo.path)
        self.write({"experiment/studies.json": {"main": state.id}})
        return state

    def paper(self):
        """The files that the stage `writing` leaves, less generated/, about `study`."""
        self.study()
        self.library()
        self.write(PAPER)

    def library(self, *ids):
        ids = ids or ("10.5555/momentum.2019", "2101.00001")
        with Indexes() as indexes:
            works = [indexes.lookup(it) for it in ids]
        self.write({"literature/works.json": msgspec.to_builtins(works)})

    def events(self, name):
        """The data of the plugin's events of one name, from every run."""
        log = trialog.Project(self.repo.path).log
        studies = sorted(log.studies(), key=lambda it: it["started"])
        events = [record.event for it in studies for record in log.records(it["id"])]
        return [it.data for it in events if isinstance(it, PluginEvent) and it.name == name]


def hanging(reply, mark):
    """The same reply, but the first time it makes the file `mark` and never comes."""
    text = reply if isinstance(reply, str) else json.dumps(reply)
    say = isinstance(reply, dict) and reply.get("$shell") or f"printf %s {shlex.quote(text)}"
    return ScriptedModel.shell(f"[ -e {mark} ] || {{ touch {mark}; sleep 600; }}; {say}")


def runs(*steps):
    """Claim that a test runs these steps to their end."""

    def decorate(test):
        @functools.wraps(test)
        def checked(**fixtures):
            test(**fixtures)
            assert set(steps) <= {it["step"] for it in fixtures["lab"].events("paper.step")}

        return checked

    return decorate
