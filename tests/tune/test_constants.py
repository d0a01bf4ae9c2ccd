import pytest
from hypothesis import given
from hypothesis import strategies as st

import trialog
from trialog_builtin.tune import constants, spans
from trialog_builtin.tune.spans import Choices, Range


@pytest.mark.parametrize(
    ("comment", "value", "span"),
    [
        *[
            (comment, 2, Range(1, 8))
            for comment in (
                *("1..8", "1 .. 8", "1...8", "1..=8", "1…8", "1-8", "1 – 8", "1 to 8", "[1, 8]"),
                *("(1,8)", "Range: 1, 8", "range 1-8", "range(1, 9)", "tune: 1..8", "min=1, max=8"),
                *("between 1 and 8", "layers, 1..8", "layers (1-8)", "1..8, how deep.", "1..8."),
                *("noqa: E501  # 1..8", "1..8 steps to log per epoch", "range: 1:8"),
            )
        ],
        ("[1e-5, 1e-2] log", 0.001, Range(1e-5, 1e-2, True)),
        ("log-uniform [1E-3, 1E-2]", 0.001, Range(1e-3, 1e-2, True)),
        ("[0.1, 2, log]", 1.0, Range(0.1, 2.0, True)),
        ("1e-5-1e-2", 0.001, Range(1e-5, 1e-2, True)),
        ("0.001..1 linear", 0.5, Range(0.001, 1.0)),
        ("range: 0 to 1", 0.5, Range(0.0, 1.0)),
        ("0.0..1.0", 0, Range(0.0, 1.0)),
        ("0..0.5", 0, Range(0.0, 0.5)),
        ("-5..-1", -2, Range(-5, -1)),
        ("−1 to 1", 0.0, Range(-1.0, 1.0)),
        ("1,000..20,000", 5000, Range(1000, 20_000)),
        ("1e3..2_000", 1500, Range(1000, 2000)),
        ("8..64 step 8", 16, Range(8, 64, step=8)),
        ("4 to 6", 1, Range(4, 6)),
        ("3..3", 3, Choices((3,))),
        *[
            (comment, 32, Choices((16, 32, 64)))
            for comment in (
                *("choices: 16, 32, 64", "{16, 32, 64}", "[16,32,64]", "one of 16, 32 or 64"),
                *("16 | 32 | 64", "16/32/64", "batch size: 16, 32, 64", "options=[16, 32, 64]"),
            )
        ],
        ("{1, 8}", 1, Choices((1, 8))),
        ("choices: 0, 0.5", 0.5, Choices((0.0, 0.5))),
        *[
            (comment, 32, None)
            for comment in (
                *("", "the batch size", "takes 2 to 3 seconds", "as in [1, 2]", "since 2019-2020"),
                *("2024-01-05", "1/3 of the memory", "was 16...", "see section 3.2", "2-3x faster"),
            )
        ],
    ],
)
def test_a_comment_is_read_as_people_write_it(comment, value, span):
    assert repr(spans.read(comment, value)) == repr(span)  # repr tells 1 from 1.0


@pytest.mark.parametrize(
    "comment",
    [
        "8..1",
        "0..1 log",
        "0,1..0,5",
        "1k..8k",
        "2**4..2**8",
        "range: 1 or so",
        "1..8 step 0",
        "1..1e99",
    ],
)
def test_a_bad_range_names_its_line(comment):
    with pytest.raises(trialog.UsageError, match="train.py, line 2: the comment on RATE"):
        constants.find("train.py", f"\nRATE = 2  # {comment}\n".encode())


def test_only_settings_are_found():
    source = b'''"""DOC = 1"""
import os
RATE: float = 1e-3
batch_size = 0x20
SHIFT = -2
SEED = 7
TUNED_SEED = 7  # 0..9
CLASSES = 10  # fixed
WINDOW = 5  # fixed point of the filter
FLAG, NAME, __version__, _PRIVATE = True, "a", 1.0, 3
DEBUG = True
SIZE = 2 ** 10
step = 0
calls = 0
def train(RATE):
    global calls
    batch_size = 3
LATE = 4
late = 4
for _ in "ab":
    step += 1
'''
    found = {it.name: it.value for it in constants.find("a.py", source)}
    assert found == dict(RATE=0.001, batch_size=32, SHIFT=-2, TUNED_SEED=7, WINDOW=5, LATE=4)


@pytest.mark.parametrize(
    ("head", "encoding", "newline"),
    [("", "utf-8", "\n"), ("", "utf-8-sig", "\r\n"), ("# coding: latin-1", "latin-1", "\r")],
)
def test_a_rewrite_changes_the_literals_alone(head, encoding, newline):
    def source(a, b, c):
        lines = [head, "\f", f"É = 'é'; A={a};B  =\t({b})  # é 1..9  ", "'''A = 1'''", f"C = {c}"]
        return newline.join(lines).encode(encoding)

    before = source("1_0", "2", "- .5")
    values = dict(zip(constants.find("a.py", before), (12345, 9, 1e-05), strict=True))
    assert constants.rewrite(before, values) == source("12345", "9", "1e-05")


@given(
    st.one_of(st.integers(-(10**15), 10**15), st.floats(1e-90, 1e15), st.floats(-1e15, -1e-90)),
    st.floats(0, 1),
)
def test_a_guessed_range_holds_the_value_and_keeps_its_type_and_sign(value, share):
    span = spans.guess(value, value)
    other = span.snap(span.low + share * (span.high - span.low))
    assert value in span and other in span and span.low < span.high
    assert type(other) is type(value) and other * value >= 0
