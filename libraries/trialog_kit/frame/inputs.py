"""A workflow's inputs: declared once, and read as people type them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import msgspec
from msgspec import inspect as types

from trialog.model.errors import UsageError, suggest

S = TypeVar("S", bound=msgspec.Struct)
LONGEST = 100_000
_SWITCHES = {"yes": True, "on": True, "true": True, "no": False, "off": False, "false": False}
_KINDS = {"int": "a whole number", "float": "a number", "bool": "yes or no"}
_EXPECTED = re.compile(r"Expected `(int|float|bool)[^`]*`( [<>]= [\d.]+)?.* at `\$\.(\w+)`")


def about(help: str, metavar: str = "", **limits: Any) -> msgspec.Meta:
    """Describes an input. `limits` are those of `msgspec.Meta`, such as `ge` and `le`."""
    return msgspec.Meta(description=help, extra={"metavar": metavar}, **limits)


@dataclass(frozen=True)
class Field:
    """One input. A `switch` is on or off, and one that takes `many` values may be repeated."""

    name: str
    help: str = ""
    metavar: str = ""
    default: object = None
    switch: bool = False
    many: bool = False
    choices: tuple[str, ...] = ()

    @property
    def prose(self) -> bool:
        """Whether its value is free text."""
        return not (self.metavar or self.switch)


def fields(schema: type[msgspec.Struct]) -> dict[str, Field]:
    """The inputs that a struct declares, by name."""
    found = {}
    info = types.type_info(schema)
    assert isinstance(info, types.StructType)
    for field in info.fields:
        kind, help, metavar = field.type, "", ""
        if isinstance(kind, types.Metadata):
            help = (kind.extra_json_schema or {}).get("description", "")
            metavar, kind = (kind.extra or {}).get("metavar", ""), kind.type
        if isinstance(kind, types.UnionType):
            kind = kind.types[0]
        many = isinstance(kind, types.VarTupleType | types.ListType)
        item = getattr(kind, "item_type", kind)
        choices = tuple(map(str, item.values)) if isinstance(item, types.LiteralType) else ()
        numeric = isinstance(item, types.IntType | types.FloatType)
        metavar = metavar or "|".join(filter(None, choices)) or ("N" if numeric else "")
        switch = isinstance(kind, types.BoolType)
        found[field.name] = Field(field.name, help, metavar, field.default, switch, many, choices)
    return found


def key(word: str) -> str:
    return re.sub(r"[\s-]+", "_", word.strip().lower())


def read_inputs(schema: type[S], table: Mapping[str, Any], name: str) -> S:
    """The inputs of the workflow `name`, checked. Raises `UsageError`."""
    try:
        return msgspec.convert(tidy_inputs(schema, table, name), schema, strict=False)
    except msgspec.ValidationError as error:
        problem = str(error).replace("`$.", "`")
        if found := _EXPECTED.fullmatch(str(error)):
            wanted = _KINDS[found[1]] + (found[2] or "")
            problem = f"--{found[3].replace('_', '-')} needs {wanted}"
        raise UsageError(f"Bad input for {name}: {problem}. See `trialog {name} --help`.") from None


def tidy_inputs(
    schema: type[msgspec.Struct], table: Mapping[str, Any], name: str
) -> dict[str, Any]:
    """Keys and values in their declared spelling. Of two spellings of a key, the later wins.

    A list is split at commas, unless its metavar is CMD or TEXT.
    """
    known, clean = fields(schema), {}
    for word, value in table.items():
        if not (field := known.get(key(word))):
            raise UsageError(f"{name} has no input {word!r}. {suggest(key(word), known)}")
        if field.many:
            items = [str(it) for it in (value if isinstance(value, list | tuple) else [value])]
            if field.metavar not in ("CMD", "TEXT"):
                items = [part for it in items for part in re.split(r"[,\n]", it)]
            value = [_value(field, it) for it in items if it.strip()]
        elif isinstance(value, str):
            value = _value(field, value)
        clean[field.name] = value
    return clean


def _value(field: Field, text: str) -> object:
    text, flag = text.strip(), "--" + field.name.replace("_", "-")
    if len(text) > LONGEST:
        raise UsageError(f"{flag} is longer than the limit of {LONGEST:,} characters. Shorten it.")
    if field.switch:
        return _SWITCHES.get(text.lower(), text)
    if field.name == "iterations":  # a count, or the word "unlimited"
        return int(text) if text.isdecimal() else text.lower()
    if field.metavar == "CMD" and not re.search("[\"']", text):  # an editor curled the quotes
        return text.translate(str.maketrans("“”‘’", "\"\"''"))
    if field.choices:
        for choice in field.choices:
            if key(choice) == key(text):
                return choice
        choices = ", ".join(filter(None, field.choices))
        raise UsageError(f"{flag} cannot be {text!r}. Choose from: {choices}.")
    return text
