"""Public names are imported on first use, so that `trialog status` pays only for what it needs."""

from collections.abc import Callable
from importlib import import_module


def exporter(modules: dict[str, str]) -> Callable[[str], object]:
    """A module's `__getattr__`, given the space-separated names in each private module."""
    homes = {name: module for module, names in modules.items() for name in names.split()}

    def find(name: str) -> object:
        if name not in homes:
            raise AttributeError(f"trialog has no public name {name!r}")
        return getattr(import_module(f"trialog.{homes[name]}"), name)

    return find
