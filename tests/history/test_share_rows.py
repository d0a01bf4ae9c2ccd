"""Studies made from events, and rows that move between logs."""

from hashlib import sha256

import msgspec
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


def revised(number, status, **fields):
    return ev.DecisionRevised(experiment=number, status=status, **fields)


def confirmed(number, **fields):
    figures = dict(gain=5.0, low=4.0, high=6.0, level=0.95, runs=4, text="Improved.", proved=True)
    return ev.StudyConfirmed(champion=number, **figures | fields)


def followed_by(rows, events):
    for it in events:
        payload, seq = msgspec.json.encode(it).decode(), len(rows) + 1
        rows = [
            *rows,
            replace(rows[-1], seq=seq, kind=it.kind, version=it.version, payload=payload),
        ]
    return rechained(rows)


def circle():
    """Experiments 2 and 3, each the other's parent, and a champion that grew from them."""
    for number, parent, status in ((2, 3, "discard"), (3, 2, "discard"), (4, 3, "provisional")):
        proposal, decision = history(number, 1.0, status)
        yield from (replace(proposal, origin=ev.Origin("propose", (parent,))), decision)


@pytest.mark.parametrize(
    "events",
    [
        [revised(9, "withdrawn")],
        [revised(0, "withdrawn")],
        [revised(1, "discard")],
        [revised(1, "withdrawn"), revised(1, "keep")],
        [revised(1, "withdrawn", proof="alone")],
        [revised(1, "withdrawn", followup="plan")],
        [history(2, 1.0, "keep")[0], revised(2, "pending", followup="merge")],
        [*history(2, 20.0, "discard"), revised(2, "keep", proof="alone")],
        [*circle(), revised(4, "withdrawn")],
        [confirmed(9), confirmed(1)],
        [confirmed(-1, proved=False)],
        [*history(2, 20.0, "discard"), confirmed(2)],
        [confirmed(1, low=7.0)],
        [confirmed(1, level=95.0)],
    ],
)
def test_a_revision_or_a_proof_that_does_not_fit_is_refused(study, other, events):
    rows = study.project.log.dump()
    with pytest.raises(trialog.TrialogError, match="do not replay, at event"):
        trialog.Study.receive(followed_by(rows, events), other, source="origin")
    assert other.log.studies() == []
    sound = [revised(1, "keep", proof="alone"), confirmed(1)]
    trialog.Study.receive(followed_by(rows, sound), other, source="origin")
    assert other.log.replay().experiments[1].proof == "alone"
