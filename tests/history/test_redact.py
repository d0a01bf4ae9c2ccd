"""`redact`, and what `push` takes for a secret."""

import fcntl
import sqlite3
from hashlib import sha256

import pytest
from msgspec.structs import replace

import trialog
from support.sharing import Clone, clones, holders, objects
from trialog import events as ev
from trialog.store import chain
from trialog_history import leaks

SECRET = "zq8xw7plk3vvm91"


@pytest.fixture
def leaky(tmp_path):
    """A verify command that prints the secret and does not hold it."""
    (tmp_path / "key").write_text(f"password={SECRET}\n")
    return f"cat {tmp_path}/key >&2; cat value.txt"


def test_the_bytes_are_gone_and_the_study_goes_on(repo, leaky, tmp_path):
    a = Clone(repo.path)
    steps = "echo 5 > value.txt", "echo 7 > value.txt", "echo 1 > value.txt"
    a.study("speed", *steps, verify=leaky, iterations=2)
    (tmp_path / "key").write_text("")
    held = trialog.Study(None, a.path)
    held.steer(f"Log in with {SECRET}")
    trialog.Hand(held).describe(2, f"Tried {SECRET} there")
    held.record("note.made", {"deep": [{"text": SECRET}]})
    held.project.log.blobs.put(f"named by no event: {SECRET}")
    before, heads = a.data("replay"), [row.hash for row in a.log.dump()]
    assert "Would redact" in a.cli("redact", SECRET, "--dry-run")
    assert a.log.search(SECRET) and a.data("replay") == before

    said = a.cli("redact", stdin=f"{SECRET}\n")
    assert "Redacted" in said and "still in" not in said and SECRET not in said
    assert holders(a.log.folder, SECRET) == holders(a.log.folder, SECRET[3:]) == []
    assert a.data("replay") == before | {"events": before["events"] + 1}
    assert [row.hash for row in a.log.dump()][:-1] == heads
    assert "password=[secret]" in a.cli("show", "1", "--output") and a.log.search("Tried")
    audit = a.data("audit")
    assert audit["ok"] and "is a redaction" in audit["notes"][0]

    assert held.state.notes == ["Log in with [secret]"]  # opened before the redaction
    held.reconfigure({"iterations": 3})
    assert held.drive().champion == 3
    a.cli("redact", "Log in with")
    assert a.data("audit")["ok"] and holders(a.log.folder, SECRET) == []
    assert "No event" in a.cli("redact", SECRET)


def test_no_result_can_be_redacted_and_no_edit_hidden(repo):
    a = Clone(repo.path)
    state = a.study("speed", "echo 5.1234567 > value.txt")
    a.cli("steer", SECRET)
    rows = a.log.dump()
    for text in ("5.1234567", "baseline", "iterations", "value.txt", state.base):
        assert "Only free text" in a.cli("redact", text, expect=1)
    for text in ("short", "", "x" * 100_001):
        a.cli("redact", stdin=text, expect=2)
    with (a.log.folder / "locks" / state.id).open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert "trialog stop" in a.cli("redact", SECRET, expect=1)
    assert a.log.dump() == rows

    db = sqlite3.connect(a.log.folder / "log.db", isolation_level=None)
    edit = "UPDATE events SET payload = replace(payload, ?, ?) WHERE kind = 'study.steered'"
    db.execute(edit, ('"}', '!"}'))
    assert "damaged" in a.cli("redact", SECRET, expect=1)
    assert "damaged" in a.cli("fork", expect=1)
    db.execute(edit, ('!"}', '"}'))
    a.cli("redact", SECRET)
    db.execute(edit, ('"}', '!"}'))
    assert "was edited" in a.cli("audit", expect=1)


