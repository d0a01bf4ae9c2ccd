'''What the built-in workflows add to `trialog.frame`: rounds, checks, questions and chains.

A workflow is a module named in `table.py`, with a class `Workflow`:

    class Inputs(FlowInputs):
        topic: Annotated[str, about("What to look at.")] = ""
        depth: Annotated[Literal["shallow", "deep"], about("How far to go.")] = "shallow"
        test: Annotated[str, about("Runs the tests.", "CMD")] = ""
        judges: Annotated[int, about("How many vote.", ge=1, le=9)] = 3

    class Workflow(Flow[Inputs]):
        """The command's help."""

        inputs_type = Inputs
        subject = "topic"             # takes the free text, and is required
        columns = ("finding", "file_line")  # of NAME-results.tsv, after iteration and timestamp
        default_iterations = 15

        def work(self) -> Result:
            for number in self.rounds():
                found = self.ask("look", Found, check, topic=self.inputs.topic)
                self.row(number, finding=found.title, file_line=f"{found.file}:{found.line}")
                self.findings.append(msgspec.to_builtins(found))
            self.folder.write("summary.md", text)
            return Result("BOUNDED", "Found 3 things.")

Inputs. Each field needs a default, and becomes a flag, a `Key: value` label, a key of
`[settings.NAME]` and a line of help. A `bool` is `--x/--no-x`. A `tuple[str, ...]` is repeatable
and split at commas, unless its metavar is CMD or TEXT. Leave out `scope`, `iterations`, `chain` and
a switch that only names another command (`--fix`): they are added for you. Override the class
methods `iterations_for` (a `--depth` preset), `uses_agent` and `validate` (raise `UsageError`
before anything is recorded). A module that defines `command` supplies its own typer function.

In `work`, see `Flow` for: `inputs`, `steps`, `scope`, `files()`, `iterations`, `rounds()`; `ask`,
`edit` and `prompt`, which fill in prompts/NAME-STEP.md and name the step NAME-STEP; `say`, `row`
and `folder`; `screen`, `cite`, `ask_user` and `approve`.

Findings. `self.findings` is a list of JSON objects, written to handoff.json even after a stop. So
that `fix` and `debug` can use them, give each a `title` and, where known, `severity`, `file`,
`line`, `detail` and `reproduction` (a screened command that fails while the fault is there).

Chains. All links run in one study and share `steps`, so a link starts at the last keep of the one
before (`steps.head`; `self.origin` is where the study began, `self.start` where this link did).
`self.previous` is the last link's `Handoff`, or None. Its `config` fills in equally named inputs
that the user left out; the common names are `goal`, `test`, `guard` and `base`. `self.latest(NAME)`
finds a handoff of an earlier study, and `self.call(NAME, inputs)` runs a workflow inside this one.

`status --json` shows the handoff as `result`, with `folder`, and with later links under `chain`.
'''

from .base import Flow, FlowInputs
from .handoff import Handoff, Result, Status
from .markdown import fenced, table
from .questions import Unanswered

__all__ = ["Flow", "FlowInputs", "Handoff", "Result", "Status", "Unanswered", "fenced", "table"]
