"""What Trialog itself costs. Every figure is a ratio of two things measured in this run.

python benchmarks/overhead.py [--quick] [MEASURE...]
"""

import argparse
import json
import os
import sqlite3
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import msgspec
import psutil

import trialog
from trialog import events as ev
from trialog.store.writer import StudyWriter
from trialog.testing import Repository

# Every fifth experiment is a keep.
EDIT = "n=$TRIALOG_EXPERIMENT; echo $((n % 5 ? 100000 + n : 100000 - n)) > value.txt"
FLOOR = f"""
best=100000
for TRIALOG_EXPERIMENT in $(seq $1); do
    {EDIT}
    git add -A && git -c user.name=a -c user.email=a@b commit -qm experiment
    value=$(bash verify.sh)
    echo "$TRIALOG_EXPERIMENT $value" >> ../results.tsv
    if [ $value -lt $best ]; then best=$value; else git reset -q --hard HEAD~1; fi
done
"""


def repository(folder, files=20):
    content = {f"src/{n % 50}/{n}.py": f"VALUE = {n}\n" * 20 for n in range(files - 2)}
    content |= {"value.txt": "100000\n", "verify.sh": "cat value.txt\n"}
    return Repository(Path(tempfile.mkdtemp(dir=folder)) / "repo", content)


def study(repo, watch=lambda record: None, **settings):
    """The finished state, and the time of each decision."""
    times = {}

    def on_record(record):
        watch(record)
        if record.kind == "decision.made":
            times[record.event.experiment] = record.time

    defaults = dict(scope=("value.txt",), verify="bash verify.sh", direction="lower")
    defaults |= dict(agent_cmd=EDIT, judge="greedy")
    state = trialog.run(trialog.Config(**defaults | settings), repo.path, on_record)
    assert state.stopped.reason == "iterations", state.stopped
    return state, times


