"""All that a plugin author imports: the hooks, the protocols and the values that cross them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Protocol, TypeAlias

import numpy as np
import pluggy
from gymnasium.spaces import Box, Discrete
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field

from hardware.body import Body as Body
from hardware.robot import LOWERS_SAFETY as LOWERS_SAFETY
from hardware.robot import Reading as Reading
from hardware.robot import Robot as Robot
from hardware.robot import RobotError as RobotError
from hardware.robot import Simulated as Simulated
from runtime.errors import UserError as UserError

if TYPE_CHECKING:
    from torch import Tensor, nn

PROJECT = "cozmo_rl"
hookspec = pluggy.HookspecMarker(PROJECT)
hookimpl = pluggy.HookimplMarker(PROJECT)

Observation: TypeAlias = "Mapping[str, Tensor]"
"""A batch of observations: "image", uint8 (B, C, H, W), or "vector", float32 (B, D), or both.

With the setting `commands`, also "commands", (B, commands, A): the policy's last actions, oldest
first, one-hot if they are discrete, and zeros before the episode's start.
"""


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
    """Divide rewards by their root mean square, so that their unit does not matter."""
    scale_vector: bool = True
    """Bring each value of an env's vector to mean 0 and spread 1, for the same reason."""

    @classmethod
    def defaults_for(cls, spaces: Spaces) -> Mapping[str, Any]:
        """Defaults that suit this kind of task better than the fields' own."""
        return {}


@dataclass(frozen=True, slots=True)
class Batch:
    """Transitions from replay, on the learner's device. The TD target is
    `reward + discount * value(next_observation)`.
    """

    observation: Observation
    action: "Tensor"
    """float32 (B, A) from -1 to 1, or int64 (B,)."""
    reward: "Tensor"
    """(B,): the discounted sum over k steps, where k is `n_step` or what the episode had left."""
    discount: "Tensor"
    """(B,): gamma ** k, or 0 where the episode failed within those steps."""
    next_observation: Observation
    """k steps later."""
    weight: "Tensor"
    """(B,): for the loss; all 1 without priorities."""
    demonstrated: "Tensor"
    """(B,): 1 where a person chose the action, else 0."""
    episodes: int
    """How many episodes replay has been given, for schedules that count in them."""


@dataclass(frozen=True, slots=True)
class Sequences:
    """Runs of T steps from replay, time first, each within one episode. The rest is as in a
    `Batch` with an `n_step` of 1.
    """

    observation: Observation
    """(T + 1, B, ...): before the first step, and after each."""
    action: "Tensor"
    """(T, B, A), or (T, B)."""
    reward: "Tensor"
    """(T, B)."""
    discount: "Tensor"
    """(T, B): gamma, or 0 where the episode failed."""
    valid: "Tensor"
    """(T, B): 1, and 0 once the episode has ended. Its last step then repeats as padding."""
    demonstrated: "Tensor"
    """(T, B)."""
    first: "Tensor"
    """(B,): 1 where it begins with its episode, so that an empty memory is the true one."""
    weight: "Tensor"
    """(B,)."""
    episodes: int


@dataclass(frozen=True, slots=True)
class Update:
    metrics: "Mapping[str, Tensor | float]"
    """Scalars to log, such as losses."""
    errors: "Tensor | None" = None
    """(B,): TD errors, needed if `priority_exponent` is above 0."""


@dataclass(frozen=True)
class EpisodeContext:
    explore: bool
    """False in tests and evaluation, where the policy is greedy."""
    episode: int
    """Training episodes so far."""
    steps: int
    """Steps so far, warm-up included."""
    rng: np.random.Generator
    """Seeded for this episode, as is torch's own generator."""


@dataclass(frozen=True)
class Policy:
    act: "Callable[[Observation], Tensor | tuple[Tensor, Tensor]]"
    """Maps a batch of one observation to a batch of one action, and to the next memory if the
    actor has one. Runs without gradients.
    """
    metrics: Mapping[str, float] = field(default_factory=dict)
    """Scalars to log with the episode, such as epsilon."""


class Algorithm(Protocol):
    """An off-policy learner.

    The runtime builds two: one is updated in the learner's process; the other acts on the CPU,
    with `actor` in eval mode and its weights copied over between steps.
    """

    Settings: ClassVar[type[AlgorithmSettings]]
    action_space: ClassVar[type[Box] | type[Discrete]]

    actor: "nn.Module"
    """Maps an `Observation` to greedy actions, and holds every weight that `policy` uses.

    To remember, give it an attribute `memory_size`. While it acts, its observation then has
    "memory", (B, memory_size), and it returns (actions, the next memory). Each episode begins with
    zeros. The runtime carries it, in `load_policy` and ONNX too.
    """

    def __init__(self, spaces: Spaces, settings: Any, device: str) -> None:
        """Raise `UserError` to refuse spaces that it cannot learn on."""

    def policy(self, context: EpisodeContext) -> Policy:
        """How to act for one episode."""

    def update(self, batch: Any) -> Update:
        """Take one gradient step on a `Batch`, or on `Sequences` if the settings ask for those."""

    def state_dict(self) -> dict[str, Any]:
        """All that `update` changes: tensors and JSON values in dicts, lists and tuples."""

    def load_state_dict(self, state: dict[str, Any]) -> None: ...


@dataclass(frozen=True, slots=True)
class Step:
    """One step, as a reward sees it."""

    action: NDArray[Any]
    """In the task's own units; (speed, steering) for a robot. A Tuple or Dict is flattened."""
    signals: Mapping[str, float]
    """Measured at the step's end."""
    duration_s: float
    failed: bool
    """The episode terminated here: the robot was stopped, or the env said so."""
    number: int = 1
    """In its episode, from 1."""
    previous_action: NDArray[Any] = field(default_factory=lambda: np.zeros(2))
    """Zeros at the first step."""
    signals_before: Mapping[str, float] = field(default_factory=dict)
    """Measured at the step's start."""
    frame: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    """At the step's end, unscaled and read-only: "image", uint8 (C, H, W), or "vector", or both."""


class Reward(Settings):
    """A pure function of one step. Its fields are its settings."""

    signals: ClassVar[frozenset[str]] = frozenset()
    """The signals that it reads. A task that lacks one is refused at the start.

    Naming "info.KEY" has that number of an env's `info` recorded, at the steps that give it.
    """

    def __call__(self, step: Step) -> float:
        raise NotImplementedError


class Hooks(Protocol):
    """Each hook runs at most once in a process, and only when its kind of plugin is needed.

    Import heavy libraries inside the hook, and other commands stay quick.
    """

    @hookspec
    def cozmo_rl_algorithms(self) -> Mapping[str, type[Algorithm]]:
        """Algorithms for `--plugin`, such as `{"td3": TD3}`."""

    @hookspec
    def cozmo_rl_rewards(self) -> Mapping[str, type[Reward]]:
        """Rewards for `--reward`, such as `{"smooth": Smooth}`."""

    @hookspec
    def cozmo_rl_robots(self) -> Mapping[str, type[Robot]]:
        """Robots for `--robot`, such as `{"rover": Rover}`."""
