"""Imports plugins one by one, so that a broken one harms no other."""

import re
import shlex
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext, redirect_stdout
from functools import cache, partial
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from types import ModuleType

import pluggy

from ..model.errors import UsageError
from .hookspecs import Hooks
from .trust import is_trusted

OWN = "trialog"


class Loader:
    """The installed plugins and the plugin files. No other code runs a repository's plugin."""

    def __init__(self, files: Iterable[Path], trusted_only: bool) -> None:
        self.problems: list[str] = []
        self.skipped: list[str] = []
        self.versions: dict[str, str] = {}
        self.files: list[str] = []
        self._manager = pluggy.PluginManager("trialog")
        self._manager.add_hookspecs(Hooks)
        self._packages: dict[str, str] = {}
        for package, version, point in _installed():
            if self._register(point.value, package, point.load):
                self.versions[package] = version
        for file in files:
            self._load_file(file, trusted_only)

    def implementations(self, hook: str) -> Iterator[tuple[str, pluggy.HookImpl]]:
        """Each implementation of a hook, with the name of its package."""
        for it in getattr(self._manager.hook, hook).get_hookimpls():
            yield self._packages[it.plugin_name], it

    def _load_file(self, file: Path, trusted_only: bool) -> None:
        if file.suffix != ".py" or not file.is_file():
            raise UsageError(f"The plugin {file} is no Python file. Correct it in `plugins`.")
        source = file.read_bytes()  # once, so that what runs is what was approved
        if not is_trusted(file, source, needed=not trusted_only):
            refusal = (
                f"The plugin file {file.name} was not run, since it is new or has changed. Read "
                f"it, then type: trialog trust {shlex.quote(str(file))}  (in CI, pass --trust)"
            )
            if not trusted_only:
                raise UsageError(refusal)
            self.skipped.append(refusal)
            return
        self.files.append(file.name)
        if not self._register(str(file), file.name, partial(_execute, file, source)):
            raise UsageError(f"{self.problems[-1]} Correct it, or take it out of `plugins`.")

    def _register(self, name: str, package: str, load: Callable[[], object]) -> bool:
        key = f"{package}:{name}"
        if key in self._packages:
            return True
        try:
            # Stdout is for data. Swapping it is not thread-safe, so only a first import does.
            fresh = package != OWN and name not in sys.modules
            with redirect_stdout(sys.stderr) if fresh else nullcontext():
                plugin = load()
            if not (problem := _undecorated(plugin)):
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
    about = cache(lambda dist: (dist.name, dist.version))
    found = [(*about(it.dist), it) for it in entry_points(group="trialog")]
    # Trialog holds copies of some separate packages. One that is installed replaces its copy.
    copies = {f"{OWN}_bundled.{package.removeprefix(f'{OWN}-')}" for package, _, _ in found}
    found = [it for it in found if it[2].value not in copies]
    return sorted(found, key=lambda it: (it[0] != OWN, it[2].value))


def _undecorated(plugin: object) -> str:
    for hook in vars(Hooks):
        function = getattr(plugin, hook, None) if hook.startswith("trialog_") else None
        if callable(function) and not hasattr(function, "trialog_impl"):
            return f"{hook} lacks the decorator @trialog.hookimpl"
    return ""


def _execute(file: Path, source: bytes) -> ModuleType:
    name = "trialog_file_" + re.sub(r"\W", "_", str(file))
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(file)
    exec(compile(source, file, "exec"), module.__dict__)
    return module
