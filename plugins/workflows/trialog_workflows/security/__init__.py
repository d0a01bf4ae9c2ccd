"""`trialog security`: a threat model, then one attack vector a round."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated

import msgspec

from trialog.frame import about, as_json

from ..flow import Flow, FlowInputs, Result
from ..shared.asking import sift
from ..shared.prose import count
from ..shared.review import WEIGHTS, FailOn, cited, gate, review_files, same_defect, tally
from ..shared.rounds import Depth, Rounds, by_depth
from ..shared.similarity import Seen
from . import reports, sarif
from .model import OWASP, ROLES, STRIDE, Finding, Review, ThreatModel


class Inputs(FlowInputs):
    focus: Annotated[str, about("What matters most, such as authentication.")] = ""
    depth: Annotated[Depth, about("5, 15 or 30 rounds.", "quick|standard|deep")] = "standard"
    diff: Annotated[bool, about("Review only the files changed since the last review.")] = False
    fail_on: FailOn = ""


class Workflow(Flow[Inputs]):
    """Review your own code for vulnerabilities, by OWASP and STRIDE category.

    Each finding's file, line and quoted text are checked. Also writes findings.sarif.
    """

    inputs_type = Inputs
    subject, subject_required = "focus", False
    columns = ("finding", "severity", "owasp", "stride", "evidence", "file_line")

    @classmethod
    def iterations_for(cls, inputs: Inputs) -> int:
        return by_depth(inputs.depth, 5, 15, 30)

    def work(self) -> Result:
        self._remit, rounds = review_files(self, self.inputs.diff), Rounds(self)
        self._found = msgspec.convert(self._remit.standing, list[Finding])
        self._reviews: Counter[str] = Counter()
        self._vectors: Seen[str] = Seen()
        shortfall = "It stopped before its end."
        try:
            shortfall = self._review(rounds) if self._remit.files else ""
        finally:
            summary = self._report(shortfall)
        code, verdict = gate(
            self.inputs.fail_on, (it.severity for it in self._found), not shortfall
        )
        result = rounds.result(summary + verdict, {}, complete=not shortfall, **self._scores())
        if result.status == "BOUNDED" and not shortfall:
            whole = not self._remit.files or all(self._reviews[it] for it in (*OWASP, *STRIDE))
            result = replace(result, status="COMPLETE" if whole else "BOUNDED")
        return replace(result, exit_code=code or result.exit_code)

    def _review(self, rounds: Rounds) -> str:
        """Returns why the review fell short, if it did."""

        def sieve(model: ThreatModel, faults: list[str]) -> ThreatModel:
            return msgspec.structs.replace(model, surface=cited(self, model.surface, faults))

        known = {"files": self._remit.files, "focus": self.inputs.focus}
        letters = ", ".join(f"{key}: {name}" for key, name in STRIDE.items())
        model, fault = sift(self, "model", ThreatModel, sieve, stride=letters, **known)
        if not model:
            rounds.end("ERROR")
            return fault
        for name, text in reports.of_model(model).items():
            self.folder.write(name, text)
        for _ in rounds:
            self._round(rounds, model, known)
        return rounds.fault if rounds.count else "No round was run."

    def _round(self, rounds: Rounds, model: ThreatModel, known: Mapping[str, object]) -> None:
        def sieve(review: Review, faults: list[str]) -> Review:
            findings = cited(self, review.findings, faults, self._remit.files)
            examined = [*cited(self, review.examined, faults), *findings]
            if not any(it.file in self._remit.files for it in examined):
                faults.append("Under `examined`, cite at least one line of a file in scope.")
            # Otherwise one answer, given ten times, would cover every category.
            if not self._reviews[owasp] and self._vectors.repeats(review.vector):
                faults.append(f"That vector was examined already. Choose one within {owasp}.")
            return Review(vector=review.vector, examined=examined, findings=findings)

        # A round that is lost leaves these counts alone, so the next has the same task.
        number, owasp = rounds.count, min(OWASP, key=self._reviews.__getitem__)
        stride = min(OWASP[owasp][1], key=self._reviews.__getitem__)
        review, fault = sift(
            *(self, "review", Review, sieve),
            role=ROLES[(number - 1) % len(ROLES)],
            owasp=f"{owasp} {OWASP[owasp][0]}",
            stride=f"{stride}, {STRIDE[stride]}",
            model=model,
            vectors=self._vectors.items,
            findings=self._found,
            doubtful=self._remit.doubtful,
            **known,
        )
        new = [it for it in (review.findings if review else ()) if self._add(it)]
        for it in new:
            self.say(f"{it.severity}: {it.title} ({it.place})")
            cells = {"severity": it.severity, "owasp": it.owasp, "stride": it.stride}
            self.row(number, finding=it.title, evidence=it.quote, file_line=it.place, **cells)
        if fault or not review:
            self.row(number, owasp=owasp, stride=stride, evidence=f"Not counted. {fault}")
            return rounds.lose(fault)
        if not new:
            place = review.examined[0].place
            self.row(number, owasp=owasp, stride=stride, evidence=review.vector, file_line=place)
        self._reviews.update((owasp, stride))
        repeat = self._vectors.add(review.vector, review.vector)[0] == "duplicate"
        rounds.gain(len(new) + (not repeat), 1)
        self.say(f"Round {number}, {owasp} {OWASP[owasp][0]}: {count(len(new), 'finding')}.")

    def _add(self, new: Finding) -> bool:
        """Whether it is news. A repeat can raise a finding's severity, but not lower it."""
        for index, old in enumerate(self._found):
            alike = (old.place, old.owasp) == (new.place, new.owasp)
            if alike or same_defect(old, old.title, new, new.title):
                if worse := WEIGHTS[new.severity] > WEIGHTS[old.severity]:
                    self._found[index] = new
                return worse
        self._found.append(new)
        return True

    def _scores(self) -> dict[str, int]:
        owasp, stride = (sum(self._reviews[it] > 0 for it in keys) for keys in (OWASP, STRIDE))
        score = 5 * owasp + 5 * stride + min(len(self._found), 20)
        return {"owasp_covered": owasp, "stride_covered": stride, "score": score}

    def _report(self, shortfall: str) -> str:
        found = sorted(self._found, key=lambda it: (-WEIGHTS[it.severity], it.file, it.line))
        self.findings = [
            msgspec.to_builtins(it) | {"detail": f"{it.attack} {it.recommendation}"} for it in found
        ]
        lines = [f"{count(len(found), 'finding')}{tally([it.severity for it in found])}."]
        if self._remit.files:
            line = " OWASP {owasp_covered}/10, STRIDE {stride_covered}/6, score {score}."
            lines[0] += line.format_map(self._scores())
        else:
            lines.append("No file changed, so the last review stands.")
        if shortfall:
            lines.append(f"The review is incomplete. {shortfall[:500]}")
        pages = reports.of_review("\n".join(lines), found, self._reviews, self._vectors.items)
        for name, text in pages.items():
            self.folder.write(name, text)
        self.folder.write("findings.sarif", as_json(sarif.log(found, shortfall)))
        return "\n".join(
            [*lines, *(f"  {it.severity}: {it.title} ({it.place})" for it in found[:10])]
        )
