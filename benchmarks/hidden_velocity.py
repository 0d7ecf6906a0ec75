"""Pendulum that shows its angle and not its velocity, so that a policy must remember."""

import gymnasium
import numpy as np


def make_env() -> gymnasium.Env:
    angle = gymnasium.spaces.Box(-1, 1, (2,), np.float32)
    env = gymnasium.make("Pendulum-v1")
    return gymnasium.wrappers.TransformObservation(env, lambda seen: seen[:2], angle)
