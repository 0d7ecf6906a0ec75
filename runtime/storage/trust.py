"""Code that a run names is imported only once this user has run or approved it.

A file that the user named is theirs wherever they edit it. Any other is known by its contents.
"""

import importlib.util
import shlex
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

from runtime.errors import UserError
from runtime.settings import given, registry
from runtime.settings.config import at_home
from runtime.storage import files, ledger
from runtime.storage.reader import Run

Table = Mapping[str, Any]


@dataclass(frozen=True)
class Code:
    setting: str
    name: str
    """A file's path or a module, as the setting has it."""
    files: tuple[Path, ...]
    """What importing it would run."""

    @property
    def contents(self) -> tuple[str, ...]:
        return "contents", self.name, *map(ledger.digest, self.files)

    @property
    def trusted(self) -> bool:
        own = all(ledger.knows("own", str(file)) for file in self.files)
        return own or self.name in sys.modules or ledger.knows(*self.contents)


def remember_own(settings: Table) -> None:
    """The user has named this code themselves."""
    for code in named_by(settings):
        ledger.remember(*code.contents)
        for file in code.files:
            ledger.remember("own", str(file))


def approve(run: Run) -> list[Path]:
    """Returns the files that are now trusted as they stand."""
    named = list(named_by(run.settings, run))
    for code in named:
        ledger.remember(*code.contents)
        if not code.trusted:
            raise UserError(f"cannot write in {ledger.folder()}; set COZMO_RL_STATE to a folder")
    return [file for code in named for file in code.files]


def checked(run: Run, settings: Table) -> dict[str, Any]:
    """These settings of the run's, with its own copy in place of a plugin file that has gone.

    Raises UserError if they name code that this user has neither run nor approved.
    """
    usable = dict(settings)
    for code in named_by(settings, run):
        if not code.trusted:  # an approval covers the whole run, so all of that must be read
            every = (each for each in named_by(run.settings, run) if not each.trusted)
            unread = " and ".join({str(file): None for each in every for file in each.files})
            raise UserError(
                f"{run.path} would run {unread}, which you have not run or approved."
                f" Read that code and, if you trust it, run: {_approval(run)}"
            )
        if code.name == settings.get(code.setting) and registry.is_file(code.name):
            (file,) = code.files
            usable[code.setting] = str(file)
            # So that the copies which a run now takes of it are trusted too.
            ledger.remember(*code.contents)
            ledger.remember(*Code(code.setting, str(file), code.files).contents)
            if not (Path(code.name).is_file() or code.name.endswith(given.SUFFIX)):
                run.warn(
                    f"{code.name} has gone, so the run's own copy is used. If it has moved, run:"
                    f" {_approval(run)} --{code.setting} FILE"
                )
    return usable


def named_by(settings: Table, run: Run | None = None) -> Iterator[Code]:
    for setting in registry.ROLES:
        if registry.is_file(name := settings.get(setting) or ""):
            file = Path(name)
            if run and not file.is_file():
                file = files.code_copy(run.path, setting, name)
                if not file.is_file():
                    raise UserError(
                        f"{run.path} needs {name}, which has gone. Say where it is now:"
                        f" {_approval(run)} --{setting} FILE"
                    )
            yield Code(setting, name, (file.resolve(),))
    # An env's options count too: some envs make another env, and ours takes plugin files.
    for text in texts([settings.get("env"), settings.get("env_options")]):
        if registry.is_file(text) and text != settings.get("env"):
            yield Code("env", text, (Path(at_home(text)).resolve(),))
        if (
            ":" in text
            and not registry.is_file(text)
            and (found := tuple(_module_files(module := text.partition(":")[0])))
        ):
            yield Code("env", module, found)


def _approval(run: Run) -> str:
    return f"python -m runtime approve {shlex.quote(run.path.as_posix())}"


def texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple):
        for each in value.values() if isinstance(value, dict) else value:
            yield from texts(each)


def _module_files(module: str) -> Iterator[Path]:
    """Of a module and the packages above it. `find_spec` would import those to find it."""
    top, *rest = module.split(".")
    try:
        spec = importlib.util.find_spec(top)
    except ValueError:
        return
    while spec:
        if spec.has_location and spec.origin:
            yield Path(spec.origin).resolve()
        if not (rest and spec.submodule_search_locations):
            return
        folders = list(spec.submodule_search_locations)
        name = rest.pop(0)
        spec = PathFinder.find_spec(name, folders)
        if spec and not spec.has_location:  # a namespace's own list would look along sys.path
            spec.submodule_search_locations = [str(Path(folder, name)) for folder in folders]
