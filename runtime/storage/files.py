"""The files of a run directory: their names, their contents, and how one is committed."""

import os
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from runtime.episode import Episode
from runtime.storage.archive import pack, unpack

FORMAT = 1

MANIFEST = "run.json"
INDEX = "episodes.jsonl"
UNDO = "undo.npz"
LOG = "log.jsonl"
LOCK = "lock"
EPISODES, IMPORTED, CHECKPOINTS = "episodes", "imported", "checkpoints"
POLICIES, TENSORBOARD = "policies", "tensorboard"
FOLDERS = (EPISODES, IMPORTED, CHECKPOINTS, POLICIES, TENSORBOARD)

Line = dict[str, Any]
"""An episode's summary: one line of the index."""


@dataclass(frozen=True, order=True)
class Checkpoint:
    serial: int
    path: Path
    before_episode: int | None
    """Set if this is the state just before that episode, kept so that it can be undone."""

    @classmethod
    def all_in(cls, run: Path) -> list[Self]:
        """Oldest first."""
        pattern = re.compile(r"(\d+)(?:-before-episode-(\d+))?\.npz")
        matches = ((path, pattern.fullmatch(path.name)) for path in (run / CHECKPOINTS).glob("*"))
        return sorted(cls(int(m[1]), path, int(m[2]) if m[2] else None) for path, m in matches if m)

    @staticmethod
    def name(serial: int, before_episode: int | None) -> str:
        return f"{serial:06}{f'-before-episode-{before_episode}' if before_episode else ''}.npz"


def numbered(folder: Path, number: int) -> Path:
    return folder / f"{number:06}.npz"


def numbers_in(folder: Path) -> list[int]:
    return sorted(int(path.stem) for path in folder.glob("*.npz") if path.stem.isdecimal())


def pack_episode(episode: Episode, line: Line) -> bytes:
    """The file holds its own line, so the index can always be made again."""
    return pack(
        {
            "line": line,
            "frames": episode.frames,
            "signal_names": list(episode.signals),
            "signals": np.stack(list(episode.signals.values())),
            "actions": episode.actions,
            "durations_s": episode.durations_s,
        }
    )


def read_episode(path: Path, *, frames: bool = True) -> Episode:
    """Raises DamagedError or OSError."""
    facts = ("line", "signal_names", "signals", "actions", "durations_s")
    tree = unpack(path.read_bytes(), only=None if frames else facts)
    return Episode(
        kind=tree["line"]["kind"],
        frames=tree.get("frames", {}),
        signals=dict(zip(tree["signal_names"], tree["signals"], strict=True)),
        actions=tree["actions"],
        durations_s=tree["durations_s"],
        ended_by=tree["line"]["ended_by"],
    )


def commit(path: Path, data: bytes) -> None:
    """After a crash or a power cut, the file is either as it was or complete."""
    temporary = path.with_name(f".{path.name}.tmp")
    try:
        with temporary.open("wb") as file:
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
