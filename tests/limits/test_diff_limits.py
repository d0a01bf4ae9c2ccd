"""Proposals with very many files or one huge file, wherever their diff is shown."""

import json

import pytest

from trialog.testing import scripted_agent

WIDE = "--scope", "data/**"
UNLIMITED = "--set", "size.lines=0", "--set", "size.files=0"


def files(count):
    return f"mkdir data; for n in $(seq {count}); do echo x > data/$n; done"


def test_the_size_verifier_passes_its_limit_and_rejects_one_more(capped, repo):
    agent = scripted_agent(
        "echo 9 > value.txt; mkdir data; seq 4999 > data/a",
        "seq 5001 > data/b",
        "echo 8 > value.txt; touch $(seq -f data/%g 499)",
        "touch $(seq -f data/more%g 501)",
    )
    capped.study(*WIDE, agent=agent, iterations=4)
    log = repo.json("log")[1:]
    assert [it["status"] for it in log] == ["keep", "rejected", "keep", "rejected"]
    assert "5,001 lines" in log[1]["reason"] and "501 files" in log[3]["reason"]


def test_a_dump_of_short_lines_is_counted_without_being_compared(capped, repo):
    repo.commit({"data/table": "1234567\n" * 1_100_000})
    agent = scripted_agent(
        "yes 1 | head -n 10000000 > data/dump",
        "echo 5 > value.txt; echo 8 >> data/table; truncate -s 9M data/weights",
    )
    capped.study(*WIDE, agent=agent, iterations=2)
    assert repo.statuses() == ["rejected", "keep"]
    assert "adds 10,000,000 lines" in repo.json("log")[1]["reason"]


def test_ten_thousand_files_are_kept_and_one_more_is_rejected(capped, repo):
    agent = scripted_agent(files(10_001), f"echo 5 > value.txt; {files(9999)}")
    capped.study(*WIDE, *UNLIMITED, agent=agent, iterations=2)
    rejected, kept = repo.json("log")[1:]
    assert "10,001 files, and the limit is 10,000" in rejected["reason"]
    assert kept["status"] == "keep"
    saved = repo.git("ls-tree", "-r", rejected["left_out_commit"], "data")
    assert len(saved.splitlines()) == 10_000
    assert capped("show", "2").out.count("diff --git") == 10_000
    capped("report", "--out", "report.html")
    page = (repo.path / "report.html").read_text()
    assert "9996 more" in page and len(page) < 200_000


@pytest.mark.slow
def test_a_huge_diff_is_cut_for_reading_and_stays_whole_in_git(capped, repo):
    line = "$(seq -s ' ' 300)"
    agent = scripted_agent(
        f"echo 9 > value.txt; mkdir data; yes {line} | head -c 100000000 > data/huge",
        f"echo 8 > value.txt; for n in $(seq 20); do yes {line} | head -c 5000000 > data/$n; done",
    )
    capped.study(*WIDE, *UNLIMITED, "--set", "max_proposal_mb=200", agent=agent, iterations=2)
    assert repo.statuses() == ["keep", "keep"]
    one = capped("show", "1", megabytes=200).out
    assert "data/huge" in one and "+9" in one and len(one) < 2000
    many = json.loads(capped("show", "2", "--json", megabytes=200).out)
    assert 7 * 2**20 < len(many["diff"]) < 9 * 2**20
    assert f"git diff {repo.json('log')[1]['commit'][:12]}" in many["diff"][-200:]
    assert repo.git("cat-file", "-s", f"{many['commit']}:data/huge") == "100000000"
    capped("report", "--out", "report.md", megabytes=200)
    assert len((repo.path / "report.md").read_text()) < 60_000
