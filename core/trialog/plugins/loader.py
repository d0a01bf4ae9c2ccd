"""Imports plugins one by one, so that a broken one harms no other."""

import importlib.util
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext, redirect_stdout
from functools import cache, partial
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from types import ModuleType

import pluggy

from ..model.errors import UsageError
from .hookspecs import API, Hooks

OWN = "trialog"


class Loader:
    def __init__(self, files: Iterable[Path]) -> None:
        self.problems: list[str] = []
        self.versions: dict[str, str] = {}
        self.files: list[str] = []
        self._manager = pluggy.PluginManager("trialog")
        self._manager.add_hookspecs(Hooks)
        self._packages: dict[str, str] = {}
        for package, version, point in _installed():
            if self._register(point.value, package, point.load):
                self.versions[package] = version
        for file in files:
            self.files.append(file.name)
            if not self._register(str(file), file.name, partial(_import_file, file)):
                raise UsageError(f"{self.problems[-1]} Mend it, or take it out of `plugins`.")

    def implementations(self, hook: str) -> Iterator[tuple[str, pluggy.HookImpl]]:
        """Each with the name of its package."""
        for it in getattr(self._manager.hook, hook).get_hookimpls():
            yield self._packages[it.plugin_name], it

    def _register(self, name: str, package: str, load: Callable[[], object]) -> bool:
        key = f"{package}:{name}"
        if key in self._packages:
            return True
        try:
            # Stdout is for data. Swapping it is not thread-safe, so only a first import does.
            fresh = package != OWN and name not in sys.modules
            with redirect_stdout(sys.stderr) if fresh else nullcontext():
                plugin = load()
            if not (problem := _unfit(plugin)):
                self._manager.register(plugin, key)
                self._manager.check_pending()
        except pluggy.PluginValidationError as error:
            problem = " ".join(str(error).split())
        except (Exception, SystemExit) as error:
            problem = f"{type(error).__name__}: {error}"
        if problem:
            if self._manager.has_plugin(key):
                self._manager.unregister(name=key)
            whose = package if package in self.files else f"{name} of {package}"
            self.problems.append(f"The plugin {whose} did not load: {problem}.")
            return False
        self._packages[key] = package
        return True


def _installed() -> list[tuple[str, str, EntryPoint]]:
    """The package, version and entry point of each plugin, Trialog's own first."""
    every, about = entry_points(), cache(lambda dist: (dist.name, dist.version))
    found = [(*about(it.dist), it) for it in every.select(group="trialog")]
    # A separate install wins over the copy that the root package bundles.
    separate = {package for package, _, _ in found}
    bundled = every.select(group="trialog.bundled")
    found += [(*about(it.dist), it) for it in bundled if f"{OWN}-{it.name}" not in separate]
    return sorted(found, key=lambda it: (it[0] != OWN, it[2].value))


def _unfit(plugin: object) -> str:
    if (wanted := getattr(plugin, "TRIALOG_API", API)) not in range(1, API + 1):
        return (
            f"it is written for plugin API {wanted!r}, and this Trialog has {API}. Upgrade "
            "Trialog, or install an older version of the plugin"
        )
    for hook in vars(Hooks):
        function = getattr(plugin, hook, None) if hook.startswith("trialog_") else None
        if callable(function) and not hasattr(function, "trialog_impl"):
            return f"{hook} lacks the decorator @trialog.hookimpl"
    return ""


def _import_file(file: Path) -> ModuleType:
    name = "trialog_file_" + re.sub(r"\W", "_", str(file))
    spec = importlib.util.spec_from_file_location(name, file)
    if spec is None or spec.loader is None:
        raise ImportError("not a Python file")
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    # Not exec_module, which would leave a __pycache__ in the user's checkout.
    exec(compile(file.read_bytes(), file, "exec"), module.__dict__)
    return module
