"""Keeps the machine from sleeping while a study runs, where the system offers a way."""

import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager

_INHIBITORS = (
    ("caffeinate", "-i", "-s"),
    ("systemd-inhibit", "--what=sleep:idle", "--who=trialog", "--why=A study is running"),
)


@contextmanager
def awake() -> Iterator[None]:
    inhibitor = next((argv for argv in _INHIBITORS if shutil.which(argv[0])), None)
    if inhibitor is None:
        yield
        return
    # `cat` ends with its input, and so with this process, however that ends.
    with subprocess.Popen(
        [*inhibitor, "cat"],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ):
        yield
