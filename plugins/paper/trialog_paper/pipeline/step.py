"""`Step` and `Input`, with which a stage declares its steps."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import msgspec

from trialog import UsageError
from trialog.kit import suggest

LONGEST_INPUT = 400_000


@dataclass(frozen=True)
class Input:
    """A value has the type of `default`. Without a default it is text, and must be given."""

    help: str
    default: str | int | bool | None = None
    choices: tuple[str, ...] = ()
    path: bool = False  # a file or folder of the user's, which the step gets as an absolute path


@dataclass(frozen=True)
class Step:
    """One thing that the controller or the user can ask for. Paths are in the work folder."""

    name: str
    summary: str
    inputs: Mapping[str, Input] = field(default_factory=dict)
    needs: tuple[str, ...] = ()  # it cannot start without these
    watches: tuple[str, ...] = ()  # a write under one of these makes a required step due again
    produces: tuple[str, ...] = ()  # with none, a required step runs in every run
    required: bool = False  # its stage is not complete without it; no input may lack a default
    manual: bool = False  # the controller is not offered it
    model: bool = True  # false: it needs no agent
    run: Callable[..., str] | None = None
    # For a plain model step:
    reads: Mapping[str, str] = field(default_factory=dict)
    schema: Any = str
    reviewer: bool = False
    stage: str = ""  # set by `stages.catalog`, from the module

    def bind(self, given: Mapping[str, object]) -> dict[str, Any]:
        """Every input, checked and typed."""
        for name in given.keys() - self.inputs.keys():
            raise UsageError(f"{self.name} has no input {name!r}. {suggest(name, self.inputs)}")
        bound: dict[str, Any] = {}
        for name, input in self.inputs.items():
            value = given.get(name, input.default)
            if input.default is None and not str(value or "").strip():
                raise UsageError(f"{self.name} needs {name}=...: {input.help}")
            kind = str if input.default is None else type(input.default)
            try:
                bound[name] = msgspec.convert(value, kind, strict=False)
            except msgspec.ValidationError:
                wanted = {str: "text", int: "a whole number", bool: "true or false"}[kind]
                raise UsageError(f"{name} of {self.name} must be {wanted}.") from None
            if len(str(value)) > LONGEST_INPUT:
                raise UsageError(f"{name} is over the limit of {LONGEST_INPUT:,} characters.")
            if input.choices:
                bound[name] = str(value).strip().lower()
                if bound[name] not in input.choices:
                    raise UsageError(
                        f"{name} cannot be {value!r}. {suggest(str(value), input.choices)}"
                    )
        return bound
