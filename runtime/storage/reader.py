"""Reads a run directory. It takes no lock, so the run may be going on or may have crashed."""

import contextlib
import functools
import json
import os
import sys
from pathlib import Path
from typing import Any

from runtime.episode import Episode
from runtime.errors import Tell, UserError
from runtime.settings.run import RunSettings
from runtime.spaces.formats import TaskFormat
from runtime.storage import files
from runtime.storage.archive import DamagedError, unpack
from runtime.storage.files import Checkpoint
from runtime.storage.lines import Line
from runtime.storage.migrations import upgraded

STARTER = Path(__file__).parents[1] / "shipped" / "starter"
"""The run that the name "starter" stands for."""


def to_stderr(message: str) -> None:
    print(f"warning: {message}", file=sys.stderr)


@functools.lru_cache(maxsize=1)  # `resume` asks three times, and a long run's index takes a second
def _whole_lines(index: bytes, signals: tuple[str, ...]) -> dict[int, Line]:
    lines = {}
    for text in index.splitlines():
        with contextlib.suppress(ValueError):  # torn by a crash
            if (line := Line.model_validate_json(text)).is_whole(signals):
                lines[line.episode] = line
    return lines


class Run:
    def __init__(self, path: str | os.PathLike[str], warn: Tell = to_stderr) -> None:
        """`warn` is told about every damaged or missing file."""
        self.path = Path(os.path.expanduser(path))  # noqa: PTH111 - Path's raises on "~nobody"
        if str(path) == "starter" and not files.holds_run(self.path):
            self.path = STARTER
        self.warn = warn
        manifest_path = self.path / files.MANIFEST
        if not files.holds_run(self.path):
            raise UserError(f"{self.path} is not a run directory: it has no {files.MANIFEST}")
        try:
            files.check_self_contained(self.path)
            manifest = json.loads(manifest_path.read_text(encoding="utf-8-sig"))
            if manifest["format"] > files.FORMAT:
                raise UserError(
                    f"{self.path} has format {manifest['format']}, from a newer cozmo-rl; this one"
                    f" reads up to format {files.FORMAT}. Upgrade cozmo-rl"
                )
            self.settings: dict[str, Any] = dict(upgraded(manifest)["settings"])
            RunSettings(**{key: self.settings[key] for key in RunSettings.model_fields})
            self.task = TaskFormat.model_validate(manifest["task"])
            self.imported_steps = int(manifest["imported_steps"])
        except OSError as error:
            raise UserError(f"cannot read {error.filename}: {error.strerror}") from None
        except KeyError as error:
            raise UserError(f"{manifest_path} is damaged: it lacks {error}") from None
        except (ValueError, TypeError, RecursionError) as error:
            reason = ": ".join(line.strip() for line in str(error).splitlines()[:3])[:200]
            raise UserError(f"{manifest_path} is damaged: {reason}") from None

    def lines(self) -> list[Line]:
        """A line for each kept episode. The episode files are the truth; the index is a cache."""
        indexed: dict[int, Line] = {}
        with contextlib.suppress(OSError):
            indexed |= _whole_lines((self.path / files.INDEX).read_bytes(), self.task.signals)
        undo = self.pending_undo()
        ends = {line.test: line for line in indexed.values() if line.test}.values()
        whole = indexed.keys() - {line.episode for line in ends if not line.result}
        for number in files.numbers_in(self.path / files.EPISODES):
            if number not in whole and not (undo and number >= undo["episode"]):
                try:
                    indexed[number] = self._line_in_file(number)
                except UserError as error:
                    self.warn(f"{error}; it is left out")
        return [indexed[n] for n in sorted(indexed) if not (undo and n >= undo["episode"])]

    def _line_in_file(self, number: int) -> Line:
        with files.reading(path := self.episode_path(number)):
            line = Line.model_validate(unpack(path.read_bytes(), only=("line",))["line"])
            if line.episode != number:
                raise DamagedError("it is not that episode")
        return line

    def ran_in_full(self, test: Line) -> bool:
        """In format 1 a test ended at its first failure. Such a test gives no score."""
        return bool(test.result and test.result.episodes >= self.settings["test_episodes"])

    def episode_path(self, number: int) -> Path:
        return files.numbered(self.path / files.EPISODES, number)

    def episode(self, number: int, *, frames: bool = True) -> Episode:
        return files.read_episode(self.episode_path(number), frames=frames)

    def experience(self, lines: list[Line]) -> list[Path]:
        """The episode files that are learned from, in order."""
        imported = self.path / files.IMPORTED
        return [files.numbered(imported, number) for number in files.numbers_in(imported)] + [
            self.episode_path(line.episode) for line in lines if line.kind != "test"
        ]

    def checkpoints(self) -> list[Checkpoint]:
        undo = self.pending_undo()
        found = Checkpoint.all_in(self.path)
        return [each for each in found if not undo or each.serial <= undo["checkpoint"]]

    def newest_state(self) -> bytes | None:
        """The learner's state from the newest checkpoint that is whole."""
        for checkpoint in reversed(self.checkpoints()):
            try:
                unpack(data := checkpoint.path.read_bytes(), only=(), verify=True)
                return data
            except FileNotFoundError:  # the live run has just replaced it with a newer one
                return self.newest_state()
            except (DamagedError, OSError) as error:
                self.warn(f"{checkpoint.path} is damaged ({error}); using the checkpoint before it")
        return None

    def state(self) -> bytes:
        if not (state := self.newest_state()):
            raise UserError(f"{self.path} has no whole checkpoint; `resume` would make one")
        return state

    def weights(self, *, best: bool = False) -> dict[str, Any]:
        """The actor's latest weights, or those of the best test."""
        if not best:
            return dict(unpack(self.state(), only=("actor",))["actor"])
        tests = [
            (line.result.solved, self.ran_in_full(line), line.result.mean, line.test)
            for line in self.lines()
            if line.result
        ]
        if not tests:
            raise UserError(f"{self.path} has no finished test, so no best policy")
        return self._policy(max(tests)[-1])

    def latest_policy(self) -> tuple[int, dict[str, Any]] | None:
        tests = files.numbers_in(self.path / files.POLICIES)
        return (tests[-1], self._policy(tests[-1])) if tests else None

    def _policy(self, test: int) -> dict[str, Any]:
        with files.reading(path := files.numbered(self.path / files.POLICIES, test)):
            return dict(unpack(path.read_bytes()))

    def pending_undo(self) -> dict[str, Any] | None:
        """An undo that is committed, but whose files may not all be gone yet."""
        try:
            return dict(unpack((self.path / files.UNDO).read_bytes()))
        except FileNotFoundError:
            return None
        except DamagedError as error:
            raise UserError(f"{self.path / files.UNDO} is damaged ({error}); delete it") from None
