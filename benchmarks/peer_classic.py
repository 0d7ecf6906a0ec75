"""Stable-Baselines3 on the classic tasks, with RL Baselines3 Zoo's settings."""

import time

import gymnasium
from stable_baselines3 import DQN, SAC
from stable_baselines3.common.callbacks import BaseCallback

from benchmarks.trials import Result, remembered
from harness import judge

TEST_EPISODES = 5
WIDE = {"policy_kwargs": {"net_arch": [256, 256]}}
ZOO = {
    "Pendulum-v1": (SAC, 20_000, {"learning_rate": 1e-3}),
    "CartPole-v1": (DQN, 50_000, {
        "learning_rate": 2.3e-3, "batch_size": 64, "buffer_size": 100_000, "learning_starts": 1000,
        "target_update_interval": 10, "train_freq": 256, "gradient_steps": 128,
        "exploration_fraction": 0.16, "exploration_final_eps": 0.04, **WIDE,
    }),
    "LunarLander-v3": (DQN, 100_000, {
        "learning_rate": 6.3e-4, "batch_size": 128, "buffer_size": 50_000, "learning_starts": 0,
        "target_update_interval": 250, "train_freq": 4, "gradient_steps": -1,
        "exploration_fraction": 0.12, "exploration_final_eps": 0.1, **WIDE,
    }),
}  # fmt: skip


class UntilTarget(BaseCallback):
    def __init__(self, env: gymnasium.Env, target: float, every_steps: int) -> None:
        super().__init__()
        self._env, self._target, self._every_steps = env, target, every_steps
        self.reached, self.test_cpu_s = False, 0.0

    def _on_step(self) -> bool:
        if self.num_timesteps % self._every_steps == 0:
            started_s = time.process_time()
            returns = [
                judge.play(self._env, self._act, self.num_timesteps + episode)[0]
                for episode in range(TEST_EPISODES)
            ]
            self.reached = sum(returns) / TEST_EPISODES >= self._target
            self.test_cpu_s += time.process_time() - started_s
        return not self.reached

    def _act(self, observation: object) -> object:
        return self.model.predict(observation, deterministic=True)[0]


@remembered
def peer_classic(env: str, seed: int, target: float, every_steps: int) -> Result:
    algorithm, steps, options = ZOO[env]
    model = algorithm("MlpPolicy", gymnasium.make(env), seed=seed, device="cpu", **options)
    callback, started_s = UntilTarget(gymnasium.make(env), target, every_steps), time.process_time()
    model.learn(steps, callback)
    cpu_s = time.process_time() - started_s - callback.test_cpu_s
    return {"reached": callback.reached, "steps": model.num_timesteps, "cpu_s": cpu_s}
