"""The files that a sweep's results depend on. Once one is edited, they are another sweep's."""

import ast
import contextlib
import inspect
import os
import site
import sys
import sysconfig
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from runtime.settings import registry
from runtime.storage import ledger, trust
from runtime.storage.reader import Run

_LIBRARIES = (*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("stdlib"))
_LIBRARIES += tuple(sys.prefix + os.sep + name for name in ("bin", "Scripts", "DLLs"))


def files_of(table: Mapping[str, Any], given: Iterable[Any]) -> Iterator[Path]:
    """Of a run with these settings, which the values that were given resolved to."""
    for role, find in registry.FINDERS.items():
        if table[role]:
            yield Path(inspect.getfile(find(table[role]).cls))
    for code in trust.named_by(table):
        yield from code.files
    # Such as a track, or a model that an env loads.
    yield from (Path(text).resolve() for text in trust.texts(list(given)) if os.path.isfile(text))  # noqa: PTH113
    for run in map(Run, filter(None, [table["start_from"], *table["replay_from"]])):
        yield from (each.path.resolve() for each in run.checkpoints()[-1:])


def digests(paths: Iterable[Path]) -> dict[str, str]:
    """With all the user's own modules that have been imported, or that a function may import."""
    named = ((n, getattr(m, "__dict__", {}).get("__file__")) for n, m in list(sys.modules.items()))
    loaded = [Path(file) for name, file in named if isinstance(file, str) and _is_users(name, file)]
    found, waiting = set[Path](), {*paths, *loaded}
    while waiting:
        if (path := waiting.pop()).is_file() and (path := path.resolve()) not in found:
            found.add(path)
            if path.suffix == ".py" and _is_users("", path):
                waiting |= set(_imported_by(path))
    return {str(path): ledger.digest(path) for path in sorted(found)}


def _imported_by(file: Path) -> Iterator[Path]:
    """Every place where its imports might lead. Nothing is run to find them."""
    with contextlib.suppress(SyntaxError, ValueError, OSError):
        for node in ast.walk(ast.parse(file.read_bytes())):
            level, package = getattr(node, "level", 0), getattr(node, "module", None) or ""
            for alias in node.names if isinstance(node, ast.Import | ast.ImportFrom) else ():
                parts = f"{package}.{alias.name}".strip(".").split(".")
                for root in file.parents[level - 1 : level] or map(Path, sys.path):
                    for depth in range(len(parts) if _is_users(parts[0], root) else 0):
                        stem = root.joinpath(*parts[: depth + 1])
                        yield from (stem / "__init__.py", stem.with_suffix(".py"))


def _is_users(module: str, place: str | Path) -> bool:
    ours = module.partition(".")[0] in ("runtime", "__main__", "__mp_main__")
    return not ours and not str(place).startswith(_LIBRARIES)
