"""What "solved" means, for any policy, judged through `CozmoDriver-v0` alone."""

from collections.abc import Callable, Iterator
from typing import Any

import gymnasium
import numpy as np

Act = Callable[[Any], Any]


def play(env: gymnasium.Env, act: Act, seed: int, **options: Any) -> tuple[float, dict[str, Any]]:
    """One episode's return and last info."""
    observation, _ = env.reset(seed=seed, options=options or None)
    getattr(act, "reset", lambda: None)()
    total, done = 0.0, False
    while not done:
        observation, reward, terminated, truncated, info = env.step(act(observation))
        total, done = total + float(reward), terminated or truncated
    return total, info


def laps(act: Act, episodes: int, seed: int = 0, **driver: Any) -> Iterator[bool]:
    env = gymnasium.make("runtime:CozmoDriver-v0", max_episode_steps=-1, **driver)
    goal = env.unwrapped.goal
    env = gymnasium.wrappers.TimeLimit(env, goal.time_limit_steps)
    for start in np.random.SeedSequence([seed, episodes]).generate_state(episodes):
        yield play(env, act, int(start), test=True)[1]["progress_mm"] >= goal.advance_mm


def solved(act: Act, seed: int = 0, **driver: Any) -> bool:
    """Ten laps out of ten, confirmed by at least 18 of 20 more."""
    return all(laps(act, 10, seed, **driver)) and sum(laps(act, 20, seed, **driver)) >= 18


def score(env: gymnasium.Env, act: Act, episodes: int = 100) -> float:
    return float(np.mean([play(env, act, 10_000 + start)[0] for start in range(episodes)]))
