"""A small real training run: a character-level language model on Python's own help text."""

import os
import time
from dataclasses import dataclass, replace
from functools import cache
from math import cos, pi
from pydoc_data.topics import topics
from random import Random

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"  # before NumPy loads
import numpy as np

LETTERS = " abcdefghijklmnopqrstuvwxyz.,_()\"'"
EVERY = 25  # steps between two printed lines


@dataclass(frozen=True)
class Settings:
    """One way to train. The defaults are a fair first try."""

    steps: int = 2000
    batch: int = 48
    context: int = 5
    embedding: int = 12
    width: int = 96
    activation: str = "relu"
    scale: float = 1.0  # of the first weights
    rate: float = 0.005
    schedule: str = "cosine"
    warmup: float = 0.02  # share of the steps
    momentum: float = 0.9
    decay: float = 0.01
    dropout: float = 0.0
    seed: int = 0


CHOICES = {
    "steps": (1200, 1500, 2500, 3000),
    "batch": (16, 32, 64, 96),
    "context": (2, 3, 4, 8),
    "embedding": (4, 8, 16, 24),
    "width": (24, 48, 128, 160),
    "activation": ("tanh",),
    "scale": (0.1, 0.3, 2.0, 4.0),
    "rate": (0.0005, 0.001, 0.002, 0.01, 0.02, 0.05),
    "schedule": ("constant", "linear", "late", "stairs"),
    "warmup": (0.0, 0.1, 0.2, 0.4),
    "momentum": (0.0, 0.5, 0.98),
    "decay": (0.0, 0.1, 1.0),
    "dropout": (0.05, 0.1, 0.3),
}
FINE_CHOICES = {
    "scale": (0.5, 0.7, 1.4, 2.0),
    "rate": (0.003, 0.004, 0.0045, 0.006, 0.007, 0.01),
    "schedule": ("linear", "late", "stairs"),
    "warmup": (0.005, 0.01, 0.05, 0.1, 0.2),
    "momentum": (0.7, 0.8, 0.95, 0.97),
    "decay": (0.0, 0.03, 0.1, 0.3),
}
SCHEDULES = {
    "constant": lambda done: 1.0,
    "cosine": lambda done: (1 + cos(pi * done)) / 2,
    "linear": lambda done: 1 - done,
    "late": lambda done: min(1.0, 5 * (1 - done)),
    "stairs": lambda done: 0.1 ** ((done > 0.6) + (done > 0.85)),
}


@dataclass(frozen=True)
class Result:
    """What a run printed, its validation loss, and the processor time that it took."""

    text: str
    value: float
    seconds: float


def varied(count, seed):
    """Settings that each differ from the defaults in two to five ways, and in their seed."""
    random = Random(seed)

    def changes():
        names = random.sample(list(CHOICES), random.randint(2, 5))
        return {name: random.choice(CHOICES[name]) for name in names}

    return [replace(Settings(seed=random.getrandbits(31)), **changes()) for _ in range(count)]


def tuned(count, seed):
    """Settings that share one seed, and so their batches, and differ in one or two small ways."""
    random, first = Random(seed), Settings(seed=seed)

    def changes():
        names = random.sample(list(FINE_CHOICES), random.randint(1, 2))
        return {name: random.choice(FINE_CHOICES[name]) for name in names}

    settings = {}
    while len(settings) < count:
        settings[replace(first, **changes())] = None
    return list(settings)


@cache
def _data():
    """Windows of nine letters, to train on and to validate on."""
    text = " ".join(" ".join(topics.values()).lower().split())
    codes = np.array([LETTERS.index(it) for it in text if it in LETTERS])
    windows = np.lib.stride_tricks.sliding_window_view(codes, 9)
    held = np.arange(len(windows)) // 500 % 10 == 0
    return windows[~held], windows[held][::5]


def _forward(settings, weights, windows, mask=1.0):
    table, first, bias, second, offset = weights
    inputs = table[windows[:, -1 - settings.context : -1]].reshape(len(windows), -1)
    sums = inputs @ first + bias
    hidden = np.maximum(sums, 0) if settings.activation == "relu" else np.tanh(sums)
    logits = (hidden * mask) @ second + offset
    odds = np.exp(logits - logits.max(1, keepdims=True))
    odds /= odds.sum(1, keepdims=True)
    loss = -np.log(odds[np.arange(len(windows)), windows[:, -1]] + 1e-30).mean()
    return float(loss), inputs, hidden, odds


def _gradient(settings, weights, windows, mask):
    loss, inputs, hidden, error = _forward(settings, weights, windows, mask)
    error[np.arange(len(windows)), windows[:, -1]] -= 1
    error /= len(windows)
    slope = hidden > 0 if settings.activation == "relu" else 1 - hidden * hidden
    back = error @ weights[3].T * mask * slope
    letters = np.eye(len(LETTERS), dtype="f")[windows[:, -1 - settings.context : -1].ravel()]
    table = letters.T @ (back @ weights[1].T).reshape(len(letters), -1)
    parts = table, inputs.T @ back, back.sum(0), (hidden * mask).T @ error, error.sum(0)
    return loss, np.concatenate([it.ravel() for it in parts])


def train(settings):
    """Train with AdamW. A line such as `step 120 | train_loss 2.31` has the mean since the last."""
    (training, validation), s = _data(), settings
    began, random = time.process_time(), np.random.default_rng(s.seed)
    size, fan = len(LETTERS), s.context * s.embedding
    shapes = (size, s.embedding), (fan, s.width), (s.width,), (s.width, size), (size,)
    spreads = 1, s.scale / fan**0.5, 0, s.scale / s.width**0.5, 0
    parts = [random.normal(0, it, shape).ravel() for it, shape in zip(spreads, shapes, strict=True)]
    flat = np.concatenate(parts).astype("f")
    views = np.split(flat, np.cumsum([len(it) for it in parts])[:-1])
    weights = [it.reshape(shape) for it, shape in zip(views, shapes, strict=True)]
    mean, square, lines, total = np.zeros_like(flat), np.zeros_like(flat), [], 0.0
    for step in range(1, s.steps + 1):
        windows, mask = training[random.integers(len(training), size=s.batch)], 1.0
        if s.dropout:
            mask = (random.random((s.batch, s.width)) > s.dropout).astype("f") / (1 - s.dropout)
        loss, gradient = _gradient(s, weights, windows, mask)
        gradient += 1e-12  # keeps the moments of unused weights from slow, subnormal numbers
        rate = s.rate * min(1, step / (s.warmup * s.steps + 1))
        rate *= SCHEDULES[s.schedule]((step - 1) / s.steps)
        mean += (1 - s.momentum) * (gradient - mean)
        square += 0.01 * (gradient * gradient - square)
        move = mean / (1 - s.momentum**step) / (np.sqrt(square / (1 - 0.99**step)) + 1e-8)
        flat -= rate * (move + s.decay * flat)
        total += loss
        if step % EVERY == 0:
            lines.append(f"step {step} | train_loss {total / EVERY:.4f} | lr {rate:.2e}\n")
            total = 0.0
    value = _forward(s, weights, validation)[0]
    return Result(f"{''.join(lines)}val_loss: {value:.5f}\n", value, time.process_time() - began)
