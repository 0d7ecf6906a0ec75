"""What a new run takes from older ones: weights (`--from`) and experience (`--replay-from`)."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from runtime.errors import UserError
from runtime.plan import Plan
from runtime.storage.archive import DamagedError
from runtime.storage.files import read_episode
from runtime.storage.reader import Run


@dataclass(frozen=True)
class Reuse:
    state: bytes | None = None
    episodes: tuple[Path, ...] = ()
    steps: int = 0

    @classmethod
    def of(cls, plan: Plan) -> Self:
        """Raises UserError, with the reason, for a run that does not fit."""
        state = _state(Run(plan.settings.start_from), plan) if plan.settings.start_from else None
        episodes = [path for run in plan.settings.replay_from for path in _episodes(Run(run), plan)]
        try:
            steps = 0
            for path in episodes:
                steps += len(read_episode(path))
        except (DamagedError, OSError) as error:
            raise UserError(f"{path} is damaged or missing: {error}") from None
        return cls(state, tuple(episodes), steps)


def _state(run: Run, plan: Plan) -> bytes:
    if Path(run.settings["plugin"]).stem != Path(plan.settings.plugin).stem:
        raise UserError(
            f"{run.path} holds weights of {run.settings['plugin']}, not of {plan.settings.plugin};"
            " --replay-from takes its experience with any algorithm"
        )
    run.task.check_fits(plan.task.format, str(run.path))
    state = run.newest_state()
    if state is None:
        raise UserError(f"{run.path} has no whole checkpoint")
    return state


def _episodes(run: Run, plan: Plan) -> list[Path]:
    theirs, ours = run.settings["env"] or "a robot", plan.settings.env or "a robot"
    if theirs != ours:
        raise UserError(f"{run.path} holds experience of {theirs}, not of {ours}")
    run.task.check_fits(plan.task.format, str(run.path))
    if lacking := plan.reward.signals - set(run.task.signals):
        raise UserError(
            f"{run.path} did not record {', '.join(sorted(lacking))}, which the reward needs"
        )
    episodes = run.experience(run.lines())
    if not episodes:
        raise UserError(f"{run.path} has no episodes to learn from")
    return episodes
