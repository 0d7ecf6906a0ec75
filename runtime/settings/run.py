"""The settings of a run. Plugins bring their own; see `runtime.api`."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field
from pydantic_core import to_jsonable_python

from runtime.api import LOWERS_SAFETY, Settings

DEFAULT_PORT = 8765
# The first env gets the very values that one made by `resume` will.
AS_STORED = AfterValidator(lambda options: to_jsonable_python(options))
ONE_OR_MORE = BeforeValidator(lambda runs: [runs] if isinstance(runs, str) else runs)


class RunSettings(Settings, str_min_length=1, ser_json_inf_nan="constants"):
    """None means a default that depends on the task; a run stores the resolved value."""

    plugin: str = "sac"
    """The algorithm: a name, or a .py file."""
    reward: str | None = None
    """A name, or a .py file. Default: distance for a robot, the env's own for an env."""
    robot: str | None = None
    """A name, or a .py file. Default: sim."""
    env: str | None = None
    """A Gymnasium id, or a .py file with make_env(), to train on instead of a robot."""
    env_options: Annotated[dict[str, Any], AS_STORED] = Field(default_factory=dict)
    """Keyword arguments for gymnasium.make."""
    pixels: bool = False
    """Observe the env's rendered picture."""
    frames: int | None = Field(default=None, ge=1, le=16)
    """Frames in an observation from a robot or from --pixels. Default: 2."""
    frame_size: int | None = Field(default=None, ge=16, le=256)
    """Side of a frame from --pixels. Default: 64."""
    action_repeat: int = Field(default=1, ge=1, le=100)
    """An env carries out each action this many times, which counts as one step."""
    realtime: bool = False
    """Run a simulator or an env at its real speed."""
    operator: Literal["auto", "manual"] | None = None
    """Who starts and stops episodes. A real robot is always manual; manual implies realtime."""
    hands_free: bool = False
    """The robot notices by itself that it has left the lane, and backs into it again."""
    seed: int = Field(default=0, ge=0, lt=2**32)
    """The same seed gives the same run, unless it is in real time."""

    steps: int | None = Field(default=None, ge=0)
    """Collect this many warm-up and training steps in all, then exit, solved or not."""
    budget_steps: int | None = Field(default=None, ge=1)
    """Without steps, an automatic run gives up here. Default: 20,000; 100,000 for an env."""
    episode_steps: int | None = Field(default=None, ge=1)
    """Longest training episode. Default: 100; 450 with an operator; an env's own, or 1,000."""
    test_episodes: int | None = Field(default=None, ge=0, le=1000)
    """Episodes in a test; 0 for no tests. Default: 10; 3 with an operator."""
    test_every_steps: int | None = Field(default=None, ge=1)
    """Default: 150 up to 1,500 steps, then 500; for an env 1,000 up to 10,000, then 5,000."""
    test_every_episodes: int | None = Field(default=None, ge=1)
    """Test by episodes instead. Default with an operator: 50."""

    start_from: str | None = None
    """A run whose weights this one starts from."""
    replay_from: Annotated[tuple[str, ...], ONE_OR_MORE] = ()
    """Runs whose experience this one starts with."""
    updates: int | None = Field(default=None, ge=0)
    """Updates on that experience before the first step. Default: what its steps would earn."""

    device: str = Field(default="cpu", pattern=r"^(cpu|mps|cuda(:\d+)?)$")
    """Where the learner runs: cpu, cuda, cuda:N or mps."""
    threads: int = Field(default=1, ge=1, le=256)
    """The learner's CPU threads. More only help large networks."""
    backup_s: float = Field(default=60, ge=0.1)
    """Seconds between backups."""
    host: Annotated[str, LOWERS_SAFETY] = "127.0.0.1"
    """The console's address. Any but loopback needs the token in the printed URL."""
    port: int | None = Field(default=None, ge=0, le=65535)
    """The console's port. Default: 8765, or a free one if that is taken."""
