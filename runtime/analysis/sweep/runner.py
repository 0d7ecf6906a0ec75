"""Hands a sweep's runs to workers, and keeps track so that it can go on after an interruption."""

import hashlib
import json
from collections import deque
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import closing
from pathlib import Path
from statistics import mean

from pydantic import BaseModel, ValidationError

from runtime.analysis.report.page import Section, write_report
from runtime.analysis.report.record import Record, measure_of, task_of
from runtime.analysis.sweep import inputs, search
from runtime.analysis.sweep.space import Point, Space
from runtime.analysis.sweep.workers import Workers
from runtime.errors import Tell, UserError
from runtime.settings.config import Assignment
from runtime.storage import files, ledger
from runtime.storage.claim import check_free
from runtime.storage.reader import Run
from runtime.training.plan import Plan, new_plan

SWEEPS = Path("sweeps")


class SweepProgress(BaseModel, ser_json_inf_nan="constants"):
    space: Space
    inputs: dict[str, str]
    """The digest of each file that the results depend on."""
    points: list[Point] = []
    outcomes: dict[str, str | None] = {}
    """For each run that has ended: why it failed, or None."""


class Sweep:
    def __init__(self, space: Space, folder: Path | None) -> None:
        """Checks the settings, and writes nothing. The default folder is named by the inputs."""
        self._space = space
        self._values: dict[str, float | None] = {}
        points: dict[str, Point] = {}
        paths, tasks = set[Path](), []
        for point in space.extremes() if space.ranges else space.grid_points():
            plan = self._plan(point, space.seeds[0])
            points.setdefault(json.dumps(plan.table), point)  # 0.9 and 0.90 are one point
            paths.update(inputs.files_of(plan.table, [*(a.value for a in space.base), point]))
            tasks.append(task_of(plan.table, plan.task.format.signals))
        self._measure = measure_of(plan.task.format.signals)
        if space.ranges and any(task != tasks[0] for task in tasks):
            raise UserError("a search ranks its runs, so it cannot vary their task; use --grid")
        if space.ranges and not plan.settings.test_episodes:
            raise UserError("a search ranks its runs by their tests, so it needs test_episodes")
        digests = inputs.digests(paths)
        grid = [] if space.ranges else list(points.values())
        self._state = SweepProgress(space=space, inputs=digests, points=grid)
        self._size = len(grid) or space.trials
        name = space.model_dump_json() + "".join(sorted(digests.values()))
        self.folder = folder or SWEEPS / hashlib.sha256(name.encode()).hexdigest()[:8]
        if (self.folder / files.SWEEP).exists():
            self._go_on()
        elif files.holds_run(self.folder) or check_free(self.folder):
            raise UserError(f"{self.folder} holds a run; name a new or empty folder")

    def _go_on(self) -> None:
        path, now = self.folder / files.SWEEP, self._state
        try:
            earlier = SweepProgress.model_validate_json(path.read_bytes())
        except ValidationError:
            raise UserError(f"{path} is damaged, or of 0.1.0; name another --out") from None
        if earlier.space.model_dump_json() != now.space.model_dump_json():
            raise UserError(f"{self.folder} holds a sweep with other settings; name another --out")
        for name, digest in now.inputs.items():
            if digest not in earlier.inputs.values():
                raise UserError(f"{name} has changed since {self.folder} ran; name another --out")
        self._state = earlier.model_copy(update={"inputs": now.inputs})

    def run(self, workers: Workers, say: Tell) -> None:
        """Runs that failed or were cut short last time are tried again."""
        state, seeds = self._state, self._space.seeds
        state.outcomes = {name: None for name, error in state.outcomes.items() if error is None}
        every = ((index, seed) for index in range(len(state.points)) for seed in seeds)
        waiting = deque(job for job in every if _name(*job) not in state.outcomes)
        running: dict[Future[None], str] = {}

        def ended(name: str, error: BaseException | None) -> None:
            state.outcomes[name] = (str(error) or type(error).__name__) if error else None
            self._save()
            count = f"[{len(state.outcomes)}/{self._size * len(seeds)}]"
            say(f"{count} {name} " + (f"failed: {state.outcomes[name]}" if error else "done"))

        self._save()
        while waiting or running or len(state.points) < self._size:
            if len(running) >= workers.count or not (waiting or len(state.points) < self._size):
                for future in wait(running, timeout=1, return_when=FIRST_COMPLETED).done:
                    ended(running.pop(future), future.exception())
            elif waiting:
                index, seed = waiting.popleft()
                name = _name(index, seed)
                self._check_inputs()
                try:
                    table = self._plan(state.points[index], seed).table
                    running[workers.submit(table, self.folder / name)] = name
                except UserError as error:
                    ended(name, error)
            else:
                state.points.append(search.suggest(self._space, self._results(), len(state.points)))
                waiting.extend((len(state.points) - 1, seed) for seed in seeds)
                self._save()

    def report(self) -> Path:
        outcomes = self._state.outcomes
        records = [Record(Run(self.folder / n)) for n in sorted(outcomes) if not outcomes[n]]
        if not records:
            raise UserError("every run of the sweep failed")
        failures = [{"run": name, "error": error} for name, error in outcomes.items() if error]
        sections = [Section("Failed runs", failures)]
        if self._space.ranges:
            by_score = self._space.objective == "score"
            results = sorted(self._results(), key=lambda result: result[1], reverse=by_score)
            name = f"score, {self._measure.label}" if by_score else "steps to solved"
            rows = [{name: value, **point} for point, value in results]
            note = "Best first. A run that is never solved counts twice the steps that it took."
            sections.append(Section("Search", rows, search.importance(self._space, results), note))
        return write_report(records, self.folder / files.REPORT, sections)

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
            record = Record(Run(self.folder / name))
            steps = 2 * record.steps if record.steps_to_solved is None else record.steps_to_solved
            self._values[name] = record.score if self._space.objective == "score" else steps
        return self._values[name]

    def _plan(self, point: Point, seed: int) -> Plan:
        varied = [Assignment(key, value) for key, value in {**point, "seed": seed}.items()]
        plan = new_plan([*self._space.base, *varied])
        with closing(plan.task):
            if plan.task.mode.attended:
                raise UserError("a sweep runs by itself, so it needs a simulator or an env")
        return plan

    def _check_inputs(self) -> None:
        for name, digest in self._state.inputs.items():
            # Any other file may be one that the env itself writes.
            if name.endswith((".py", ".toml")) and ledger.digest(Path(name)) != digest:
                raise UserError(
                    f"{name} was edited during the sweep, whose runs would no longer be alike."
                    " Change it back to go on, or run the command again for a new sweep"
                )

    def _save(self) -> None:
        with files.disk_errors(self.folder):
            files.commit(self.folder / files.SWEEP, self._state.model_dump_json(indent=2).encode())


def _name(index: int, seed: int) -> str:
    return f"trial-{index:03}-seed-{seed}"
