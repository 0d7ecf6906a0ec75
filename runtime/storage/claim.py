"""Takes a folder for a run or a sweep: one that no other process has, with nothing of a user's."""

import contextlib
import itertools
import os
import re
import time
from pathlib import Path

from filelock import FileLock, Timeout

from runtime.errors import UserError
from runtime.storage import files

_LITTER = frozenset({".DS_Store", "Thumbs.db", "desktop.ini"})  # a file manager's, and left alone
_OF_A_START = re.compile(
    rf"{files.IMPORTED}(/\d{{6,}}\.npz)?|{files.CHECKPOINTS}(/000000\.npz)?"
    rf"|{re.escape(files.STARTING)}|.*{re.escape(files.TEMPORARY)}"
)


def fresh_folder(parent: Path, label: str) -> Path:
    """A new folder that no other process, even one started in the same second, also gets."""
    stem = f"{time.strftime('%Y%m%d-%H%M%S')}-{label}"
    for attempt in itertools.count(1):
        path = parent / (stem if attempt == 1 else f"{stem}-{attempt}")
        with files.disk_errors(parent):
            parent.mkdir(parents=True, exist_ok=True)
            with contextlib.suppress(FileExistsError):
                path.mkdir()
                break
    return path


def check_free(path: Path) -> list[Path]:
    """Raises UserError unless the folder is new, empty, or holds only a start of ours that was
    cut short. Returns the files of that start.
    """
    if files.holds_run(path):
        raise UserError(f"{path} already holds a run. Go on with `resume {path}`, or name another")
    if os.path.lexists(path) and not path.is_dir():
        raise UserError(f"{path} is not a folder")
    started, leftovers = (path / files.STARTING).is_file(), []
    for entry in path.rglob("*"):
        name = entry.relative_to(path).as_posix()
        if entry.is_symlink():
            ours = False
        elif entry.name in _LITTER or (name == files.LOCK and not entry.stat().st_size):
            continue
        else:
            ours = name.endswith(files.TEMPORARY) or (started and bool(_OF_A_START.fullmatch(name)))
        if not ours:
            raise UserError(f"{path} is not empty: it holds {name}. Name a new or empty folder")
        if entry.is_file() and name != files.STARTING:
            leftovers.append(entry)
    return leftovers


def lock(path: Path) -> FileLock:
    """Held until it is released or this process ends, however it ends."""
    held = FileLock(path / files.LOCK, thread_local=False)
    with files.disk_errors(path):
        try:
            held.acquire(blocking=False)
        except Timeout:
            raise UserError(f"{path} is in use by another process") from None
    return held
