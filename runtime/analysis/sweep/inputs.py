"""The files that a sweep's results depend on. Once one is edited, they are another sweep's."""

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


def users_modules() -> Iterator[Path]:
    """What the plugins and the env have imported, other than from an installed library."""
    libraries = [*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("stdlib")]
    libraries += [sys.prefix + os.sep + name for name in ("bin", "Scripts", "DLLs")]
    for name, module in list(sys.modules.items()):
        file = getattr(module, "__dict__", {}).get("__file__")
        ours = name.partition(".")[0] in ("runtime", "__main__", "__mp_main__")
        if isinstance(file, str) and not ours and not file.startswith(tuple(libraries)):
            yield Path(file)


def digests(paths: Iterable[Path]) -> dict[str, str]:
    return {str(path): digest for path in sorted(set(paths)) if (digest := ledger.digest(path))}
