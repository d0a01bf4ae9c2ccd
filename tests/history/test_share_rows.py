"""Studies made from events, and rows that move between logs."""

from hashlib import sha256

import pytest
from msgspec.structs import replace

import trialog
from trialog import events as ev

CONFIG = trialog.Config(name="old", direction="lower")


def history(number, value, status):
    origin = ev.Origin("propose", (0,)) if number else ev.Origin("baseline")
    return [
        ev.ProposalMade(
            experiment=number, commit=None, tree=None, description=f"idea {number}", origin=origin
        ),
        ev.DecisionMade(
            experiment=number, status=status, reason="", value=value, promoted=status != "discard"
        ),
    ]


def rechained(rows):
    """What anyone can do: give edited rows a chain that fits."""
    made, previous = [], ""
    for it in rows:
        digest = sha256(it.payload.encode()).hexdigest()
        parts = previous, it.study, it.seq, it.kind, it.version, f"{it.time:.6f}", digest
        previous = sha256("\n".join(map(str, parts)).encode()).hexdigest()
        made.append(replace(it, digest=digest, hash=previous))
    return made


def edited(rows, index, old, new):
    assert old in rows[index].payload
    rows = list(rows)
    rows[index] = replace(rows[index], payload=rows[index].payload.replace(old, new))
    return rows


@pytest.fixture
def study(repo):
    events = history(0, 10.0, "baseline") + history(1, 5.0, "keep")
    return trialog.Study.from_events(CONFIG, events, repo.path)


@pytest.fixture
def other(make_repo):
    return trialog.Project(make_repo({"a": "a"}, "other").path)


def test_a_study_is_made_and_extended_all_or_nothing(study, repo):
    with pytest.raises(KeyError):
        study.extend(
            [*history(2, 7.0, "discard"), ev.DecisionMade(experiment=9, status="keep", reason="")]
        )
    assert list(study.state.experiments) == [0, 1]
    study.extend(history(2, 7.0, "discard"))
    status = repo.json("status")
    assert (status["mode"], status["best"], status["experiments"]) == ("import", 5, 2)
    assert repo.json("audit")["ok"]


def test_rows_arrive_once_and_stay_read_only(study, other):
    log = study.project.log
    assert trialog.Study.receive(log.dump(), other, source="a.jsonl") == 5
    early = log.dump()
    study.extend(history(2, 7.0, "discard"))
    assert trialog.Study.receive(log.dump(), other, source="a.jsonl") == 2
    assert trialog.Study.receive(early, other, source="a.jsonl") == 0
    assert trialog.Study.receive(log.dump(), study.project, source="a.jsonl") == 0
    assert other.log.dump() == log.dump() and other.log.replay() == log.replay()
    assert (log.source(), other.log.source()) == (None, "a.jsonl")
    assert [hit["number"] for hit in other.log.search("idea")].count(1) == 1
    with pytest.raises(trialog.UsageError, match="read-only"):
        trialog.Study("old", other).extend(history(3, 1.0, "keep"))


def test_bad_rows_leave_the_log_untouched(study, other):
    rows = study.project.log.dump()
    cases = {
        "was edited": edited(rows, 4, "5.0", "1.0"),
        "is missing": rows[:2] + rows[3:],
        "hash chain": [*rows[:-1], replace(rows[-1], time=1.0)],
        "malformed id": rechained([replace(it, study="../x") for it in rows]),
        "cannot name": rechained(edited(rows, 0, '"old"', '"a/b"')),
        "malformed name": rechained(edited(rows, 1, '"commit":null', '"commit":"--all"')),
        "do not replay": rechained(edited(rows, 4, '"experiment":1', '"experiment":8')),
        "cycle": rechained(edited(rows, 3, "[0]", "[1]")),
        "no events": [],
    }
    for message, bad in cases.items():
        with pytest.raises(trialog.TrialogError, match=message):
            trialog.Study.receive(bad, other, source="x")
    assert other.log.studies() == []


def test_one_id_never_has_two_histories(study, other):
    rows = study.project.log.dump()
    trialog.Study.receive(rows, other, source="x")
    with pytest.raises(trialog.TrialogError, match="differs"):
        trialog.Study.receive(rechained(edited(rows, 4, "5.0", "1.0")), other, source="x")
    note = replace(rows[-1], seq=6, kind="study.steered", payload='{"text":"Go left"}')
    with pytest.raises(trialog.TrialogError, match="repository's own"):
        trialog.Study.receive(rechained([*rows, note]), study.project, source="x")
    assert other.log.dump() == study.project.log.dump() == rows