def test_push_refuses_a_secret_and_carries_its_redaction(repo, leaky):
    remote, a, b = clones(repo)
    a.study("speed", verify=leaky)
    a.cli("steer", f"password={SECRET}")
    said = a.cli("push", expect=1)
    assert "study.steered" in said and "output of event" in said and SECRET not in said
    assert SECRET.encode() not in objects(remote)
    a.cli("push", "--allow-secrets")
    b.cli("pull")
    stale = a.log.dump()
    assert holders(b.log.folder, SECRET)

    assert "revoke" in a.cli("redact", "--likely")
    assert "earlier copy is replaced" in a.cli("push")
    assert SECRET.encode() not in objects(remote, "--all") + objects(a)
    b.cli("pull")
    trialog.Study.receive(stale, b.path, source="old.jsonl")
    assert holders(b.log.folder, SECRET) == [] and SECRET.encode() not in objects(b)
    assert b.data("replay") == a.data("replay") and b.data("audit") == a.data("audit")
    assert b.data("audit")["ok"]
    b.cli("fork", "--yes")
    assert b.data("audit")["ok"] and b.data("audit")["notes"]


def test_it_says_what_it_cannot_remove(repo, tmp_path):
    _, a, b = clones(repo)
    (tmp_path / "key").write_text(SECRET)
    edit = f"echo 5 > value.txt; cat {tmp_path}/key > other.txt; cat other.txt"
    a.study("speed", edit, scope=("*.txt",))
    a.cli("push", "--dry-run")  # it has no shape that would give it away
    commit = a.log.replay().experiments[1].commit[:12]
    trialog.Study.receive(a.log.dump(), b.path, source="x")
    assert "only its owner" in b.cli("redact", SECRET, expect=1)
    assert f"1 commit ({commit})" in a.cli("redact", SECRET)
    assert f"commit {commit}: a secret that you redacted" in a.cli("push", expect=1)

    (tmp_path / "key").write_text("AKIA" + "A1" * 8)
    a.study("cloud", edit.removesuffix("; cat other.txt"), scope=("*.txt",))
    assert a.log.replay("cloud").experiments[1].status == "rejected"
    assert "Pushed" in a.cli("push", "--study", "cloud") and b"AKIAA1" not in objects(a)


def test_push_searches_the_commits_that_a_study_starts_from(repo):
    _, a, _ = clones(repo)
    commit = a.commit({"db.ini": f"password={SECRET}\n"})
    a.study("speed", "true")
    said = a.cli("push", expect=1)
    assert f"commit {commit[:12]}: a password" in said, said
    assert "A commit cannot be redacted" in said


def test_a_forged_redaction_cannot_change_a_pulled_result(repo, make_repo):
    a, other = Clone(repo.path), make_repo({"a": "a"}, "other").path
    a.study("speed", "echo 5 > value.txt")
    rows = a.log.dump()
    trialog.Study.receive(rows, other, source="x")
    for kind, old, new in (("decision.made", "10.0", "99.0"), ("proposal.made", "step", "leap")):
        row = next(it for it in rows if it.kind == kind and old in it.payload)
        forged = replace(row, payload=row.payload.replace(old, new))
        marker = f'{{"digests":{{"{row.seq}":"{sha256(forged.payload.encode()).hexdigest()}"}}}}'
        last = chain.following(rows[-1], row.study, ev.StudyRedacted.kind, 1, row.time, marker)
        with pytest.raises(trialog.TrialogError, match="more than text"):
            sent = [*(forged if it is row else it for it in rows), last]
            trialog.Study.receive(sent, other, source="x")
    assert trialog.Project(other).log.dump() == rows


def test_what_looks_like_a_secret(repo, monkeypatch):
    monkeypatch.setenv("MY_API_KEY", "correct-horse-battery")
    log = Clone(repo.path).log
    for text, secret in {
        "postgres://me:{}@db/x": "s3cr3tpass",
        '{{"text":"a\\n\\"api_key\\": \\"{}\\""}}': "9f8e7d6c5b4a39281706",
        "curl -H 'Authorization: Bearer {}'": "abcDEF123456abcDEF123456",
        "key={}.": "correct-horse-battery",
        "x {} y": "ghp_" + "a1" * 18,
        "?key={}&b": "AIza" + "b" * 35,
    }.items():
        assert [it.secret for it in leaks.find(log, "", text.format(secret))] == [secret]
    for text in (
        "ms_per_token: 0.00012345678901234e-05",
        "eos_token = tokenizer_version2.eos_token",
        "pad_token=extra_id_100_sentinel",
        "password = read_password2(prompt)",
        "password=$DB_PASSWORD2 https://user:${TOKEN_VALUE}@host password=[secret]",
        "token: 12345678901234567890",
    ):
        assert list(leaks.find(log, "", text)) == []
