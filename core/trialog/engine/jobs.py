"""From a probe to a run's request, and from the request to a backend's job."""

import re
from functools import lru_cache
from hashlib import sha256

from ..events import RunRequested
from ..git.commands import Git
from ..model.compute import Job
from ..model.config import Resources
from ..model.rules import Probe
from ..model.scope import matches
from ..model.state import Run, State
from ..plugins.selection import Rules

LOCK_FILES = re.compile(
    r"(^|/)([^/]*\.lockb?|[^/]*-lock\.(json|yaml)|(requirements|constraints)[^/]*\.txt"
    r"|requirements/[^/]*\.txt|pylock[^/]*\.toml|pyproject\.toml|setup\.(py|cfg)|package\.json"
    r"|npm-shrinkwrap\.json|environment\.ya?ml|go\.(mod|sum)|Cargo\.toml|Gemfile|Pipfile)$"
)
_SHORTEST_TIMEOUT = 60.0


def request(
    state: State,
    rules: Rules,
    probe: Probe,
    *,
    slot: int = 0,
    experiment: int | None = None,
    commit: str | None = None,
    key: str | None = None,
) -> RunRequested:
    """Pure. With a `commit`, the run has no subject."""
    subject = None if commit else experiment if probe.subject is None else probe.subject
    prepared = Probe(
        probe.purpose,
        probe.command or state.config.verify,
        subject,
        state.seed("run", len(state.runs)) if probe.seed is None else probe.seed,
        (*state.config.artifacts, *probe.artifacts),
        probe.hidden,
    )
    for verifier in rules.verifiers.values():
        prepared = verifier.prepare(state, prepared)
    return RunRequested(
        run=key or f"{state.id}-{len(state.runs) + 1}",
        purpose=prepared.purpose,
        commit=commit or state.experiments[subject or 0].commit or "",
        command=prepared.command,
        seed=prepared.seed or 0,
        experiment=experiment,
        subject=subject,
        slot=slot,
        timeout=state.config.timeout or probe.timeout or _default_timeout(state, probe),
        artifacts=prepared.artifacts,
        hidden=prepared.hidden,
    )


def _default_timeout(state: State, probe: Probe) -> float | None:
    """Three times what the same command took on the baseline."""
    baseline = state.experiments.get(0)
    purpose = probe.purpose if probe.command else "verify"
    durations = [run.duration or 0.0 for run in baseline.results(purpose)] if baseline else []
    return max(_SHORTEST_TIMEOUT, round(3 * max(durations), 1)) if durations else None


def job_for(state: State, run: Run, git: Git, resources: Resources) -> Job:
    config = state.config
    env = {"TRIALOG_SEED": str(run.seed), "TRIALOG_RUN": run.key}
    device = config.devices[run.slot % len(config.devices)] if config.devices else ""
    if device:
        env["CUDA_VISIBLE_DEVICES"] = device
    return Job(
        key=run.key,
        commit=run.commit,
        command=run.command,
        timeout=run.timeout,
        env=env,
        secrets=config.secrets,
        setup=config.setup,
        setup_key=config.setup
        and _setup_key(git, state.base, run.commit, config.setup, config.scope),
        setup_timeout=config.setup_timeout,
        link=config.link,
        cache=config.cache,
        cache_key=sha256(f"{state.id} {config.setup} {run.command}".encode()).hexdigest()[:16],
        artifacts=run.artifacts,
        watch=state.protected,
        hide=() if run.hidden else config.hide,
        resources=resources,
        slot=run.slot,
        device=device,
    )


@lru_cache(maxsize=16)
def _setup_key(git: Git, base: str | None, commit: str, setup: str, scope: tuple[str, ...]) -> str:
    """Changes with the study's base, the setup command, any file that it names, any lock file."""
    words = {word.removeprefix("./") for word in re.findall(r"[^\s'\";&|<>()=]+", setup)}
    entries = git.entries(commit)
    named = [path for path in entries if path in words and not LOCK_FILES.search(path)]
    inputs = [path for path in entries if path in words or LOCK_FILES.search(path)]
    if any(matches(scope, path) for path in named):  # it builds the code, and may read all of it
        inputs += [path for path in entries if matches(scope, path)]
    facts = base, setup, [(path, entries[path]) for path in inputs]
    return sha256(repr(facts).encode()).hexdigest()[:32]
