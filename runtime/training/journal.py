"""Keeps each episode: first on disk, and only then in the history that is shown."""

import time
from collections.abc import Mapping

from runtime.api import Reward
from runtime.episode import Ending, Episode
from runtime.learning.learner import Progress
from runtime.storage.history import History
from runtime.storage.lines import Line
from runtime.storage.writer import Writer
from runtime.task import Task


class Journal:
    def __init__(self, writer: Writer, history: History, task: Task, reward: Reward) -> None:
        self._writer, self._history, self._task, self._reward = writer, history, task, reward
        self._clock = time.perf_counter(), time.process_time()

    def line(
        self, episode: Episode, acting: Progress, exploration: Mapping[str, float], test: int | None
    ) -> Line:
        history = self._history
        steps = history.steps + len(episode) * (episode.kind in ("warmup", "train"))
        place = {"episode": history.next_number, "total_steps": steps, "updates": acting.updates}
        rest = {"test": test} if test else {"metrics": {**acting.metrics, **exploration}}
        return Line.of(episode, self._reward, self._task.goal, **place, **rest)

    def trimmed(self, episode: Episode, line: Line) -> Line:
        """The line of an episode that has been made shorter."""
        place = line.to_json()
        place["total_steps"] -= (line.steps - len(episode)) * line.trains
        return Line.of(episode, self._reward, self._task.goal, **place)

    async def add(self, episode: Episode, line: Line, learner_cpu_s: float) -> None:
        # A flat-out test is dozens of near-identical episodes, at 2 MB of pictures each.
        alike = line.test not in (0, line.episode) and line.ended_by is Ending.TIME_LIMIT
        if alike and not self._task.mode.real_time:
            episode.frames.pop("image", None)
        # Logged beside the line, not in it, so that a seed gives the same index every time.
        before, self._clock = self._clock, (time.perf_counter(), time.process_time())
        timing = {
            "wall_s": self._clock[0] - before[0],
            "actor_cpu_s": self._clock[1] - before[1],
            "learner_total_cpu_s": learner_cpu_s,
        }
        self._writer.log.info("episode", **line.to_json(), **timing)
        await self._writer(self._writer.store.add_episode, episode, line, timing)
        self._history.add(line)
