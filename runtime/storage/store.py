"""Writes a run directory. Every change is a commit that a crash leaves done or not done.

The methods block; a session calls them through `runtime.storage.writer.Writer`.
"""

import contextlib
import itertools
import json
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
from filelock import FileLock, Timeout

from runtime.episode import Episode
from runtime.errors import RefusedError, UserError
from runtime.storage import files
from runtime.storage.archive import DamagedError, pack, verify
from runtime.storage.events import Events
from runtime.storage.files import Checkpoint, Line
from runtime.storage.reader import Run, Warn
from runtime.tasks.formats import TaskFormat

UNDO_DEPTH = 8
BACKUPS_KEPT = 3


def check_free(path: Path) -> None:
    if any((path / name).exists() for name in (files.MANIFEST, files.EPISODES, files.INDEX)):
        raise UserError(f"{path} already holds a run. Go on with `resume {path}`, or name another")


def fresh_folder(parent: Path, label: str) -> Path:
    """A new folder that no other process, even one started in the same second, also gets."""
    stem = f"{time.strftime('%Y%m%d-%H%M%S')}-{label}"
    for attempt in itertools.count(1):
        path = parent / (stem if attempt == 1 else f"{stem}-{attempt}")
        with disk_errors(parent):
            parent.mkdir(parents=True, exist_ok=True)
            with contextlib.suppress(FileExistsError):
                path.mkdir()
                break
    return path


@contextlib.contextmanager
def disk_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UserError(f"cannot write in {path}: {error.strerror or error}") from error


def write_file(path: Path, data: bytes) -> Path:
    """For what is made from a run: a film, a report, an export."""
    with disk_errors(path.parent):
        path.parent.mkdir(parents=True, exist_ok=True)
        files.commit(path, data)
    return path


def lock(path: Path) -> FileLock:
    """Held until it is released or this process ends, however it ends."""
    held = FileLock(path / files.LOCK, thread_local=False)
    with disk_errors(path):
        try:
            held.acquire(blocking=False)
        except Timeout:
            raise UserError(f"{path} is in use by another process") from None
    return held


