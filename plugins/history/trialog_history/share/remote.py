"""A git remote, on which each study is one ref. No two people write the same one."""

import os
import re
import resource
import subprocess
from collections.abc import Collection, Mapping
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile

import trialog

from .git import ScratchGit, joined
from .words import size, without_login

IN_HOOK = "TRIALOG_PUSHING"  # set for the pre-push hook, which may itself call `trialog push`
MOST_FETCHED = 2000 * 10**6  # bytes
_SHARED = "refs/trialog-shared/"
_NO_HOOKS = (
    *("-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false"),
    *("-c", "gc.auto=0", "-c", "maintenance.auto=false"),
)
_FETCH = (
    *("-c", "fetch.unpackLimit=1"),  # so that all of it comes as one file
    *("-c", "fetch.writeCommitGraph=false", "fetch", "--quiet"),
    *("--no-tags", "--no-prune", "--no-write-fetch-head", "--no-recurse-submodules", "--refmap="),
)


class TransferFailed(trialog.TrialogError):
    """Git could not talk to the remote, or the remote or a hook refused."""


class Remote:
    """A remote's studies as they stood when it was listed, and the commands that reach it."""

    def __init__(self, git: ScratchGit, name: str | None, pushing: bool = False) -> None:
        self._git, names = git, git.text("remote").split("\n")
        name = name or ("origin" if "origin" in names or len(names) > 1 else names[0])
        if not name or (name == "origin" and name not in names):
            raise trialog.UsageError(
                "This repository has no remote named origin. Give a remote's name, URL or path."
            )
        self._named = name in names
        self._target = (
            str(Path(name).resolve()) if not self._named and Path(name).exists() else name
        )
        self._source = self._target
        if self._named and pushing:
            fetched, pushed = (git.text("remote", "get-url", *it, name) for it in ([], ["--push"]))
            self._source = name if fetched == pushed else pushed
        self.label = without_login(self._target)
        url = git.text("ls-remote", "--get-url", "--", self._source)
        self._local = os.path.isdir(git.project.root / url.removeprefix("file://"))
        try:
            wanted = f"{_SHARED}*", "refs/heads/*"
            listing = self._run("ls-remote", "--", self._source, *wanted, env={})
        except TransferFailed as error:
            raise trialog.TrialogError(
                f"Cannot read the remote {self.label}. Check `git remote -v`. {error}"
            ) from None
        refs = {ref: it for it, _, ref in (line.partition("\t") for line in listing.split("\n"))}
        #: study: its record, a commit
        self.records = {
            ref.removeprefix(_SHARED): commit
            for ref, commit in refs.items()
            if re.fullmatch(_SHARED + "[0-9a-f]{16}", ref)
        }
        self._tips = [commit for ref, commit in refs.items() if ref]

    def tips(self) -> list[str]:
        """Commits that the remote is known to have."""
        tracked = f"refs/remotes/{self._target}/"
        seen = self._git.text("for-each-ref", "--format=%(objectname)", tracked) * self._named
        return [*self._tips, *seen.split()]

    def fetch(self, studies: Collection[str], limited: bool = False) -> None:
        """Download the studies' records. A `limited` download is cut off at `MOST_FETCHED`."""
        if not studies:
            return
        wanted = joined(self.records[id] for id in studies)
        command = *_NO_HOOKS, *_FETCH, "--stdin", "--", self._source
        most = MOST_FETCHED if limited else None
        try:
            self._run(*command, env=self._git.env, stdin=wanted, largest_file=most)
        except TransferFailed:
            for draft in (self._git.scratch / "pack").glob("tmp_pack_*"):
                cut = draft.stat().st_size >= MOST_FETCHED
                draft.unlink()
                if cut:
                    raise TransferFailed(
                        f"Its download is past the limit of {size(MOST_FETCHED)}. If that is the "
                        "repository's own history, run `git fetch` first."
                    ) from None
            raise

    def send(self, study: str, record: str) -> None:
        """Replace the study's record, but only if it is still the one that was listed.

        The user's pre-push hook runs in a dry run, against the repository's own objects. That is
        also when Git LFS uploads.
        """
        ref = _SHARED + study
        push = (
            *("push", "--quiet", "--no-follow-tags", "--no-recurse-submodules"),
            f"--force-with-lease={ref}:{self.records.get(study, '')}",
        )
        refspec = "--", self._target, f"{record}:{ref}"
        if self._has_hook():
            with self._git.lent():
                self._run(*push, "--dry-run", *refspec, env={IN_HOOK: "1"})
        if self._tracks(ref):  # git will point a ref of this repository at the record
            self._git.adopt([record])
        self._run(*_NO_HOOKS, *push, "--no-verify", *refspec, env=self._git.env, finish=self._local)

    def _has_hook(self) -> bool:
        git = self._git.project.git
        folder = self._run("rev-parse", "--git-path", "hooks", env={})  # `git` has hooks off
        configured = git.maybe("config", "--get-regexp", r"^hook\..*\.event$", "^pre-push$")
        return os.access(git.root / folder / "pre-push", os.X_OK) or bool(configured)

    def _tracks(self, ref: str) -> bool:
        specs = self._git.project.git.maybe("config", "--get-all", f"remote.{self._target}.fetch")
        return any(fnmatchcase(ref, it.lstrip("+").split(":")[0]) for it in (specs or "").split())

    def _run(
        self,
        *arguments: str,
        env: Mapping[str, str],
        stdin: bytes = b"",
        largest_file: int | None = None,
        finish: bool = False,
    ) -> str:
        """Run git on the user's terminal, where it can ask for a password as `project.git` cannot.

        With `finish` it goes on if Trialog is killed, so that it leaves no lock in the remote.
        """
        prompt = {} if os.isatty(0) else {"GIT_TERMINAL_PROMPT": "0"}
        # Not a pipe, which a hook's background process would keep open.
        with TemporaryFile() as output, TemporaryFile() as errors:
            code = subprocess.run(
                ["git", "-C", self._git.project.root, *arguments],
                input=stdin,
                stdout=output,
                stderr=errors,
                env={**os.environ, **env, **prompt},
                preexec_fn=partial(_limit_files, largest_file) if largest_file else None,
                start_new_session=finish,
                pass_fds=[self._git.eraser.lock] if finish else [],
                check=False,
            ).returncode
            output.seek(0)
            errors.seek(0)
            text = os.fsdecode(output.read()).strip()
            if code:
                said = f"{text}\n{os.fsdecode(errors.read())}".strip()[-1500:]
                raise TransferFailed(f"git said: {without_login(said)}")
            return text


def _limit_files(size: int) -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # the signal at the limit would dump one
    hard = resource.getrlimit(resource.RLIMIT_FSIZE)[1]
    size = size if hard == resource.RLIM_INFINITY else min(size, hard)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, hard))
