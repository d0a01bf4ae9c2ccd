"""The agent's process: a `Job` on stdin, events as JSON lines on stdout."""

import json
import os
import sys
from pathlib import Path

import msgspec

from .agent import Agent
from .job import Job


def _report(**event: object) -> None:
    print(json.dumps(event), flush=True)


if __name__ == "__main__":
    Agent(msgspec.json.decode(sys.stdin.buffer.read(), type=Job), Path.cwd(), _report).work()
    os._exit(0)  # litellm's clean-up takes a second, and nothing waits on it
