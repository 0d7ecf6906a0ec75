"""A task of two steps, which any algorithm should learn in moments."""

from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete
from numpy.typing import NDArray

from runtime.episode import Ending, Episode, Frame
from runtime.spaces.actions import ActionFormat
from runtime.spaces.formats import TaskFormat
from runtime.spaces.observations import ObservationFormat

CUES = ("left", "right")
SCENES = (*CUES, "won", "lost")
Chooser = Callable[[Frame], tuple[NDArray[Any], Frame]]
"""From an observation to an action and its extras."""


class Toy:
    """A cue says to go left or right. The reward comes a step later, so it takes a TD target.

    If it `hides` the cue, the second action is the one that counts, and the cue has gone by then.
    """

    def __init__(self, observations: str, discrete: bool, hides: bool = False) -> None:
        self.observations, self.discrete, self._hides = observations, discrete, hides
        image = observations == "image"
        space = Box(0, 255, (1, 32, 32), np.uint8) if image else Box(0, 1, (len(SCENES),))
        self.format = TaskFormat(
            observation=ObservationFormat.of(space),
            action=ActionFormat.of(Discrete(2) if discrete else Box(0, 10, (1,))),
            signals=("env_reward",),
        )

    def see(self, scene: str | None) -> Frame:
        lit = np.array([scene == each for each in SCENES])
        if self.observations == "image":
            return {"image": np.kron(lit.reshape(1, 2, 2), np.full((16, 16), 200, np.uint8))}
        return {"vector": lit.astype(np.float32)}

    def at_random(self, rng: np.random.Generator) -> Chooser:
        return lambda _: (np.array(rng.integers(2) if self.discrete else rng.uniform(0, 10, 1)), {})

    def play(self, cue: str, choose: Chooser) -> Episode:
        """Its last reward is 1 if it won, and else 0."""
        scenes = [self.see(cue), *[self.see(None)] * self._hides]
        steps = list(map(choose, scenes))
        won = (steps[-1][0].item() > (0.5 if self.discrete else 5)) == (cue == "right")
        scenes += [self.see("won" if won else "lost")] * (3 - len(scenes))
        actions, extras = zip(*steps, *map(choose, scenes[len(steps) : 2]), strict=True)
        return Episode(
            "train",
            {key: np.array([scene[key] for scene in scenes]) for key in scenes[0]},
            {"env_reward": np.array([0.0, 0.0, won])},
            np.array(actions),
            np.ones(2),
            Ending.TERMINATED,
            extras={name: np.array([each[name] for each in extras]) for name in extras[0]},
        )
