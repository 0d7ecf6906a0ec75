"""All that a plugin author imports: the hooks, the protocols and the values that cross them."""

from collections.abc import Mapping
from typing import Protocol

import pluggy

from hardware.body import Body as Body
from hardware.robot import LOWERS_SAFETY as LOWERS_SAFETY
from hardware.robot import Reading as Reading
from hardware.robot import Robot as Robot
from hardware.robot import RobotError as RobotError
from hardware.robot import Simulated as Simulated
from runtime.api.algorithm import Algorithm as Algorithm
from runtime.api.algorithm import EpisodeContext as EpisodeContext
from runtime.api.algorithm import Noted as Noted
from runtime.api.algorithm import Policy as Policy
from runtime.api.algorithm import Update as Update
from runtime.api.batches import Batch as Batch
from runtime.api.batches import Observation as Observation
from runtime.api.batches import Rollout as Rollout
from runtime.api.batches import Sequences as Sequences
from runtime.api.reward import Reward as Reward
from runtime.api.reward import Step as Step
from runtime.api.settings import AlgorithmSettings as AlgorithmSettings
from runtime.api.settings import RolloutSettings as RolloutSettings
from runtime.api.settings import Settings as Settings
from runtime.api.settings import Spaces as Spaces
from runtime.errors import UserError as UserError

PROJECT = "cozmo_rl"
hookspec = pluggy.HookspecMarker(PROJECT)
hookimpl = pluggy.HookimplMarker(PROJECT)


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
