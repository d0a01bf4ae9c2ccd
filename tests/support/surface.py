"""Reads the public surface off the installed product: Python names, commands and routes."""

import dataclasses
import importlib
import inspect
import re

import msgspec
import typer

from trialog.model.state import Step
from trialog.plugins.registry import Offer
from trialog.store.redaction import Redaction
from trialog_kit.remote.station import HostJobStatus

MODULES = ("trialog", "trialog.events", "trialog.kit", "trialog.testing", "trialog_paper")
# Trialog makes these and hands them out, so their constructors are no promise.
HANDED_OUT = {"AgentExit", "Bench", "Blobs", "Experiment", "Parcel", "Reply", "Run", "Session"}
HANDED_OUT |= {"Skill", "Steps"}
# These are not exported, but a public name gives them, so their fields are a promise.
GIVEN = {
    "trialog.Log.redact()": Redaction,
    "trialog.Plugins.offers()": Offer,
    "trialog.State.steps[]": Step,
    "trialog.kit.Station.glance()": HostJobStatus,
}


def public():
    """The dotted name and the object of everything that is exported."""
    for module in map(importlib.import_module, MODULES):
        for name in sorted(module.__all__):
            yield f"{module.__name__}.{name}", getattr(module, name)


def fields(kind):
    """The name of each public field of a record class, and whether it is required."""
    if issubclass(kind, msgspec.Struct):
        found = [(it.name, it.required) for it in msgspec.structs.fields(kind)]
    elif dataclasses.is_dataclass(kind):
        none = dataclasses.MISSING
        found = [
            (it.name, it.default is none and it.default_factory is none)
            for it in dataclasses.fields(kind)
        ]
    else:
        found = []
    return [it for it in found if not it[0].startswith("_")]


def made(kind):
    return kind.__name__ not in HANDED_OUT


def members(kind):
    """The methods, properties and attributes that Trialog's own classes give this one."""
    found = {}
    for owner in reversed(kind.__mro__):
        if owner.__module__.startswith("trialog"):
            found |= dict.fromkeys(inspect.get_annotations(owner)) | dict(vars(owner))
            start = vars(owner).get("__init__")
            if inspect.isfunction(start) and start.__code__.co_filename.endswith(".py"):
                stores = re.findall(
                    r"self\.(\w+)(?=[^=(\n]*(?<![=!<>])=[^=])", inspect.getsource(start)
                )
                found |= dict.fromkeys(stores)
    taken = {name for name, _ in fields(kind)}
    return {
        name: it
        for name, it in found.items()
        if not name.startswith(("_", "test_")) and name not in taken
    }


def commands(command=None, path=()):
    """The words and the click object of every command, groups included."""
    if command is None:
        from trialog_cli.main import app

        command = typer.main.get_command(app)
    yield path, command
    if hasattr(command, "list_commands"):
        for name in command.list_commands(None):
            yield from commands(command.get_command(None, name), (*path, name))
