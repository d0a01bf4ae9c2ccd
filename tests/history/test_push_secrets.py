"""Commits that hold a secret, which the study did not know when it made them."""

import pytest

from support.sharing import clones, objects
from trialog_history import leaks

WORDS = "correct-horse-battery"  # only a variable gives it away
RANDOM = "madeup7f3a9c1e5b2d48aa"


@pytest.fixture
def writing(tmp_path):
    """An agent's step that sets the value, and writes a secret that its command does not hold."""

    def step(value, secret):
        (tmp_path / secret[:4]).write_text(f'k = "{secret}"\n')
        return f"echo {value} > value.txt; cat {tmp_path}/{secret[:4]} >> other.txt"

    return step


def test_such_a_commit_stays_here_from_any_shell(repo, writing, monkeypatch):
    remote, a, b = clones(repo)
    state = a.study("speed", "echo 5 > value.txt", writing(7, WORDS), scope=("*.txt",))
    with monkeypatch.context() as shell:
        shell.setenv("MY_API_KEY", WORDS)
        said = a.cli("push", "--dry-run")
    assert f"commit {state.experiments[2].commit[:12]}, other.txt" in said and WORDS not in said
    assert "not sent: 1 commit with a secret" in a.cli("push", "--allow-secrets")
    assert WORDS.encode() not in objects(remote)
    b.cli("pull")
    assert b.data("audit")["ok"] and "not stored" in b.cli("show", "2")
    b.cli("fork", "--yes")
    assert "Pushed" in b.cli("push") and b.data("audit")["ok"]


def test_kept_work_with_a_secret_of_the_env_file(repo, writing, tmp_path):
    remote, a, b = clones(repo)
    a.study("speed", writing(5, WORDS), "echo 3 > value.txt", scope=("*.txt",))
    a.cli("steer", f"Use {WORDS}")
    a.write({".env": f"MY_API_KEY={WORDS}\n"})
    assert "redact" in a.cli("export", "--format", "jsonl", expect=1)
    a.cli("redact", "--likely")
    assert WORDS not in a.cli("export", "--format", "jsonl")
    (a.path / ".env").unlink()
    a.cli("report", "--out", str(tmp_path / "report.html"))
    assert WORDS not in (tmp_path / "report.html").read_text()
    assert "Nothing was sent" in a.cli("push", expect=1)
    assert "2 commits, kept work among them" in a.cli("push", "--allow-secrets")
    assert WORDS.encode() not in objects(remote)
    b.cli("pull")
    b.cli("fork", "--yes", expect=2)

    a.git("merge", "--quiet", "trialog/speed")
    a.study("later", "true")
    assert "It starts from commit" in a.cli("push", "--allow-secrets", expect=1)
    assert WORDS.encode() not in objects(remote)


def test_a_random_string_stops_the_push_where_no_variable_is_set(repo, writing, tmp_path):
    remote, a, _ = clones(repo)
    a.study("speed", writing(5, RANDOM), scope=("*.txt",))
    assert "perhaps a key" in a.cli("push", expect=1)
    a.cli("report", "--out", str(tmp_path / "report.md"))
    assert RANDOM not in (tmp_path / "report.md").read_text()
    assert RANDOM.encode() not in objects(remote)


def test_what_the_user_committed_holds_nothing_back(repo, writing, monkeypatch):
    repo.commit({"other.txt": f"{RANDOM}\n"})
    _, a, _ = clones(repo)
    a.study("speed", writing(5, RANDOM), scope=("*.txt",))
    monkeypatch.setenv("MY_API_KEY", RANDOM)
    assert "not sent" not in a.cli("push")


def test_which_strings_in_code_look_like_a_key():
    for code in ('k = "{}"', "k: {}", "K={}\n", "connect('{}', 3)", "{}"):
        assert leaks.random_literals(code.format(RANDOM)) == {RANDOM}
    assert leaks.random_literals(f'wandb.login(key="{"0a1b" * 10}")') == {"0a1b" * 10}
    for text in (
        *("0a1b" * 10, "123e4567-e89b-12d3-a456-426614174000", "resnet50_v2_fp16_384x384"),
        *("Qwen2-VL-7B-Instruct-AWQ", "conv2d_3x3_block1", "0x9E3779B97F4A7C15"),
    ):
        assert leaks.random_literals(f'name = "{text}"') == set()
