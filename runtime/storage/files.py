"""The files of a run directory: their names, their contents, and how one is committed."""

import contextlib
import os
import re
import secrets
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Self

import numpy as np

from runtime.episode import Ending, Episode
from runtime.errors import UserError, one_line
from runtime.storage.archive import DamagedError, pack, unpack
from runtime.storage.lines import Line

FORMAT = 2

MANIFEST = "run.json"
STARTING = "run.json.starting"
"""Written first, and renamed last: it marks a folder's files as a start that was cut short."""
INDEX = "episodes.jsonl"
UNDO = "undo.npz"
LOG = "log.jsonl"
LOCK = "lock"
EPISODES, IMPORTED, CHECKPOINTS = "episodes", "imported", "checkpoints"
POLICIES, TENSORBOARD = "policies", "tensorboard"
FOLDERS = (EPISODES, IMPORTED, CHECKPOINTS, POLICIES, TENSORBOARD)
CODE = "code"
MADE = LAP_FILM, EVAL_FILM, REPORT, EXPORT = "lap.gif", "eval.gif", "report", "export"
NAMES = frozenset({MANIFEST, INDEX, UNDO, LOG, LOCK, CODE, *FOLDERS, *MADE})
SWEEP = "sweep.json"
TEMPORARY = ".cozmo-rl-tmp"

_NUMBER = "[0-9]{6}|[1-9][0-9]{6,17}"  # as we write one; any other file is someone else's


@dataclass(frozen=True, order=True)
class Checkpoint:
    serial: int
    path: Path
    before_episode: int | None
    """Set if this is the state just before that episode, kept so that it can be undone."""

    @classmethod
    def all_in(cls, run: Path) -> list[Self]:
        """Oldest first."""
        pattern = re.compile(rf"({_NUMBER})(?:-before-episode-(\d+))?\.npz")
        matches = ((path, pattern.fullmatch(path.name)) for path in (run / CHECKPOINTS).glob("*"))
        return sorted(cls(int(m[1]), path, int(m[2]) if m[2] else None) for path, m in matches if m)

    @staticmethod
    def name(serial: int, before_episode: int | None) -> str:
        return f"{serial:06}{f'-before-episode-{before_episode}' if before_episode else ''}.npz"


def numbered(folder: Path, number: int) -> Path:
    return folder / f"{number:06}.npz"


def numbers_in(folder: Path) -> list[int]:
    _, _, names = next(folder.walk(), (folder, [], []))  # `glob` is slow on a long run
    matches = map(re.compile(rf"({_NUMBER})\.npz").fullmatch, names)
    return sorted(int(match[1]) for match in matches if match)


def code_copy(run: Path, role: str, named: str) -> Path:
    """Where a run keeps its single-file algorithm, reward or robot, named on any system."""
    return run / CODE / role / PureWindowsPath(named).name


def holds_run(folder: Path) -> bool:
    return os.path.lexists(folder / MANIFEST)


def check_self_contained(run: Path) -> None:
    """A link would have us read or write outside the run, and a pipe would have us wait."""
    with os.scandir(run) as entries:
        waiting = [entry for entry in entries if entry.name in NAMES]
    while waiting:
        entry = waiting.pop()
        if entry.is_file(follow_symlinks=False):
            continue
        # Resolved, because a junction on Windows passes for a folder.
        place = Path(entry.path)
        if not entry.is_dir(follow_symlinks=False) or (
            place.resolve() != place.parent.resolve() / place.name
        ):
            raise UserError(
                f"{place} is a link or a device, and none is followed in a run."
                " Put the real file there, or remove it"
            )
        with os.scandir(place) as entries:
            waiting += entries


def pack_episode(episode: Episode, line: Line) -> bytes:
    """The file holds its own line, so the index can always be made again."""
    return pack(
        {
            "line": line.to_json(),
            "frames": episode.frames,
            "signal_names": list(episode.signals),
            "signals": np.stack(list(episode.signals.values())),
            "actions": episode.actions,
            "durations_s": episode.durations_s,
            "extras": episode.extras,
        }
    )


def read_episode(path: Path, *, frames: bool = True) -> Episode:
    facts = ("line", "signal_names", "signals", "actions", "durations_s")
    with reading(path):
        tree = unpack(path.read_bytes(), only=None if frames else facts)
        signals = dict(zip(tree["signal_names"], tree["signals"], strict=True))
        steps = tree["actions"], tree["durations_s"], Ending(tree["line"]["ended_by"])
        kind, extras = tree["line"]["kind"], tree.get("extras", {})
        return Episode(kind, tree.get("frames", {}), signals, *steps, extras=extras)


@contextlib.contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (DamagedError, OSError, LookupError, TypeError, ValueError) as error:
        raise UserError(f"{path} is damaged or missing: {one_line(error, 100)}") from None


@contextlib.contextmanager
def disk_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UserError(f"cannot write in {path}: {error.strerror or error}") from error


def commit(path: Path, data: bytes) -> None:
    """After a crash or a power cut, the file is either as it was or complete."""
    temporary = path.with_name(f".{secrets.token_hex(8)}{TEMPORARY}")
    try:
        with temporary.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
    sync_folder(path.parent)


def sync_folder(folder: Path) -> None:
    if sys.platform != "win32":  # Windows cannot open a folder, and journals renames itself
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
