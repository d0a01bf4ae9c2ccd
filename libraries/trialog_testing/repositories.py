"""A throw-away repository, and an agent that follows a script."""

import json
import os
import shlex
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any


class Repository:
    """A new git repository at `path`, with `files` as its first commit."""

    def __init__(self, path: Path, files: Mapping[str, str]) -> None:
        self.path = path
        path.mkdir(parents=True, exist_ok=True)
        self.git("init", "--quiet", "--initial-branch=main")
        self.commit(files, "Start")

    def write(self, files: Mapping[str, str]) -> None:
        for name, text in files.items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).write_text(text, encoding="utf-8")

    def commit(self, files: Mapping[str, str], message: str = "Change") -> str:
        self.write(files)
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--no-gpg-sign", "--message", message)
        return self.git("rev-parse", "HEAD")

    def git(self, *arguments: str) -> str:
        identity = "-c", "user.name=Test", "-c", "user.email=test@example.invalid"
        command = ["git", "-C", str(self.path), *identity, *arguments]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()

    def spawn(
        self, *arguments: str, env: Mapping[str, str] | None = None
    ) -> "subprocess.Popen[str]":
        """Start the real command line here. `env`, if given, is its whole environment."""
        return subprocess.Popen(
            [sys.executable, "-P", "-m", "trialog", *arguments],
            cwd=self.path,
            env=os.environ if env is None else env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def trialog(
        self, *arguments: str, expect: int | None = 0, env: Mapping[str, str] | None = None
    ) -> "subprocess.CompletedProcess[str]":
        """Run the real command line here, and check its exit code unless `expect` is None."""
        process = self.spawn(*arguments, env=env)
        try:
            stdout, stderr = process.communicate()
        finally:
            process.kill()
        if (
            expect not in (None, process.returncode)
            or "Traceback (most" in stderr.partition("  | ")[0]
        ):
            raise AssertionError(
                f"trialog {arguments} exited {process.returncode}\n{stdout}{stderr}"
            )
        return subprocess.CompletedProcess(arguments, process.returncode, stdout, stderr)

    def json(self, *arguments: str) -> Any:
        """What a command prints with `--json`."""
        return json.loads(self.trialog(*arguments, "--json").stdout)

    def statuses(self) -> list[str]:
        """The latest study's statuses by number, without the baseline's."""
        return [it["status"] for it in self.json("log")[1:]]


def scripted_agent(*steps: str) -> str:
    """An `--agent-cmd` that runs the first bash snippet for experiment 1, the second for 2..."""
    cases = "".join(
        f"{number}) echo step {number}; eval {shlex.quote(step)};;\n"
        for number, step in enumerate(steps, 1)
    )
    return f'case "$TRIALOG_EXPERIMENT" in\n{cases}esac'
