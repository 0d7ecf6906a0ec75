"""Writes a run directory. Every change is a commit that a crash leaves done or not done.

The methods block; a run calls them through `runtime.storage.writer.Writer`.
"""

import contextlib
import json
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
from filelock import FileLock

from runtime.episode import Episode
from runtime.errors import RefusedError, Tell
from runtime.spaces.formats import TaskFormat
from runtime.storage import files
from runtime.storage.archive import DamagedError, pack, unpack
from runtime.storage.claim import check_free, lock
from runtime.storage.events import Events
from runtime.storage.files import Checkpoint, disk_errors
from runtime.storage.lines import Line
from runtime.storage.reader import Run

UNDO_DEPTH = 8
BACKUPS_KEPT = 3


class Store:
    def __init__(self, path: Path, held: FileLock, warn: Tell) -> None:
        """Opens a run that `held` locks, and finishes whatever a crash interrupted."""
        self.path, self._lock = path, held
        self.run = Run(path, warn)
        with disk_errors(path):
            for folder in files.FOLDERS:
                (path / folder).mkdir(exist_ok=True)
            for folder in (".", *files.FOLDERS):
                for leftover in (path / folder).glob(f".*{files.TEMPORARY}"):
                    leftover.unlink()
            self._settle()

    @classmethod
    def create(
        cls,
        path: Path,
        settings: Mapping[str, Any],
        task: TaskFormat,
        state: bytes,
        warn: Tell,
        imported: Sequence[Path | bytes] = (),
        imported_steps: int = 0,
    ) -> Self:
        with disk_errors(path):
            check_free(path)
            path.mkdir(parents=True, exist_ok=True)
            held = lock(path)
            for leftover in check_free(path):  # again, as another process may have been quicker
                leftover.unlink()
            files.commit(path / files.STARTING, _manifest(settings, task, imported_steps))
            for folder in (files.IMPORTED, files.CHECKPOINTS):
                (path / folder).mkdir(exist_ok=True)
            for number, source in enumerate(imported, start=1):
                data = source.read_bytes() if isinstance(source, Path) else source
                files.commit(files.numbered(path / files.IMPORTED, number), data)
            files.commit(path / files.CHECKPOINTS / Checkpoint.name(0, None), state)
            (path / files.STARTING).rename(path / files.MANIFEST)  # this makes it a run
            files.sync_folder(path)
        return cls(path, held, warn)

    def close(self) -> None:
        self._lock.release()

    def update_settings(self, settings: Mapping[str, Any]) -> None:
        if settings != self.run.settings:
            manifest = _manifest(settings, self.run.task, self.run.imported_steps)
            files.commit(self.path / files.MANIFEST, manifest)
            self.run.settings = dict(settings)

    def keep_code(self, role: str, source: str) -> None:
        """A copy of a single-file plugin, so that the run outlives it."""
        copy = files.code_copy(self.path, role, self.run.settings[role])
        copy.parent.mkdir(parents=True, exist_ok=True)
        files.commit(copy, Path(source).read_bytes())

    def add_episode(self, episode: Episode, line: Line, timing: Mapping[str, float]) -> None:
        path, data = self.run.episode_path(line.episode), files.pack_episode(episode, line)
        if path.exists():  # left out as damaged, but its owner may yet mend it
            path.rename(path.with_suffix(f".damaged-{time.time_ns()}"))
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
        keep = {*backups, *list(self.undo_points().values())[-UNDO_DEPTH:]}
        for checkpoint in set(found) - keep:
            with contextlib.suppress(PermissionError):  # on Windows, while it is being read
                checkpoint.path.unlink()

    def add_policy(self, test: int, weights: Mapping[str, Any]) -> None:
        files.commit(files.numbered(self.path / files.POLICIES, test), pack(dict(weights)))

    def append_log(self, text: str) -> None:
        with contextlib.suppress(OSError), (self.path / files.LOG).open("ab") as log:
            log.write(f"{text}\n".encode())  # one that cannot be written is no reason to stop

    def check_undo(self, number: int) -> None:
        try:
            unpack(self.undo_points()[number].path.read_bytes(), only=(), verify=True)
        except KeyError, DamagedError:
            raise RefusedError(f"the state before episode {number} is damaged or gone") from None

    def undo(self, number: int, replacement: tuple[Episode, Line] | None = None) -> None:
        """Drop this episode and everything after it, and put `replacement` in its place."""
        checkpoint = self.undo_points()[number]
        intent: dict[str, Any] = {"episode": number, "checkpoint": checkpoint.serial}
        if replacement:
            intent["replacement"] = np.frombuffer(files.pack_episode(*replacement), np.uint8)
        files.commit(self.path / files.UNDO, pack(intent))
        self._settle()

    def undo_points(self) -> dict[int, Checkpoint]:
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


def _manifest(settings: Mapping[str, Any], task: TaskFormat, imported_steps: int) -> bytes:
    manifest = {
        "format": files.FORMAT,
        "settings": settings,
        "task": task.model_dump(mode="json"),
        "imported_steps": imported_steps,
    }
    return json.dumps(manifest, indent=2).encode()


def _encode(lines: Sequence[Line]) -> bytes:
    return "".join(json.dumps(line.to_json()) + "\n" for line in lines).encode()
