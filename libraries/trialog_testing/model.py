"""A model that follows a script. This file is also the program that `--agent-cmd` runs."""

import json
import os
import shlex
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path


class ScriptedModel:
    """Gives the nth turn of a step the nth of its replies, and the last one from then on.

    A reply is text, a value to send as JSON, or `ScriptedModel.shell(...)`. Turns of the loop
    have the step name `loop`. The script and the calls are kept in `folder`.
    """

    def __init__(self, folder: Path, replies: Mapping[str, Sequence[object]]) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        (folder / "replies.json").write_text(json.dumps(replies), encoding="utf-8")
        #: The value for `--agent-cmd`.
        self.command = shlex.join([sys.executable, "-I", "-S", __file__, str(folder)])

    @staticmethod
    def shell(script: str) -> object:
        """A reply that runs bash in the worktree, with the prompt on stdin, and says its output."""
        return {"$shell": script}

    def calls(self, step: str = "") -> list[tuple[str, str]]:
        """The step name and the prompt of every turn that began, or of one step's."""
        files = sorted(self._folder.glob("*.call"), key=lambda file: int(file.stem))
        calls = [json.loads(file.read_bytes()) for file in files]
        return [(name, prompt) for name, prompt in calls if step in ("", name)]


def _reply(folder: Path) -> int:
    step, prompt = os.environ.get("TRIALOG_STEP", "loop"), sys.stdin.buffer.read()
    number = int(os.environ.get("TRIALOG_STEP_NUMBER") or os.getenv("TRIALOG_EXPERIMENT", "1"))
    draft = folder / f"{os.getpid()}.draft"
    draft.write_text(json.dumps([step, prompt.decode()]), encoding="utf-8")
    draft.rename(folder / f"{draft.stat().st_mtime_ns}{os.getpid():08}.call")
    if not (replies := json.loads((folder / "replies.json").read_bytes()).get(step)):
        sys.exit(f"The script has no reply for the step {step}.")
    reply = replies[min(number, len(replies)) - 1]
    if isinstance(reply, dict) and "$shell" in reply:
        return subprocess.run(["bash", "-c", reply["$shell"]], input=prompt, check=False).returncode
    sys.stdout.buffer.write((reply if isinstance(reply, str) else json.dumps(reply)).encode())
    return 0


if __name__ == "__main__":
    sys.exit(_reply(Path(sys.argv[1])))
