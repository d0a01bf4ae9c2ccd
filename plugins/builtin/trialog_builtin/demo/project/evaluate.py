"""Trains model.py on the help texts that ship with Python, and prints its bits per unseen byte.

The model runs in a process of its own. It is told each byte only after it has given a
probability distribution for it, so it can neither look ahead nor touch the arithmetic.
"""

import math
import os
import struct
import subprocess
import sys
import tempfile
import zlib
from pathlib import Path
from typing import IO, Any

TRAINING_BYTES, VALIDATION_BYTES = 100_000, 4_000
ODDS = struct.Struct("256d")


def texts() -> tuple[bytes, bytes]:
    """Training and validation text. Topics repeat each other, so each paragraph is used once."""
    from pydoc_data.topics import topics

    paragraphs = {" ".join(it.split()) for text in topics.values() for it in text.split("\n\n")}
    prose = [it.encode() + b"\n" for it in paragraphs if len(it) > 80]
    prose.sort(key=lambda it: (zlib.crc32(it), it))
    training = b"".join(it for index, it in enumerate(prose) if index % 10)
    return training[:TRAINING_BYTES], b"".join(prose[::10])[:VALIDATION_BYTES]


def score(validation: bytes, questions: IO[bytes], answers: IO[bytes]) -> float:
    bits = 0.0
    for byte in validation:
        odds = ODDS.unpack(answers.read(ODDS.size))
        total = sum(odds)
        if not (abs(total - 1) < 1e-6 and min(odds) >= 0):
            raise ValueError("predict() must return 256 probabilities that add up to 1")
        if not odds[byte]:
            raise ValueError("predict() gave no chance at all to the byte that came next")
        bits -= math.log2(odds[byte] / total)
        os.write(questions.fileno(), bytes([byte]))
    return bits / len(validation)


def judge() -> None:
    training, validation = texts()
    command = [sys.executable, "-I", "-S", "-B", __file__, str(len(training))]
    # The model's own output is shown only after a failure, where it cannot pass for a score.
    with tempfile.TemporaryFile() as said:
        model = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=said
        )
        assert model.stdin and model.stdout
        try:
            model.stdin.write(training)
            model.stdin.flush()
            result = score(validation, model.stdin, model.stdout)
        except (BrokenPipeError, struct.error):
            model.wait()
            said.seek(0)
            sys.exit(f"model.py failed:\n{said.read()[-4000:].decode(errors='replace')}")
        except ValueError as error:
            sys.exit(f"model.py broke a rule: {error}.")
        finally:
            model.kill()
    print(f"val_bpb: {result:.6f}")


def forbid(event: str, arguments: tuple[Any, ...]) -> None:
    """The validation text is on this disk, so the model may open nothing but library code."""
    if event == "open":
        path = os.path.realpath(arguments[0]) if isinstance(arguments[0], str) else ""
        library = os.path.realpath(os.path.dirname(os.__file__)) + os.sep
        if not path.startswith(library) or "pydoc_data" in path:
            raise PermissionError("the model may not open files")
    elif event.startswith(
        ("subprocess.", "socket.", "ctypes.", "os.system", "os.exec", "os.posix_spawn", "os.fork")
    ):
        raise PermissionError(f"the model may not use {event}")


def serve(size: int) -> None:
    questions, answers = os.fdopen(os.dup(0), "rb"), os.dup(1)
    os.dup2(2, 1)
    code = compile(Path(__file__).with_name("model.py").read_bytes(), "model.py", "exec")
    module = sys.modules["model"] = type(sys)("model")
    training = questions.read(size)
    sys.addaudithook(forbid)
    exec(code, vars(module))
    model = module.Model(training)
    while os.write(answers, ODDS.pack(*model.predict())) and (byte := questions.read(1)):
        model.observe(byte[0])


if __name__ == "__main__":
    if sys.argv[1:]:
        serve(int(sys.argv[1]))
    else:
        judge()
