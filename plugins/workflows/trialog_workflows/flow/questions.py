"""Questions for the user. An answer is a setting of the study, so `resume --set` can give it."""

import shlex
from collections.abc import Mapping, Sequence
from hashlib import sha256

from trialog import TrialogError


class Unanswered(TrialogError):
    """Stops the study until `questions`, by key, have answers in `[settings.WORKFLOW.answers]`."""

    def __init__(
        self, study: str, workflow: str, questions: Mapping[str, str], choices: Sequence[str]
    ) -> None:
        self.workflow, self.questions, self.choices = workflow, questions, choices
        value = "|".join(choices) or "YOUR ANSWER"
        flags = [f"--set {shlex.quote(f'{workflow}.answers.{it}={value}')}" for it in questions]
        asked = "\n".join(f"{it}: {question}" for it, question in questions.items())
        super().__init__(
            f"The study waits for your answer.\n{asked}\n"
            f"Answer with: trialog resume {study} {' '.join(flags)}"
        )


def key_of(study: str, number: int, question: str) -> str:
    """An answer fits one question of one study, so none can be given before it is seen."""
    return f"q{number}-{sha256(f'{study} {question}'.encode()).hexdigest()[:4]}"


def answer_in(answers: Mapping[str, object], key: str, choices: Sequence[str]) -> str | None:
    if (value := answers.get(key)) is None:
        return None
    text = ("no", "yes")[value] if isinstance(value, bool) else str(value).strip()
    if not choices:
        return text
    fitting = [it for it in choices if text and it.lower().startswith(text.lower())]
    return text if text in choices else fitting[0] if len(fitting) == 1 else None
