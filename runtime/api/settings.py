"""What a plugin is built from: its settings, and the task's spaces."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from gymnasium.spaces import Box, Discrete
from pydantic import BaseModel, ConfigDict, Field

Share = Annotated[float, Field(ge=-1, le=1)]


class Settings(BaseModel):
    """Typed settings. A field's docstring is its help in `plugins`."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True
    )


@dataclass(frozen=True)
class Spaces:
    """What an algorithm sees and does, whatever the task."""

    image: tuple[int, int, int] | None
    """The image's (channels, height, width), if observations have one."""
    vector: int
    """The vector's length; 0 if observations have none."""
    action: Box | Discrete
    """A flat Box from -1 to 1, or a Discrete that starts at 0. The runtime converts."""
    motors: bool = False
    """The actions drive a robot's motors, which lag and should be driven smoothly."""
    tabular: bool = False
    """Observations hold only Discrete values, so the same ones come again and again."""
    step_s: float | None = None
    """How much of an env's own time a step takes, if its `render_fps` says."""
    car: bool = False
    """The robot has a throttle, and turns only slowly, as it rolls."""
    obstacles: bool = False
    """Things come into the robot's way, and it must wait for them."""

    @property
    def action_size(self) -> int:
        """The length of a continuous action, or the number of discrete ones."""
        return int(self.action.n) if isinstance(self.action, Discrete) else self.action.shape[0]


class AlgorithmSettings(Settings):
    """What an algorithm wants from replay and from the schedule. Subclass it to add your own.

    A stored run that lacks a setting takes the field's own default, not that of `defaults_for`.
    So give a new field the value that means "as before".
    """

    gamma: float = Field(default=0.95, ge=0, le=1)
    """Discount for each step."""
    n_step: int = Field(default=4, ge=1, le=50)
    """Steps of real reward in a target. A robot's actions take three steps to show."""
    decide_every: int = Field(default=1, ge=1, le=20)
    """Exploring, each action is held for this many steps, which count as one in `n_step` and
    `warmup_hold`. A very brief action changes too little for its worth to be learned.
    """
    batch_size: int = Field(default=64, ge=2, le=4096)
    """Transitions, or sequences, in an update."""
    sequence_steps: int = Field(default=0, ge=0, le=1000)
    """Above 0, `update` gets `Sequences` of this many steps, and not a `Batch`."""
    commands: int = Field(default=0, ge=0, le=50)
    """How many of its own last actions a policy sees. A robot is still carrying them out."""
    warmup_steps: int = Field(default=50, ge=0)
    """Steps of random actions before learning starts."""
    warmup_hold: int = Field(default=4, ge=1, le=100)
    """Steps for which each random action is held. A robot smooths away briefer ones."""
    warmup_within: tuple[tuple[Share, Share], ...] = ()
    """[least, most] for each value of a random continuous action; by default, -1 to 1."""
    updates_per_step: float = Field(default=2.0, ge=0, le=1000)
    """Updates earned by each step."""
    updates_per_episode: int = Field(default=0, ge=0)
    """Updates earned by each episode."""
    learn: Literal["while_acting", "between_episodes"] = "while_acting"
    """Between episodes, steps count in whole tens, and the next episode waits."""
    average_updates: int = Field(default=500, ge=0)
    """The actor acts with its weights averaged over about this many updates; 0 for its newest."""
    replay_steps: int = Field(default=1_000_000, ge=100, le=100_000_000)
    """Most steps in replay. It also stops at 4.2 GB."""
    priority_exponent: float = Field(default=0.0, ge=0, le=1)
    """Above 0, replay prefers steps with a large `Update.errors`."""
    importance_exponent: float = Field(default=0.5, ge=0, le=1)
    """How fully `Batch.weight` makes up for that preference."""
    mirror: bool = True
    """Mirror half of each batch, rewards included, if the task declares that symmetry."""
    scale_rewards: bool = True
    """Divide rewards by their typical size, so that their unit does not matter."""
    scale_vector: bool = True
    """Bring each value of an env's vector to mean 0 and spread 1, for the same reason."""

    @classmethod
    def defaults_for(cls, spaces: Spaces) -> Mapping[str, Any]:
        """Defaults that suit this kind of task better than the fields' own."""
        return {}

    @property
    def pretraining_updates(self) -> int:
        """With --replay-from, this many calls of the algorithm's `pretrain` come first."""
        return 0


class RolloutSettings(AlgorithmSettings):
    """Subclass this instead, and `update` gets each `Rollout` once, and nothing from replay."""

    rollout_steps: int = Field(default=256, ge=8, le=100_000)
    """Steps from one update to the next."""
    # A field with one possible value is no setting of this plugin's.
    n_step: Literal[1] = 1
    decide_every: Literal[1] = 1
    sequence_steps: Literal[0] = 0
    warmup_steps: Literal[0] = 0
    warmup_hold: Literal[1] = 1
    warmup_within: tuple[()] = ()
    updates_per_step: Literal[0] = 0
    updates_per_episode: Literal[0] = 0
    learn: Literal["while_acting"] = "while_acting"
    average_updates: Literal[0] = 0
    priority_exponent: Literal[0] = 0
    importance_exponent: Literal[0] = 0
    mirror: Literal[False] = False
