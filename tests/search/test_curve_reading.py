"""The curve that is recorded for what training scripts print."""

import json
from math import isclose
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

import trialog
from trialog_builtin.early_stop.reader import Reader

VERIFIER = trialog.Plugins().build("verifier", "curve", trialog.Config())
HEADER = "2025-03-01 10:00:00 INFO epochs: 10, batch size: 32, lr=3e-4\nparameters: 10.65M\n"


def recorded(text, purpose="verify", hidden=False):
    run = trialog.Run("r", purpose, "", "", 0, hidden=hidden)
    found = VERIFIER.read(trialog.State(), run, SimpleNamespace(text=text))
    return found and found.details["curve"]


def bar(done, total):
    return f"\r{100 * done // total:3}%|██▌  | {done}/{total} [00:{done % 60:02}<01:30,  9.91it/s"


# Each prints the loss `v` for the i-th tenth of a run: the series' name, axis and last place.
LOGS = {
    "plain": (lambda i, v: f"step {i}0 | train_loss {v}\n", "train_loss", "step", 100),
    "total": (lambda i, v: f"step:{i}/10 loss:{v} time:{i}7ms\n", "loss", "share", 1),
    "nanoGPT": (
        lambda i, v: f"iter {i}0: loss {v}, time {i}3.51ms, mfu 1{i}.2%\n",
        *("loss", "step", 100),
    ),
    "autoresearch": (
        lambda i, v: (
            f"\rstep {i:05d} ({10 * i:.1f}%) | loss: {v} | lrm: 0.{i} | dt: 31{i}ms | tok/sec: "
            f"1,691,25{i} | mfu: 3{i}.8% | epoch: 1 | remaining: {300 - i}s    "
        ),
        *("loss", "share", 1),
    ),
    "Keras": (
        lambda i, v: (
            f"Epoch {i}/10\n\r 7/50 [=>....] - ETA: 3s - loss: {v}{chr(8) * 30}"
            f"\r\x1b[1m50/50\x1b[0m \x1b[32m━━━━\x1b[0m 1s 10ms/step - loss: {v}\n"
        ),
        *("loss", "share of epochs", 1),
    ),
    "tqdm": (lambda i, v: f"{bar(i, 10)}, loss={v}]", "loss", "share", 1),
    "Lightning": (
        lambda i, v: f"\rEpoch {i - 1}: {bar(50, 50)[1:]}, v_num=3, train_loss={v}]",
        *("train_loss", "epoch", 10),
    ),
    "Trainer": (
        lambda i, v: (
            f"{bar(i, 10)}]\n{{'loss': '{v}', 'learning_rate': {i}e-05, 'epoch': {0.3 * i:.1f}}}\n"
        ),
        *("loss", "share", 1),
    ),
    "Trainer without bars": (
        lambda i, v: f"{{'loss': {v}, 'learning_rate': {i}e-05, 'epoch': {0.3 * i:.1f}}}\n",
        *("loss", "epoch", 3),
    ),
    "JSON": (
        lambda i, v: json.dumps({"train/loss": v, "global_step": i, "time": i}) + "\n",
        *("train/loss", "step", 10),
    ),
    "epochs": (lambda i, v: f"Epoch {i}/10 - Val Loss: {v}\n", "val loss", "share of epochs", 1),
    "PyTorch tutorial": (
        lambda i, v: f"Epoch [{(i + 1) // 2}/5], Step [{(2 - i % 2) * 300}/600], Loss: {v}\n",
        *("loss", "share of epochs", 1),
    ),
    "PyTorch example": (
        lambda i, v: f"Train Epoch: {(i + 1) // 2} [{(2 - i % 2) * 30}/60 (5%)]\tLoss: {v}\n",
        *("loss", "epoch", 6),
    ),
    "XGBoost": (lambda i, v: f"[{i}0]\tvalid-rmse:{v}\n", "valid-rmse", "step", 100),
    "LightGBM": (lambda i, v: f"[{i}]\tvalid_0's l2: {v}\n", "valid_0's l2", "step", 10),
    "CatBoost": (lambda i, v: f"{i}:\tlearn: {v}\ttotal: {i}ms\n", "learn", "step", 10),
    "scikit-learn": (lambda i, v: f"Iteration {i}, loss = {v}\n", "loss", "step", 10),
    "logging": (
        lambda i, v: f"[2025-03-01 10:00:{i:02},123] INFO step={i},000 loss={v:e}\n",
        *("loss", "step", 10_000),
    ),
}


@pytest.mark.parametrize("log", LOGS)
def test_a_usual_log_needs_no_setting(log):
    line, name, axis, last = LOGS[log]
    losses = [round(4 / i, 3) for i in range(1, 11)]
    curve = recorded(HEADER + "".join(map(line, range(1, 11), losses)) + "\nscore: 3\n")
    assert list(curve) == [name]
    assert curve[name]["axis"] == axis and isclose(curve[name]["at"][-1], last)
    assert list(dict.fromkeys(curve[name]["values"])) == losses


@pytest.mark.parametrize(
    "text",
    [
        "",
        "score: 3\n",
        "".join(f"tests/test_{i}.py ....  [{i}0%]\n" for i in range(10)) + "10 passed in 3.1s\n",
        "".join(f"case {i}: score {i * i}\n" for i in range(10)),
        "".join(f"step {i % 3} loss {i}\n" for i in range(30)),
        "step 1 " + "9" * 10**6,
    ],
    ids=range(6),
)
def test_other_output_has_no_curve(text):
    assert recorded(text) is None


def test_only_verify_runs_that_are_not_hidden_are_recorded():
    text = "".join(f"step {i} loss {i}\n" for i in range(9))
    assert recorded(text)
    assert not recorded(text, hidden=True) and not recorded(text, "holdout")


def test_a_long_and_wide_log_is_stored_small():
    header = "epoch 0\n" + "".join(f"option_{i}: {i}\n" for i in range(99))
    norms = " ".join(f"norm_{i} {{0}}" for i in range(9))
    text = "".join(f"step {i} {norms.format(i)} loss {i}\n" for i in range(5000))
    curve = recorded(header + text)
    assert list(curve) == ["loss", "norm_0", "norm_1", "norm_2"]
    assert len(json.dumps(curve)) < 2000
    assert curve["loss"]["values"] == pytest.approx(curve["loss"]["at"], abs=8)


def test_a_moving_window_of_output_is_read_once_and_whole():
    text, reader = "".join(f"step {i} loss {i / 8}\n" for i in range(300)), Reader()
    for end in range(0, len(text) + 97, 97):
        reader.follow(text[:end][-1000:])
    assert reader.points("loss", "step") == [(i, i / 8) for i in range(300)]


WORDS = "step", "epoch", "loss", "nan", "-inf", "1e999", "9" * 400, "0", "1", "7", "٣", "İ"


@given(st.lists(st.sampled_from([*WORDS, *" /%:,.[]\n\r", "\nstep 3 loss ", "\nepoch "])))
def test_any_text_gives_a_curve_that_can_be_stored(words):
    text = "".join(f"{''.join(words)}\nstep {i} loss {i}{''.join(words[:2])}\n" for i in range(9))
    json.dumps(recorded(text), allow_nan=False)
