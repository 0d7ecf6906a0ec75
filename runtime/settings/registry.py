"""Finds algorithms, rewards and robots: installed ones by entry point, or a single file."""

import hashlib
import importlib.metadata
import importlib.util
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from types import ModuleType
from typing import Any, Literal, cast

import pluggy
from pydantic import BaseModel

from runtime import api
from runtime.errors import UserError, one_line, unknown

Kind = Literal["algorithm", "reward", "robot"]

_REQUIRED: dict[Kind, tuple[str, ...]] = {
    "algorithm": ("Settings", "action_space", "policy", "update", "state_dict", "load_state_dict"),
    "reward": ("signals", "model_fields"),
    "robot": ("Settings", "signals", "readings", "drive", "stop", "__aenter__", "__aexit__"),
}


@dataclass(frozen=True)
class Plugin[T]:
    name: str
    provider: str
    """The module or file that offers it."""
    cls: type[T]

    @property
    def settings(self) -> type[BaseModel]:
        """A reward is its own settings."""
        return cast(type[BaseModel], getattr(self.cls, "Settings", self.cls))


@dataclass
class Catalog:
    plugins: dict[str, Plugin[Any]] = field(default_factory=dict)
    duplicates: dict[str, str] = field(default_factory=dict)
    """Names that are refused, with the reason."""
    failures: list[str] = field(default_factory=list)
    """Providers that could not be loaded, with the reason."""


def is_file(reference: str) -> bool:
    return reference.endswith(".py")


def all_settings() -> list[tuple[str | None, type[BaseModel]]]:
    return [(name, p.settings) for kind in _REQUIRED for name, p in installed(kind).plugins.items()]


@cache
def installed(kind: Kind) -> Catalog:
    catalog = Catalog()
    for entry in importlib.metadata.entry_points(group=api.PROJECT):
        try:
            offered = _offers(entry.load(), kind, entry.value)
        except (Exception, SystemExit) as error:  # one broken plugin must not break the others
            catalog.failures.append(f"plugin {entry.value} failed to load: {_describe(error)}")
            continue
        for plugin in offered:
            first = catalog.plugins.setdefault(plugin.name, plugin)
            if first is not plugin:
                catalog.duplicates[plugin.name] = (
                    f"the {kind} name {plugin.name!r} is taken by both {first.provider} and"
                    f" {plugin.provider}: rename or uninstall one"
                )
    return catalog


@cache
def _find(kind: Kind, reference: str) -> Plugin[Any]:
    if is_file(reference):
        return _from_file(kind, Path(reference).expanduser().resolve())
    catalog = installed(kind)
    if reference in catalog.duplicates:
        raise UserError(catalog.duplicates[reference])
    if reference not in catalog.plugins:
        problem = str(unknown(kind, reference, catalog.plugins))
        raise UserError(" Note that ".join([problem, *catalog.failures]))
    return catalog.plugins[reference]


algorithm: Callable[[str], Plugin[api.Algorithm]] = partial(_find, "algorithm")
reward: Callable[[str], Plugin[api.Reward]] = partial(_find, "reward")
robot: Callable[[str], Plugin[api.Robot]] = partial(_find, "robot")
FINDERS: dict[str, Callable[[str], Plugin[Any]]]
FINDERS = {"plugin": algorithm, "reward": reward, "robot": robot}
"""By the setting that names each kind of plugin."""
ROLES = (*FINDERS, "env")
"""The settings that may name a file."""
PRESEEDED: dict[bytes, dict[str, Any]] = {}
"""What a file with this source has among its globals before it runs."""


def _from_file(kind: Kind, path: Path) -> Plugin[Any]:
    if not path.is_file():
        raise UserError(f"there is no {kind} file {path}")
    try:
        offered = _offers(import_file(path), kind, str(path))
    except (Exception, SystemExit) as error:
        raise UserError(f"{path} failed to load: {_describe(error)}") from error
    if len(offered) != 1:
        raise UserError(
            f"{path} offers {len(offered)} {kind}s; its @hookimpl function cozmo_rl_{kind}s()"
            " must return exactly one"
        )
    return offered[0]


@cache
def import_file(path: Path) -> ModuleType:
    # A name of its own, so that a file called random.py shadows nothing.
    name = f"{api.PROJECT}_file_{hashlib.sha256(bytes(path)).hexdigest()[:12]}"
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    module.__dict__.update(PRESEEDED.get(source := path.read_bytes(), {}))
    # From the source itself: a cached .pyc need not be the code that the user has read.
    exec(compile(source, path, "exec"), module.__dict__)
    return module


def _offers(provider: object, kind: Kind, provider_name: str) -> list[Plugin[Any]]:
    """Each provider has a manager of its own, so that its failure is its alone."""
    manager = pluggy.PluginManager(api.PROJECT)
    manager.add_hookspecs(api.Hooks)
    manager.register(provider)
    manager.check_pending()
    results = getattr(manager.hook, f"cozmo_rl_{kind}s")()
    offered = [Plugin(name, provider_name, cls) for each in results for name, cls in each.items()]
    for plugin in offered:
        if lacking := [name for name in _REQUIRED[kind] if not hasattr(plugin.cls, name)]:
            raise TypeError(f"the {kind} {plugin.name!r} lacks {', '.join(lacking)}")
    return offered


def _describe(error: BaseException) -> str:
    return one_line(f"{type(error).__name__}: {error}", 1000)
