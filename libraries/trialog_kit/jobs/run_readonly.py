"""Runs a command for which some paths are read-only. Runs as a script.

`run_readonly.py METHOD FILE COMMAND...` reads the paths from FILE, and becomes the command.
`run_readonly.py choose [METHOD]` prints the method that works here, if one does.
"""

import json
import os
import signal
import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .readonly import methods, paths
else:
    sys.path.append(os.path.dirname(__file__))
    from readonly import methods, paths


def run(method: str, file: str, command: list[str]) -> None:
    with open(file, "rb") as source:
        chosen = paths.Paths(*json.load(source))
    try:
        methods.enter(method, chosen)
    except OSError as error:
        sys.exit(f"Cannot make the linked inputs read-only: {error}")
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores them, and that is inherited
        signal.signal(number, signal.SIG_DFL)
    argv = [*methods.prefix(method, chosen), *command]
    try:
        os.execvp(argv[0], argv)
    except OSError as error:
        print(f"Cannot run {argv[0]}: {error.strerror}", file=sys.stderr)
        sys.exit(127)


if __name__ == "__main__":
    if sys.argv[1] == "choose":
        print(methods.choose(*sys.argv[2:]))
    else:
        run(sys.argv[1], sys.argv[2], sys.argv[3:])
