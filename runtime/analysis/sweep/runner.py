"""Hands a sweep's runs to workers, and keeps track so that it can go on after an interruption."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import closing
from pathlib import Path
from statistics import mean

from pydantic import BaseModel, ValidationError

from runtime.analysis.report.groups import Record
from runtime.analysis.report.page import Section, write_report
from runtime.analysis.sweep import search
from runtime.analysis.sweep.space import Point, Space
from runtime.analysis.sweep.trial import Table
from runtime.analysis.sweep.workers import Workers
from runtime.config import Assignment
from runtime.errors import UserError
from runtime.plan import make_plan, with_inherited
from runtime.storage.reader import Run
from runtime.storage.store import write_file

STATE = "sweep.json"


class State(BaseModel):
    space: Space
    points: list[Point] = []
    outcomes: dict[str, str | None] = {}
    """For each run that has ended: why it failed, or None."""


class Sweep:
    def __init__(self, space: Space, folder: Path) -> None:
        """Checks the settings, and writes nothing."""
        self._space, self._folder = space, folder
        self._state = State(space=space, points=[] if space.ranges else space.grid_points())
        self._values: dict[str, float | None] = {}
        for point in self._state.points or [search.suggest(space, [], 0)]:
            self._table(point, space.seeds[0])
        if (folder / STATE).exists():
            try:
                self._state = State.model_validate_json((folder / STATE).read_bytes())
            except ValidationError:
                raise UserError(f"{folder / STATE} is damaged") from None
            if self._state.space.model_dump_json() != space.model_dump_json():
                raise UserError(f"{folder} holds a sweep with other settings; name another --out")

    def run(self, workers: Workers, say: Callable[[str], None]) -> None:
        """Runs that failed or were cut short last time are tried again."""
        state, seeds = self._state, self._space.seeds
        state.outcomes = {name: None for name, error in state.outcomes.items() if error is None}
        every = ((index, seed) for index in range(len(state.points)) for seed in seeds)
        waiting = deque(job for job in every if _name(*job) not in state.outcomes)
        running: dict[Future[None], str] = {}

        def ended(name: str, error: BaseException | None) -> None:
            state.outcomes[name] = (str(error) or type(error).__name__) if error else None
            self._save()
            count = f"[{len(state.outcomes)}/{self._space.size * len(seeds)}]"
            say(f"{count} {name} " + (f"failed: {state.outcomes[name]}" if error else "done"))

        self._save()
        while waiting or running or len(state.points) < self._space.size:
            if len(running) >= workers.count or not (
                waiting or len(state.points) < self._space.size
            ):
                for future in wait(running, timeout=1, return_when=FIRST_COMPLETED).done:
                    ended(running.pop(future), future.exception())
            elif waiting:
                index, seed = waiting.popleft()
                name = _name(index, seed)
                try:
                    table = self._table(state.points[index], seed)
                    running[workers.submit(table, self._folder / name)] = name
                except UserError as error:
                    ended(name, error)
            else:
                state.points.append(search.suggest(self._space, self._results(), len(state.points)))
                waiting.extend((len(state.points) - 1, seed) for seed in seeds)
                self._save()

    def report(self) -> Path:
        outcomes = self._state.outcomes
        records = [
            Record(Run(self._folder / name)) for name in sorted(outcomes) if not outcomes[name]
        ]
        if not records:
            raise UserError("every run of the sweep failed")
        failures = [{"run": name, "error": error} for name, error in outcomes.items() if error]
        sections = [Section("Failed runs", failures)]
        if self._space.ranges:
            results = self._results()
            results.sort(key=lambda result: result[1], reverse=self._space.objective == "score")
            name = "score" if self._space.objective == "score" else "steps to solved"
            rows = [{name: value, **point} for point, value in results]
            note = "Best first. A run that is never solved counts twice the steps that it took."
            sections.append(Section("Search", rows, search.importance(self._space, results), note))
        return write_report(records, self._folder / "report", sections)

    def _results(self) -> search.Results:
        """The mean objective of each point whose runs have all succeeded."""
        results = []
        for index, point in enumerate(self._state.points):
            names = [_name(index, seed) for seed in self._space.seeds]
            if all(self._state.outcomes.get(name, "not ended") is None for name in names):
                values = [value for name in names if (value := self._value(name)) is not None]
                results += [(point, float(mean(values)))] if values else []
        return results

    def _value(self, name: str) -> float | None:
        if name not in self._values:
            record = Record(Run(self._folder / name))
            steps = 2 * record.steps if record.steps_to_solved is None else record.steps_to_solved
            self._values[name] = record.score if self._space.objective == "score" else steps
        return self._values[name]

    def _table(self, point: Point, seed: int) -> Table:
        varied = [Assignment(key, value) for key, value in {**point, "seed": seed}.items()]
        plan = make_plan(
            with_inherited([*(Assignment(*each) for each in self._space.base), *varied])
        )
        with closing(plan.task):
            if not plan.task.automatic:
                raise UserError("a sweep runs by itself, so it needs a simulator or an env")
        return plan.table

    def _save(self) -> None:
        write_file(self._folder / STATE, self._state.model_dump_json(indent=2).encode())


def _name(index: int, seed: int) -> str:
    return f"trial-{index:03}-seed-{seed}"
