"""Each command offers only what is proved, and shows provisional and withdrawn steps as such."""

import csv
import io
import shutil

import pytest

import trialog
from support.sharing import Clone
from support.standings import PROOFS, STATUSES, drive_until, mixed_study
from trialog.testing import scripted_agent
from trialog_kit.manual.hand import Hand
from trialog_kit.rejudge import rejudge
from trialog_sessions import server

TOGETHER = "proved only together with others"
# The same noise for the same seed and files, so that a study always takes the same course.
NOISY = (
    "python -c \"import os, random; value = float(open('value.txt').read()); "
    "print(random.Random(os.environ['TRIALOG_SEED'] + str(value)).gauss(value, 0.5))\""
)


@pytest.fixture
def mixed(tmp_path):
    return Clone(mixed_study(tmp_path).path)


def total(repo):
    return sum(int(it.read_text()) for it in repo.path.glob("*.txt"))


def test_every_view_tells_the_standings_apart(mixed, monkeypatch):
    for view in ("log", "tree"):
        rows = mixed.cli(view).splitlines()
        assert TOGETHER in rows[1] and "withdrawn" in rows[3] and "(proved alone)" in rows[5]
        assert "provisional" in rows[6] and "proved" not in rows[6]
    assert "its own gain is +4" in mixed.cli("show", "5")
    assert "None yet" in mixed.cli("show", "6")

    rows = list(csv.DictReader(io.StringIO(mixed.cli("export")), delimiter="\t"))[1:]
    assert [it["status"] for it in rows] == STATUSES
    assert [it["proof"] or None for it in rows] == PROOFS
    short = mixed.cli("export", "--format", "karpathy")
    assert short.count("\tkeep\t") == 4 and "discard\tfourth (provisional)" in short

    found = mixed.data("evals")
    assert (found["best"], found["gain"], found["champion"], found["provisional"]) == (93, 7, 85, 1)
    proofs = {it["number"]: it["proof"] for it in found["gains"]}
    assert proofs == {6: "not proved", 5: "proved alone", 2: TOGETHER, 1: TOGETHER}

    monkeypatch.chdir(mixed.path)
    assert (server.status()["best"], server.status()["champion"]) == (93, 6)
    assert [it["proof"] for it in server.log()["experiments"][1:]] == PROOFS

    assert "agrees with 7 decisions and differs on none" in mixed.cli("replay", "--judge", "race")
    assert mixed.data("audit")["ok"]


def test_the_report_claims_only_the_proved_steps(mixed, tmp_path):
    mixed.cli("report", "--out", str(page := tmp_path / "report.html"))
    top, _, rest = page.read_text().partition("<h2>Kept")
    kept, _, rest = rest.partition("<h2>Provisional")
    provisional, _, rest = rest.partition("<h2>Not kept")
    assert "-7.0%, experiment 5" in top and "result: 1 provisional step" in top
    assert top.count('<circle class="withdrawn"') == 2 + 1  # and one in the legend
    assert kept.count(TOGETHER) == 2 and kept.count("proved alone") == 1 and "fourth" not in kept
    assert "fourth" in provisional and "2 withdrawn" in rest and "trialog reproduce 5 " in rest

    mixed.cli("report", "--out", str(page := tmp_path / "report.md"))
    assert "Proved alone." in page.read_text() and "6, about 85: fourth" in page.read_text()
    (table := tmp_path / "table.tsv").write_text(mixed.cli("export"))
    mixed.cli("import", str(table), "--name", "back")
    assert [it["status"] for it in mixed.data("log", "back")[1:]] == STATUSES
    assert mixed.data("status", "back")["best"] == 93


def test_the_brief_says_what_is_provisional_and_what_was_withdrawn(mixed):
    mixed.cli("show", "4", "--brief")
    assert "- #3 provisional 81: lucky\n- #2 keep 97: second" in mixed.stdout
    assert "not proved yet" in mixed.stdout and "were not kept" not in mixed.stdout
    mixed.cli("show", "6", "--brief")
    assert "#3 withdrawn 81: lucky (Fresh runs do not bear it out" in mixed.stdout
    assert "#4" not in mixed.stdout and "not proved" not in mixed.stdout


def test_a_promotion_by_hand_settles_the_provisional_steps(repo):
    steps = [f"echo {it} > value.txt" for it in (9, 8, 7)]
    config = dict(scope=("value.txt",), verify="cat value.txt", direction="lower", canary=False)
    config |= dict(agent_cmd=scripted_agent(*steps, "sleep 600"))
    study = trialog.Study.start(trialog.Config(**config), repo.path)
    assert drive_until(study, 3).provisional == {1, 2, 3}
    Hand(study).promote(2)
    assert repo.statuses() == ["keep", "keep", "withdrawn"]
    assert (study.state.best, study.state.champion, study.state.provisional) == (2, 2, set())
    repo.trialog("apply")
    assert (repo.path / "value.txt").read_text() == "8\n"


def test_a_lost_study_comes_back_with_its_unproved_steps_apart(mixed):
    shutil.rmtree(mixed.path / ".git/trialog")
    mixed.trialog("audit", "--recover")
    assert mixed.statuses()[-2:] == ["keep", "provisional"]
    mixed.cli("apply")
    assert total(mixed) == 93
    mixed.cli("apply", "--unproved")
    assert total(mixed) == 85


def test_race_agrees_with_its_own_record_through_noise_and_flakes(repo, tmp_path):
    flake = f"if grep -qx 6 value.txt && mkdir {tmp_path}/once; then exit 1; fi"
    steps = [f"echo {it} > value.txt" for it in (8, 8.1, 6, "broken", 5.8, 9)]
    settings = {"race": {"run_cost": 0.1}}
    (clone := Clone(repo.path)).commit({"measure.sh": f"{flake}\n{NOISY}\n"})
    state = clone.study("noisy", *steps, verify="sh measure.sh", settings=settings, repairs=0)
    assert state.experiments[3].runs[0].exit_code == 1 and state.experiments[3].measurements
    found = rejudge(trialog.Project(repo.path), state.id, "race")[0]
    judged = sum(it.value is not None for it in state.experiments.values())
    assert (found["agreed"], found["first_difference"], found["undecided"]) == (judged, None, [])


def test_only_the_interval_of_the_proof_is_shown(repo, tmp_path):
    clone, settings = Clone(repo.path), {"race": {"run_cost": 0.1}}
    state = clone.study("noisy", "echo 5 > value.txt", verify=NOISY, settings=settings)
    clone.cli("report", "--out", str(page := tmp_path / "report.html"))
    shown = page.read_text() + clone.cli("show", "1") + clone.cli("evals")
    proof, search = (state.experiments[1].evidence[it] for it in ("proof", "interval"))
    # In the report's verdict, its tile and its keep, and in `show`.
    assert shown.count(f"{proof['low']:+.3g} to {proof['high']:+.3g}") == 4
    assert f"{search[0]:+.3g} to {search[1]:+.3g}" not in shown
