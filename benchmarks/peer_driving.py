"""Stable-Baselines3 on the driving task, under our test schedule."""

import time

import gymnasium
from gymnasium.wrappers import TransformReward
from stable_baselines3 import SAC
from stable_baselines3.common.callbacks import BaseCallback

from benchmarks.trials import remembered
from harness import judge

CAP_STEPS = 15_000
SETTINGS = {
    "defaults": {},
    "tuned": {
        "n_steps": 5,
        "gamma": 0.97,
        "tau": 0.02,
        "ent_coef": "auto_0.1",
        "learning_starts": 300,
    },
}


class UntilSolved(BaseCallback):
    def __init__(self) -> None:
        super().__init__()
        self.solved, self.stops, self.test_cpu_s = False, 0, 0.0

    def _on_step(self) -> bool:
        self.stops += bool(
            self.locals["dones"][0] and not self.locals["infos"][0]["TimeLimit.truncated"]
        )
        steps = self.num_timesteps
        if steps % (150 if steps <= 1500 else 500) == 0:
            started_s = time.process_time()
            self.solved = judge.solved(
                lambda o: self.model.predict(o, deterministic=True)[0], steps
            )
            self.test_cpu_s += time.process_time() - started_s
        return not self.solved


@remembered
def peer_driving(setting: str, seed: int) -> dict[str, float]:
    env = gymnasium.make("runtime:CozmoDriver-v0")
    if setting == "tuned":
        env = TransformReward(env, lambda reward: float(reward) / 10)
    model = SAC(
        "CnnPolicy", env, batch_size=64, buffer_size=CAP_STEPS + 1, seed=seed, device="cpu",
        **SETTINGS[setting],
    )  # fmt: skip
    callback = UntilSolved()
    started_s = time.process_time()
    model.learn(CAP_STEPS, callback)
    episodes = model.get_env().envs[0]
    return {
        "solved": callback.solved,
        "steps": model.num_timesteps,
        "stops": callback.stops,
        "cpu_s": time.process_time() - started_s - callback.test_cpu_s,
        "curve": list(
            zip(episodes.get_episode_lengths(), episodes.get_episode_rewards(), strict=True)
        ),
    }
