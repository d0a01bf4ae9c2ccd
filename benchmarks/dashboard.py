"""How long the dashboard takes to open a study of 10,000 experiments, against one of 100.

python benchmarks/dashboard.py [--quick]      (needs playwright, and `chromium` on PATH)
"""

import argparse
import os
import random
import shutil
import sys
import tempfile
from pathlib import Path
from statistics import median

import msgspec
from playwright.sync_api import sync_playwright

import trialog
from trialog import events as ev
from trialog.store.writer import StudyWriter
from trialog.testing import Repository

LIMIT = 3
# Milliseconds from the start of navigation to the frame after the chart and the table are drawn.
WATCH = """window.opened = new Promise((resolve) => {
    new MutationObserver((changes, observer) => {
        if (!document.querySelector(".plot canvas") || !document.querySelector("main td")) return;
        observer.disconnect();
        requestAnimationFrame(() => setTimeout(() => resolve(performance.now())));
    }).observe(document, { childList: true, subtree: true });
})"""


def history(count):
    """Eight events for each experiment. One in 25 is kept, and one in 20 crashes."""
    blob, commit, chance, best, champion = "b" * 64, "c" * 40, random.Random(0), 3.0, 0
    config = trialog.Config(name="study", verify="python train.py", direction="lower")
    yield ev.StudyStarted(config=msgspec.to_builtins(config), base=commit)
    yield ev.ProposalMade(
        experiment=0,
        commit=commit,
        tree=commit,
        description="baseline",
        origin=ev.Origin("baseline"),
    )
    yield ev.DecisionMade(experiment=0, status="baseline", reason="", value=best, promoted=True)
    for n in range(1, count + 1):
        status = chance.choices(["keep", "crash", "discard"], [4, 5, 91])[0]
        values = {"keep": best * 0.997, "discard": best + chance.expovariate(20)}
        value, turn, run = values.get(status), f"s{n}", f"run-{n}"
        origin = ev.Origin("propose", (champion,), champion)
        change, idea = ev.Change("train.py", "M", "100644", 3, 1), "A longer warm-up helps. " * 8
        yield ev.SessionStarted(
            session=turn, harness="command", brief=blob, model="", experiment=n, origin=origin
        )
        yield ev.SessionFinished(
            session=turn, outcome="ok", usage=ev.Usage(9000, 800, 0, 0.04), transcript=blob
        )
        yield ev.ProposalMade(
            experiment=n,
            commit=commit,
            tree=f"{n:040}",
            description=f"Idea {n}",
            origin=origin,
            hypothesis=idea,
            session=turn,
            changes=(change,),
        )
        yield ev.VerificationRecorded(verifier="scope", experiment=n)
        yield ev.RunRequested(
            run=run,
            purpose="verify",
            commit=commit,
            command=config.verify,
            seed=n,
            experiment=n,
            subject=n,
            slot=0,
            timeout=60.0,
        )
        yield ev.RunFinished(
            run=run,
            outcome="exited",
            exit_code=0,
            duration=0.5,
            output=blob,
            stdout=blob,
            files={},
            host="host",
        )
        yield ev.VerificationRecorded(verifier="metric", experiment=n, run=run, value=value)
        reason = f"{value} against the champion's {best}."
        yield ev.DecisionMade(
            experiment=n,
            status=status,
            reason=reason,
            value=value,
            promoted=status == "keep",
            evidence={"noise": 0.01},
        )
        if status == "keep":
            best, champion = value, n
    yield ev.StudyStopped(reason="iterations", finished=True, text="The limit is reached.")


def repository(folder, count):
    repo = Repository(Path(folder, str(count)), {"train.py": ""})
    StudyWriter(trialog.Project(repo.path).log, "f" * 16).append(*history(count))
    return repo


def open_once(browser, repo, count):
    """Seconds, with a new server and a new browser profile, so that nothing is cached."""
    server = repo.spawn("up", "--no-browser", "--port=0")
    try:
        address = server.stdout.readline().strip()
        with browser.new_context() as context:
            page = context.new_page()
            page.add_init_script(WATCH)
            page.goto(address)
            seconds = page.evaluate("window.opened") / 1000
            assert page.locator("main td").first.inner_text() == str(count)
            assert f"{count + 1:,} experiments" in page.get_attribute(".plot", "aria-label")
        return seconds
    finally:
        server.terminate()
        server.communicate()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="fewer rounds")
    rounds = 3 if parser.parse_args().quick else 11
    if not (chromium := shutil.which("chromium")):
        sys.exit("This benchmark needs `chromium` on PATH.")
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as driver:
        os.environ["HOME"] = os.environ["XDG_STATE_HOME"] = folder
        browser = driver.chromium.launch(executable_path=chromium)
        repos = {count: repository(folder, count) for count in (100, 10_000)}
        # Alternating rounds, so that a change in load hits both alike.
        times = [[open_once(browser, repos[n], n) for n in repos] for _ in range(rounds)]
        browser.close()
    few, many = map(median, zip(*times, strict=True))
    print("| Measure | Ratio | Detail |\n|---|---|---|")
    detail = f"{many * 1000:.0f} ms against {few * 1000:.0f} ms"
    print(f"| The dashboard opens 10,000 experiments against 100 | {many / few:.2f} | {detail} |")
    sys.exit(many / few > LIMIT)
