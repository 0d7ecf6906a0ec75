"""All that a run needs to know of its task without making it. Stored with the run, as JSON."""

from typing import Any, Self

from pydantic import BaseModel

from runtime.api import Spaces
from runtime.errors import UserError
from runtime.spaces.actions import ActionFormat, usable_bounds
from runtime.spaces.observations import ObservationFormat


class TaskFormat(BaseModel, frozen=True):
    observation: ObservationFormat
    action: ActionFormat
    signals: tuple[str, ...]
    signal_mirror: dict[str, str] = {}
    """As `hardware.body.Body.signal_mirror`, for all that are known."""
    pace: tuple[float, float] | None = None
    """A robot's steps a second, and its top speed in mm/s."""
    step_s: float | None = None
    car: bool = False
    obstacles: bool = False

    @property
    def spaces(self) -> Spaces:
        seen, action = self.observation, self.action
        tabular = all(part.kind == "one_hot" for part in seen.parts)
        kind = action.motors, tabular, self.step_s, self.car, self.obstacles
        return Spaces(seen.image, seen.vector, action.algorithm_space, *kind)

    def check_fits(self, task: TaskFormat, owner: str) -> None:
        """Raises UserError unless `owner`, made on this task, sees and acts as `task` does."""
        for what, theirs, ours in [
            ("observations", self._declared_observations, task._declared_observations),
            ("actions: bounds", self._declared_actions, task._declared_actions),
            ("steps a second and top speed:", self.pace or task.pace, task.pace or self.pace),
        ]:
            if theirs != ours:
                raise UserError(f"{owner} has other {what} {theirs}, not {ours}")

    def converting_like(self, source: TaskFormat) -> Self:
        """This task, seen and acted on as in a run that fits it. Its weights rely on that."""
        observation = source.observation.model_copy(update={"stack": self.observation.stack})
        action = self.action.model_copy(update=source.action.model_dump(include={"low", "high"}))
        return self.model_copy(update={"observation": observation, "action": action})

    def stores_like(self, other: TaskFormat) -> bool:
        """An episode of one means the same to the other."""
        return self._stored == other._stored

    @property
    def _declared_observations(self) -> list[str]:
        return [
            f"{part.name.removeprefix('observation')}{part.shape} {part.dtype}"
            + (f" from {part.low:g} to {part.high:g}" if part.kind == "one_hot" else "")
            for part in self.observation.parts
        ]

    @property
    def _declared_actions(self) -> Any:
        return usable_bounds(self.action.low, self.action.high, self.action.dtype).tolist()

    @property
    def _stored(self) -> object:
        seen = self.observation
        ranges = [(p.low, p.high) for p in seen.parts if p.kind == "image" and not p.is_bytes]
        sizes = {part.image_shape[1:] for part in seen.parts if part.kind == "image"}
        converted = not seen.raw and (ranges, len(sizes) > 1) != ([], False)
        return [p.kind for p in seen.parts], converted and ranges, self.action.low, self.action.high
