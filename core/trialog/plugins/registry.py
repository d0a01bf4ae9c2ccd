"""What the plugins offer, by kind and name."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import pluggy
from msgspec import Struct

from trialog_cli.table import CORE

from ..model.config import Config
from ..model.errors import TrialogError, UsageError, origin, suggest
from ..project import Project
from .context import Context, Inquiry
from .loader import OWN, Loader
from .roles import ROLES

_ROLES = [kind for kind, role in ROLES.items() if role.members]
# First-party plugins that are not part of the root package, and their folders in its source.
_SEPARATE = {
    ("command", "paper"): "plugins",
    ("workflow", "paper"): "plugins",
    **{("harness", it): "contrib_harnesses" for it in ("acp", "litellm")},
    **{
        ("backend", it): "contrib_backends" for it in ["ray", "kubernetes", "hf", "modal", "tinker"]
    },
}


@dataclass(frozen=True)
class Offer:
    """One package's factory for a name."""

    package: str
    factory: Callable[..., Any]


class Plugins:
    """The installed plugins, and those in `files`. What is wrong with any is in `problems`."""

    KINDS: ClassVar[tuple[str, ...]] = tuple(ROLES)

    def __init__(self, files: Iterable[Path] = ()) -> None:
        self._loader = Loader(files)
        self.problems: list[str] = self._loader.problems
        self.versions: dict[str, str] = self._loader.versions
        self._offers: dict[str, dict[str, list[Offer]]] = {}
        self._unread: dict[str, bool] = {}

    def offers(self, kind: str) -> dict[str, list[Offer]]:
        """By name. More than one offer of a name is a clash."""
        if kind not in self._offers:
            offers = self._offers[kind] = {}
            for package, offered in self._call(ROLES[kind].hook, _factories):
                for name, factory in offered.items():
                    offers.setdefault(name, []).append(Offer(package, factory))
            for name in list(offers):
                self._settle(kind, name)
        return self._offers[kind]

    def build(self, kind: str, name: str, config: Config, project: Project | None = None) -> Any:
        """Make the plugin of this kind and name: a harness, backend, judge and so on."""
        offer, context = self._pick(kind, name), Context(name, config, project)
        whose = f"The {kind} {name} of {offer.package}"
        try:
            plugin = offer.factory(context)
        except (TrialogError, OSError):
            raise
        except Exception as error:
            raise TrialogError(
                f"{whose} could not be made from a `trialog.Context`: {origin(error)}. Mend or "
                "upgrade it, or pick another."
            ) from error
        if lacking := [it for it in ROLES[kind].members if not hasattr(plugin, it)]:
            raise TrialogError(
                f"{whose} lacks {', '.join(lacking)}. "
                f"Add what this lists: python -m pydoc trialog.{ROLES[kind].protocol}"
            )
        if kind != "workflow":
            self._unread[name] = self._unread.get(name, True) and not context._schemas
        return plugin

    def settings(self, kind: str, name: str) -> type[Struct] | None:
        """The schema that this plugin gives to `Context.settings`, if it has settings."""
        return Inquiry.schema(self._pick(kind, name).factory, name) if kind in _ROLES else None

    def standard(self, kind: str, config: Config) -> list[str]:
        """The names of this kind that Trialog's own plugins switch on for such a study."""
        answers = (
            _call_with(implementation, config=config)
            for package, implementation in self._loader.implementations("trialog_standard")
            if package == OWN
        )
        return [name for answer in answers for name in answer.get(kind, ())]

    def _skills(self) -> Iterator[tuple[str, list[Path]]]:
        return self._call("trialog_skills", lambda folders: [Path(it) for it in folders])

    def observers(self) -> list[Callable[..., object]]:
        return [
            partial(_call_with, it) for _, it in self._loader.implementations("trialog_observe")
        ]

    def check_settings(self, settings: dict[str, dict[str, Any]]) -> None:
        """Refuse settings that nothing reads. Call it once the study's plugins are built."""
        known = {name for kind in _ROLES for name in self.offers(kind)}
        for name, table in settings.items():
            if name not in known:
                advice = " ".join([*self.problems, suggest(name, known)])
                raise UsageError(f"There are settings for {name!r}, which is no plugin. {advice}")
            if table and self._unread.get(name):
                raise UsageError(f"{name} takes no settings. Remove {', '.join(table)}.")

    def _call(self, hook: str, shape: Callable[[Any], Any]) -> Iterator[tuple[str, Any]]:
        for package, implementation in self._loader.implementations(hook):
            try:
                yield package, shape(implementation.function())
            except (Exception, SystemExit) as error:
                self.problems.append(f"{hook} of {package} failed: {error!r}.")

    def _settle(self, kind: str, name: str) -> None:
        """Report a clash. Installing a package never replaces what comes with Trialog."""
        offers = self._offers[kind]
        own = [it for it in offers[name] if it.package == OWN]
        if own or (kind == "command" and name in CORE):
            # The user asked for a file by name, so passing over it would mislead.
            kept = own + [it for it in offers[name] if it.package in self._loader.files]
            self.problems += [
                f"{it.package} offers a {kind} named {name!r}, as Trialog does, so it is ignored."
                for it in offers[name]
                if it not in kept
            ]
            offers[name] = kept
        if len(offers[name]) > 1:
            self.problems.append(_clash(kind, name, offers[name]))
        elif not offers[name]:
            del offers[name]

    def _pick(self, kind: str, name: str) -> Offer:
        offers = self.offers(kind).get(name)
        if not offers:
            advice = suggest(name, [*self.offers(kind), *(CORE if kind == "command" else ())])
            if folder := _SEPARATE.get((kind, name)):
                advice = f"In a clone of Trialog, install it with: pip install ./{folder}/{name}"
            missing = f"No {kind} named {name!r} is installed."
            raise UsageError(" ".join([missing, *self.problems, advice]))
        if len(offers) > 1:
            raise UsageError(_clash(kind, name, offers))
        return offers[0]


def _factories(offered: Any) -> dict[str, Callable[..., Any]]:
    factories = dict(offered)
    if not all(isinstance(name, str) and callable(it) for name, it in factories.items()):
        raise TypeError("it must return a dict from names to classes or functions")
    return factories


def _clash(kind: str, name: str, offers: list[Offer]) -> str:
    packages = " and ".join(offer.package for offer in offers)
    return f"{packages} each offer a {kind} named {name!r}. Remove or rename one."


def _call_with(implementation: pluggy.HookImpl, **arguments: object) -> Any:
    return implementation.function(*(arguments[name] for name in implementation.argnames))
