"""Stable-Baselines3 on the classic tasks, with RL Baselines3 Zoo's settings."""

import time
from functools import partial

import gymnasium
import numpy as np
from stable_baselines3 import DQN, PPO, SAC
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env

from benchmarks.trials import Result, remembered
from harness import judge

TEST_EPISODES = 5
WIDE = {"policy_kwargs": {"net_arch": [256, 256]}}
ZOO = {
    ("sac", "Pendulum-v1"): (SAC, 20_000, {"learning_rate": 1e-3}),
    **{
        ("sac", env): (SAC, 100_000, {"learning_starts": 10_000})
        for env in ("HalfCheetah-v5", "Hopper-v5", "Walker2d-v5")
    },
    ("dqn", "CartPole-v1"): (DQN, 50_000, {
        "learning_rate": 2.3e-3, "batch_size": 64, "buffer_size": 100_000, "learning_starts": 1000,
        "target_update_interval": 10, "train_freq": 256, "gradient_steps": 128,
        "exploration_fraction": 0.16, "exploration_final_eps": 0.04, **WIDE,
    }),
    ("dqn", "LunarLander-v3"): (DQN, 100_000, {
        "learning_rate": 6.3e-4, "batch_size": 128, "buffer_size": 50_000, "learning_starts": 0,
        "target_update_interval": 250, "train_freq": 4, "gradient_steps": -1,
        "exploration_fraction": 0.12, "exploration_final_eps": 0.1, **WIDE,
    }),
    ("ppo", "CartPole-v1"): (PPO, 100_000, {
        "n_envs": 8, "n_steps": 32, "batch_size": 256, "gae_lambda": 0.8, "gamma": 0.98,
        "n_epochs": 20, "learning_rate": lambda left: 1e-3 * left,
        "clip_range": lambda left: 0.2 * left,
    }),
    ("ppo", "Pendulum-v1"): (PPO, 100_000, {
        "n_envs": 4, "n_steps": 1024, "gamma": 0.9, "learning_rate": 1e-3, "use_sde": True,
        "sde_sample_freq": 4,
    }),
}  # fmt: skip


class UntilTarget(BaseCallback):
    def __init__(self, env: gymnasium.Env, target: float, every_steps: int, confirm: bool) -> None:
        super().__init__()
        self._env, self._target, self._every_steps = env, target, every_steps
        self._confirm, self.reached, self.testing_s = confirm, False, np.zeros(2)
        self.score: float | None = None

    def _on_step(self) -> bool:
        if self.num_timesteps % self._every_steps == 0:
            started_s = _clocks_s()
            returns = [
                judge.play(self._env, self.act, self.num_timesteps + episode)[0]
                for episode in range(TEST_EPISODES)
            ]
            self.reached = sum(returns) / TEST_EPISODES >= self._target
            if self.reached and self._confirm:
                self.score = judge.score(self._env, self.act)
                self.reached = self.score >= self._target
            self.testing_s += _clocks_s() - started_s
        return not self.reached

    def act(self, observation: object) -> object:
        return self.model.predict(observation, deterministic=True)[0]


@partial(remembered, runs=("harness/judge.py",))
def peer_classic(
    plugin: str, env: str, seed: int, target: float, every_steps: int, confirm: bool = False
) -> Result:
    """With `confirm`, a passed test counts only if 100 more episodes reach the target too."""
    algorithm, steps, options = ZOO[plugin, env]
    envs = make_vec_env(env, (options := dict(options)).pop("n_envs", 1), seed)
    model = algorithm("MlpPolicy", envs, seed=seed, device="cpu", **options)
    callback, started_s = (
        UntilTarget(gymnasium.make(env), target, every_steps, confirm),
        _clocks_s(),
    )
    model.learn(steps, callback)
    cpu_s, wall_s = _clocks_s() - started_s - callback.testing_s
    confirmed = confirm and callback.reached
    score = callback.score if confirmed else judge.score(gymnasium.make(env), callback.act)
    ending = {"reached": callback.reached, "steps": model.num_timesteps, "score": score}
    return ending | {"cpu_s": cpu_s, "wall_s": wall_s}


def _clocks_s() -> np.ndarray:
    return np.array([time.process_time(), time.perf_counter()])