def seconds(*command, cwd=None):
    began = time.perf_counter()
    subprocess.run(command, cwd=cwd, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - began


def side_by_side(rounds, *measures):
    """Medians of alternating rounds, so that a change in load hits all alike."""
    results = [[measure() for measure in measures] for _ in range(rounds)]
    return [median(column) for column in zip(*results, strict=True)]


def floor(folder, quick):
    count = 20 if quick else 60
    for files in (20, 5000):
        theirs, ours = repository(folder, files), repository(folder, files)
        start = theirs.git("rev-parse", "HEAD")
        time.sleep(1.1)  # git rereads every file that is as new as its index

        def bash(repo=theirs, start=start):
            repo.git("reset", "--quiet", "--hard", start)
            return seconds("bash", "-c", FLOOR, "floor", str(count), cwd=repo.path) / count

        def loop(repo=ours):
            times = study(repo, iterations=count + 10)[1]
            return (times[count + 10] - times[10]) / count

        base, cost = side_by_side(3, bash, loop)
        detail = f"{cost * 1000:.0f} ms against {base * 1000:.0f} ms"
        yield f"Time per experiment against bash and git, {files:,} files", cost / base, detail


def growth(folder, quick):
    last, memory = 200 if quick else 2000, {}

    def watch(record):
        if record.kind == "decision.made" and record.event.experiment in (20, last):
            memory[record.event.experiment] = psutil.Process().memory_info().rss / 2**20

    times = study(repository(folder), watch, iterations=last + 15)[1]
    early, late = (
        median(times[n] - times[n - 1] for n in range(at - 15, at + 16)) for at in (20, last)
    )
    name = f"Experiment {last:,} against experiment 20"
    yield f"{name}, time", late / early, f"{late * 1000:.0f} ms against {early * 1000:.0f} ms"
    yield (
        f"{name}, memory",
        memory[last] / memory[20],
        f"{memory[last]:.0f} MB against {memory[20]:.0f} MB",
    )


def sleepy(folder, width, slots, count):
    """Turns and runs of 2 s, with no keeps."""
    records = []
    state, _ = study(
        repository(folder),
        records.append,
        agent_cmd="sleep 2; echo $((100000 + TRIALOG_EXPERIMENT)) > value.txt",
        verify="sleep 2; cat value.txt",
        canary=False,
        workers=width,
        slots=slots,
        iterations=count,
    )
    return state, records


def span(records, kind):
    """From the first event of this kind after the baseline, to the last decision."""
    first = next(it.time for it in records if it.kind == kind and it.event.experiment)
    return max(it.time for it in records if it.kind == "decision.made") - first


def throughput(folder, quick):
    rounds = 2 if quick else 6
    one, eight = (
        width * rounds / span(sleepy(folder, width, width, width * rounds)[1], "session.started")
        for width in (1, 8)
    )
    detail = f"{eight * 3600:.0f} against {one * 3600:.0f} experiments an hour"
    yield "Throughput of 8 workers and 8 slots against 1", eight / one, detail


def busy(folder, quick):
    state, records = sleepy(folder, 2, 1, 6 if quick else 20)
    running = sum(run.duration for run in state.runs.values() if run.experiment)
    share = running / span(records, "run.requested")
    yield "Share of time that one slot runs a command, 2 workers", share, f"{share:.1%}"


def synthetic(folder, experiments):
    """A repository whose log holds a study with eight events for each experiment."""
    repo = repository(folder)
    stream, blob, commit = StudyWriter(trialog.Project(repo.path).log, "f" * 16), "b" * 64, "c" * 40
    config = trialog.Config(name="big", verify="bash verify.sh", direction="lower")
    stream.append(
        ev.StudyStarted(config=msgspec.to_builtins(config), base=commit),
        ev.ProposalMade(
            experiment=0,
            commit=commit,
            tree=commit,
            description="baseline",
            origin=ev.Origin("baseline"),
        ),
        ev.DecisionMade(experiment=0, status="baseline", reason="", value=1.0, promoted=True),
    )
    origin, change = ev.Origin("propose", (0,), 0), (ev.Change("value.txt", "M", "100644", 1, 1),)
    for start in range(1, experiments + 1, 1000):
        with stream.transaction():
            for n in range(start, min(start + 1000, experiments + 1)):
                turn, run = f"s{n}", f"{stream.id}-{n}"
                stream.append(
                    ev.SessionStarted(
                        session=turn,
                        harness="command",
                        brief=blob,
                        model="",
                        experiment=n,
                        origin=origin,
                    ),
                    ev.SessionFinished(
                        session=turn,
                        outcome="ok",
                        usage=ev.Usage(9000, 800, 0, 0.04),
                        transcript=blob,
                    ),
                    ev.ProposalMade(
                        experiment=n,
                        commit=commit,
                        tree=f"{n:040}",
                        description=f"Try idea {n}",
                        origin=origin,
                        hypothesis="",
                        session=turn,
                        changes=change,
                    ),
                    ev.VerificationRecorded(verifier="scope", experiment=n),
                    ev.RunRequested(
                        run=run,
                        purpose="verify",
                        commit=commit,
                        command=config.verify,
                        seed=n,
                        experiment=n,
                        subject=n,
                        slot=0,
                        timeout=60.0,
                    ),
                    ev.RunFinished(
                        run=run,
                        outcome="exited",
                        exit_code=0,
                        duration=0.5,
                        output=blob,
                        stdout=blob,
                        files={},
                        host="host",
                    ),
                    ev.VerificationRecorded(
                        verifier="metric", experiment=n, run=run, value=2.0, metrics={"loss": 2.0}
                    ),
                    ev.DecisionMade(
                        experiment=n,
                        status="discard",
                        reason="Worse: 2 against 1.",
                        value=2.0,
                        promoted=False,
                        evidence={"runs": 1},
                    ),
                )
    return repo


def reading(folder, quick):
    many = 10_000 if quick else 125_000
    small, large = synthetic(folder, 100), synthetic(folder, many)
    data = large.path / ".git/trialog"

    def timed(work):
        began = time.perf_counter()
        kept = work()
        elapsed = time.perf_counter() - began
        del kept
        return elapsed

    def raw():
        for row in sqlite3.connect(data / "log.db").execute("SELECT * FROM events"):
            json.loads(row[5])

    base, cost = side_by_side(3, lambda: timed(raw), lambda: timed(trialog.Log(data).replay))
    name = f"Replay of {many * 8:,} events against reading the rows and `json.loads`"
    yield name, cost / base, f"{cost:.1f} s against {base:.1f} s"

    status = str(Path(sys.executable).with_name("trialog")), "status"
    imports, few, lots = side_by_side(
        5 if quick else 21,
        lambda: seconds(sys.executable, "-c", "import typer, sqlite_utils, pluggy"),
        lambda: seconds(*status, cwd=small.path),
        lambda: seconds(*status, cwd=large.path),
    )
    detail = f"{lots * 1000:.0f} ms against {few * 1000:.0f} ms"
    yield f"`status` on {many:,} experiments against 100", lots / few, detail
    detail = f"{few * 1000:.0f} ms against {imports * 1000:.0f} ms"
    yield "`status` against importing typer, sqlite-utils and pluggy", few / imports, detail


def flood(folder, quick):
    def peak(size):
        repo = repository(folder)
        verify = (
            f"yes 'a line of a very long log' | head -c {size}; echo; echo score: $(cat value.txt)"
        )
        driver = repo.spawn(
            *("run", "--scope", "value.txt", "--verify", verify, "--direction", "lower"),
            *("--judge", "greedy", "--agent-cmd", EDIT, "--iterations", "2", "--no-canary"),
        )
        _, code, usage = os.wait4(driver.pid, 0)
        assert code == 0, driver.stderr.read()
        stored = max(it.stat().st_size for it in (repo.path / ".git/trialog/blobs").glob("*/*"))
        return usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10), stored / 2**20

    (quiet, _), (loud, stored) = peak(100), peak(10**8 if quick else 10**9)
    detail = f"{loud - quiet:+.0f} MB; {stored:.1f} MB of output stored"
    yield "Peak memory when a run prints 1 GB, against one line", loud / quiet, detail


MEASURES = {it.__name__: it for it in (floor, growth, throughput, busy, reading, flood)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="smaller sizes")
    parser.add_argument("measures", nargs="*", help=", ".join(MEASURES))
    arguments = parser.parse_args()
    if len(arguments.measures) != 1:  # a process each, so that none inherits another's memory
        print("| Measure | Ratio | Detail |\n|---|---|---|", flush=True)
        for name in arguments.measures or MEASURES:
            subprocess.run(
                [sys.executable, __file__, name, *["--quick"] * arguments.quick], check=True
            )
        sys.exit()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["TRIALOG_CACHE_DIR"] = f"{folder}/cache"
        for name, ratio, detail in MEASURES[arguments.measures[0]](folder, arguments.quick):
            print(f"| {name} | {ratio:.2f} | {detail} |", flush=True)
