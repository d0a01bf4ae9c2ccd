"""`regression`: a candidate against its base. No model takes part, unless it is to repair."""

from functools import wraps

import msgspec

from trialog import Config, InfrastructureError, TrialogError, UsageError

from ..flow import Flow, Result, Unanswered
from ..flow.command import command_for
from . import findings, history, report
from .gate import Gate
from .inputs import Inputs
from .usual import usual_test

_EXIT = {"STABLE": 0, "UNSTABLE": 1, "UNDECIDED": 2}


class Workflow(Flow[Inputs]):
    """Compare HEAD with a base in clean checkouts. Exit 0: stable; 1: unstable; 2: undecided.

    Only what passed on the base and no longer passes counts. Flaky tests are told apart, failures
    are bisected, and slowdowns are tested statistically. Uncommitted work is left out, unless you
    pass `--uncommitted`.
    """

    inputs_type = Inputs
    subject, subject_required = "base", False
    columns = report.COLUMNS
    default_iterations = None
    failure_code = _EXIT["UNDECIDED"]

    @classmethod
    def uses_agent(cls, inputs: Inputs) -> bool:
        return inputs.fix

    @classmethod
    def validate(cls, inputs: Inputs, config: Config) -> None:
        inputs.validate()

    def work(self) -> Result:
        try:
            return self._work()
        except (InfrastructureError, Unanswered):
            raise
        except (TrialogError, OSError) as error:  # exit 2 under `resume` too
            raise UsageError(str(error)) from error

    def _work(self) -> Result:
        steps, inputs = self.steps, self.inputs
        # After other links of a chain, the question is what they broke.
        base = inputs.base or self.origin * bool(self.previous or steps.head != self.origin)
        span = steps.do(
            "span", history.span, self.project.root, base, steps.head, inputs.uncommitted
        )
        if not inputs.checks:
            if not (test := usual_test(steps, span.candidate)):
                raise UsageError("No way to run this project's tests is known. Pass --test CMD.")
            inputs = msgspec.structs.replace(inputs, test=(test,))
        if inputs.select == "affected" and not any(
            "TRIALOG_CHANGED" in it for _, it in inputs.checks
        ):
            span.notes.append("No command reads $TRIALOG_CHANGED, so all tests ran.")
        candidate, cycle = span.candidate, 0
        if inputs.fix and candidate != steps.head:
            raise UsageError("--fix builds on commits. Commit your work, and drop --uncommitted.")
        while True:
            gate = self._compare(inputs, span.base, candidate, cycle := cycle + 1)
            broken = [it for it in gate.rows if it.regressed and it.dimension in findings.HARD]
            result = self._conclude(gate, span, candidate, inputs)
            if not (inputs.fix and broken) or cycle > inputs.fix_cycles:
                return result
            self.call("fix", {"target": broken[0].reproduction})
            if steps.head == candidate:
                return result
            candidate = steps.head

    def _compare(self, inputs: Inputs, base: str, candidate: str, cycle: int) -> Gate:
        self.say(f"Comparing {candidate[:7]} with the base, {base[:7]}.")
        gate = Gate(self.steps, inputs, base, candidate)
        gate.run()
        now = self.now()  # one step, however many rows
        rows = map(report.cells, report.notable(gate.rows))
        self.results.add(*([cycle, now, *map(it.get, report.COLUMNS)] for it in rows))
        return gate

    def _conclude(self, gate: Gate, span: history.Span, candidate: str, inputs: Inputs) -> Result:
        rows, verdict = gate.rows, findings.verdict(gate.rows)
        text = report.summary(verdict, span.base, candidate, rows, [*gate.notes, *span.notes])
        report.write(self.folder, text, rows, gate.runs)
        regressed = [it for it in rows if it.regressed]
        self.findings = [report.finding(it) for it in regressed]
        tests = [it.command for it in regressed if it.dimension in findings.HARD] or inputs.test
        extra = {
            "verdict": verdict,
            "score": None if verdict == "UNDECIDED" else findings.score(rows),
            "base": span.base,
            "candidate": candidate,
            "passed": sum(it.status == "passed" for it in rows),
            "not_counted": [it for it in report.notable(rows) if not it.regressed],
        }
        config = {"base": span.base} | ({"test": tests[0]} if tests else {})
        code = _EXIT[verdict]
        return Result("ERROR" if code == 2 else "COMPLETE", text, config, extra, code)


_command = command_for("regression")


@wraps(_command)
def command(**flags: object) -> None:
    try:
        _command(**flags)
    except (TrialogError, OSError) as error:  # exit 1 must always mean a regression
        raise UsageError(str(error)) from error