class Store:
    def __init__(self, path: Path, held: FileLock, warn: Warn) -> None:
        """Opens a run that `held` locks, and finishes whatever a crash interrupted."""
        self.path, self._lock = path, held
        self.run = Run(path, warn)
        with disk_errors(path):
            for folder in files.FOLDERS:
                (path / folder).mkdir(exist_ok=True)
            for leftover in [*path.glob(".*.tmp"), *path.glob("*/.*.tmp")]:
                leftover.unlink()
            self._settle()

    @classmethod
    def create(
        cls,
        path: Path,
        settings: Mapping[str, Any],
        task: TaskFormat,
        state: bytes,
        warn: Warn,
        imported: Sequence[Path] = (),
        imported_steps: int = 0,
    ) -> Self:
        with disk_errors(path):
            path.mkdir(parents=True, exist_ok=True)
            held = lock(path)
            check_free(path)
            for folder in (files.IMPORTED, files.CHECKPOINTS):
                (path / folder).mkdir(exist_ok=True)
            for number, source in enumerate(imported, start=1):
                files.commit(files.numbered(path / files.IMPORTED, number), source.read_bytes())
            files.commit(path / files.CHECKPOINTS / Checkpoint.name(0, None), state)
            _write_manifest(path, settings, task, imported_steps)  # last: this makes it a run
        return cls(path, held, warn)

    def close(self) -> None:
        self._lock.release()

    def update_settings(self, settings: Mapping[str, Any]) -> None:
        if settings != self.run.settings:
            _write_manifest(self.path, settings, self.run.task, self.run.imported_steps)
            self.run.settings = dict(settings)

    def add_episode(self, episode: Episode, line: Line, timing: Mapping[str, float]) -> None:
        path, data = self.run.episode_path(line["episode"]), files.pack_episode(episode, line)
        try:
            files.commit(path, data)
        except OSError:  # the disk is full, and driving is worth more than old checkpoints
            for checkpoint in self.run.checkpoints()[:-1]:
                checkpoint.path.unlink()
            files.commit(path, data)
            raise
        with (self.path / files.INDEX).open("ab") as index:
            index.write(_encode([line]))
        self._events.add(line, timing)

    def add_checkpoint(self, state: bytes, before_episode: int | None = None) -> None:
        older = self.run.checkpoints()
        name = Checkpoint.name(older[-1].serial + 1 if older else 0, before_episode)
        files.commit(self.path / files.CHECKPOINTS / name, state)
        found = self.run.checkpoints()
        backups = [each for each in found if each.before_episode is None][-BACKUPS_KEPT:]
        keep = {*backups, *list(self._undo_points().values())[-UNDO_DEPTH:]}
        for checkpoint in set(found) - keep:
            with contextlib.suppress(PermissionError):  # on Windows, while it is being read
                checkpoint.path.unlink()

    def add_policy(self, test: int, weights: Mapping[str, Any]) -> None:
        files.commit(files.numbered(self.path / files.POLICIES, test), pack(dict(weights)))

    def append_log(self, text: str) -> None:
        with (self.path / files.LOG).open("a", encoding="utf-8") as log:
            log.write(text + "\n")

    def undo_point(self, among: range) -> int:
        """The last of these episodes that can be undone."""
        points = self._undo_points()
        number = max((number for number in points if number in among), default=None)
        if number is None:
            raise RefusedError(f"nothing to undo: it goes back {UNDO_DEPTH} episodes at most")
        try:
            verify(points[number].path.read_bytes())
        except DamagedError as error:
            raise RefusedError(f"cannot undo: {points[number].path} is damaged ({error})") from None
        return number

    def undo(self, number: int, replacement: tuple[Episode, Line] | None = None) -> None:
        """Drop this episode and everything after it, and put `replacement` in its place."""
        checkpoint = self._undo_points()[number]
        intent: dict[str, Any] = {"episode": number, "checkpoint": checkpoint.serial}
        if replacement:
            intent["replacement"] = np.frombuffer(files.pack_episode(*replacement), np.uint8)
        files.commit(self.path / files.UNDO, pack(intent))
        self._settle()

    def _undo_points(self) -> dict[int, Checkpoint]:
        found = self.run.checkpoints()
        return {each.before_episode: each for each in found if each.before_episode}

    def _settle(self) -> None:
        """Carry out a committed undo, and bring the index and the events into line."""
        if undo := self.run.pending_undo():
            for checkpoint in Checkpoint.all_in(self.path):
                if checkpoint.serial > undo["checkpoint"]:
                    checkpoint.path.unlink()
            for folder in (self.path / files.EPISODES, self.path / files.POLICIES):
                for number in files.numbers_in(folder):
                    if number >= undo["episode"]:
                        files.numbered(folder, number).unlink()
            for name in (files.CHECKPOINTS, files.EPISODES, files.POLICIES):
                files.sync_folder(self.path / name)
            self._write_index()
            if "replacement" in undo:
                files.commit(self.run.episode_path(undo["episode"]), undo["replacement"].tobytes())
            (self.path / files.UNDO).unlink()
            files.sync_folder(self.path)
        self._write_index()

    def _write_index(self) -> None:
        lines = self.run.lines()
        files.commit(self.path / files.INDEX, _encode(lines))
        self._events = Events(self.path / files.TENSORBOARD, lines)


def _write_manifest(
    path: Path, settings: Mapping[str, Any], task: TaskFormat, imported_steps: int
) -> None:
    manifest = {
        "format": files.FORMAT,
        "settings": settings,
        "task": task.model_dump(mode="json"),
        "imported_steps": imported_steps,
    }
    files.commit(path / files.MANIFEST, json.dumps(manifest, indent=2).encode())


def _encode(lines: Sequence[Line]) -> bytes:
    return "".join(json.dumps(line) + "\n" for line in lines).encode()
