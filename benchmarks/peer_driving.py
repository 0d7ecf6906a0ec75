"""What we are measured against in driving: Stable-Baselines3, and a controller made by hand."""

import time
from functools import partial
from pathlib import Path

import gymnasium
import numpy as np
import torch
from gymnasium.wrappers import TransformReward
from stable_baselines3 import SAC
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor

from benchmarks.trials import WORLD, Result, remembered
from harness import judge
from plugins.common.encoders import ImageEncoder
from plugins.common.settings import NetworkSettings

CAP_STEPS, EPISODE_STEPS = 6000, 100
PUT_BACK = Path(__file__).with_name("put_back.py")
BORROWED = "benchmarks/put_back.py", "plugins/common/encoders.py", "plugins/common/augment.py"
RECIPE = {
    "batch_size": 64,
    "learning_starts": 50,
    "gradient_steps": 4,
    "n_steps": 4,
    "gamma": 0.94,
    "tau": 0.02,
    "learning_rate": 1e-3,
    "ent_coef": "auto_0.1",
    "use_sde": True,
    "sde_sample_freq": 4,
}
"""What its public options allow of ours. It has no n-step returns for a dict, so no commands."""


class OurEye(BaseFeaturesExtractor):
    """The encoder of our SAC, with its random shifts and its emphasis."""

    def __init__(self, space: gymnasium.spaces.Box) -> None:
        settings = NetworkSettings(convolutions=((16, 7, 7),), shift=2, emphasise=True)
        super().__init__(space, settings.image_features)
        self.encoder = ImageEncoder(space.shape, settings)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return self.encoder(255 * images)


class UntilSolved(BaseCallback):
    def __init__(self, home: str) -> None:
        super().__init__()
        self.home, self.solved, self.stops, self.test_cpu_s = home, False, 0, 0.0

    def _on_step(self) -> bool:
        self.stops += bool(
            self.locals["dones"][0] and not self.locals["infos"][0]["TimeLimit.truncated"]
        )
        steps = self.num_timesteps
        if steps % (150 if steps <= 1500 else 500) == 0:
            started_s = time.process_time()
            self.solved = judge.solved(self._act, steps, home=self.home)
            self.test_cpu_s += time.process_time() - started_s
        return not self.solved

    def _act(self, observation: np.ndarray) -> np.ndarray:
        return self.model.predict(observation, deterministic=True)[0]


@partial(remembered, runs=(*WORLD, *BORROWED))
def peer_driving(home: str, seed: int) -> Result:
    env = gymnasium.make("runtime:CozmoDriver-v0", EPISODE_STEPS, robot=str(PUT_BACK), home=home)
    # Not shared: it would then be trained by the actor's loss alone.
    networks = {"features_extractor_class": OurEye, "net_arch": [128, 128]}
    model = SAC(
        "CnnPolicy", TransformReward(env, lambda reward: float(reward) / 10), seed=seed,
        buffer_size=CAP_STEPS + 1, policy_kwargs=networks, device="cpu", **RECIPE,
    )  # fmt: skip
    callback, started_s = UntilSolved(home), time.process_time()
    model.learn(CAP_STEPS, callback)
    return {
        "solved": callback.solved,
        "steps": model.num_timesteps,
        "stops": callback.stops,
        "cpu_s": time.process_time() - started_s - callback.test_cpu_s,
    }


def by_hand(observation: np.ndarray) -> np.ndarray:
    """Full speed, away from the brighter side of the near floor."""
    near = observation[-1, 32:].astype(float)
    return np.float32([1, 3 * (near[:, :32].mean() - near[:, 32:].mean()) / near.mean()])
