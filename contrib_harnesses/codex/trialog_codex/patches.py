"""Runs the guard named in its arguments, showing it a patch as one edit for each file.

Codex edits through `apply_patch`, whose input is the text of a patch and names no `file_path`.
"""

import json
import os
import re
import subprocess
import sys

_FILE = re.compile(r"^\s*\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+?)\s*$", re.M)


def main(guard: list[str]) -> int:
    call = json.load(sys.stdin.buffer)
    calls = [call]
    if call["tool_name"] == "apply_patch":
        names = dict.fromkeys(_FILE.findall(call["tool_input"]["command"]))
        paths = [os.path.join(call["cwd"], name) for name in names]
        calls = [call | {"tool_name": "Edit", "tool_input": {"file_path": it}} for it in paths]
    refused = any(subprocess.run(guard, input=json.dumps(it).encode()).returncode for it in calls)
    return 2 if refused or not calls else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
