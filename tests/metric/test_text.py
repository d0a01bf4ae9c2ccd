import pytest

import trialog
from trialog_kit.text import read_text


def test_a_file_saved_on_windows_is_read_as_plain_text(tmp_path):
    (path := tmp_path / "a.txt").write_bytes(b"\xef\xbb\xbfa\r\nb\xc3\xa9\r\n")
    assert read_text(path, 11) == "a\nbé\n"


@pytest.mark.parametrize(
    ("content", "limit", "message"),
    [
        (None, 10, "Cannot read"),
        ("é".encode("utf-16"), 10, "not UTF-8"),
        (b"a" * 11, 10, "limit of 10 bytes"),
        (b"a" * (2**20 + 1), 2**20, "limit of 1 MB"),
    ],
    ids=["missing", "utf-16", "bytes", "megabytes"],
)
def test_an_unusable_file_is_refused_with_the_cause(tmp_path, content, limit, message):
    path = tmp_path / "a.txt"
    if content:
        path.write_bytes(content)
    with pytest.raises(trialog.UsageError, match=message):
        read_text(path, limit)
