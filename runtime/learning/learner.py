"""The learner: replay, an algorithm, and the updates between them."""

import math
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from runtime import config, plan, registry
from runtime.episode import Episode
from runtime.errors import UserError
from runtime.learning.average import Average
from runtime.learning.replay import Replay
from runtime.storage.archive import DamagedError, pack, unpack
from runtime.storage.files import read_episode
from runtime.tasks.formats import TaskFormat

SLICE_S = 0.25
"""`learn` answers at least this often, so that other requests never wait long."""


@dataclass(frozen=True)
class Progress:
    updates: int
    weights: dict[str, NDArray[Any]]
    """The actor's."""
    metrics: dict[str, float]
    """The latest value of each."""
    cpu_s: float
    """Spent on updates, in this process."""


class Learner:
    def __init__(self, settings: Mapping[str, Any], task: TaskFormat) -> None:
        assignments = config.from_table(settings)
        run = plan.run_settings(assignments)
        assert run.reward
        self.task, self._device = task, run.device
        _prepare_torch(run.device, run.threads)
        torch.manual_seed(run.seed)
        self._rng = np.random.default_rng(run.seed)
        plugin = registry.algorithm(run.plugin)
        self._settings = plan.algorithm_settings(plugin, task, assignments)
        self._reward = plan.reward_settings(registry.reward(run.reward), assignments)
        self.algorithm = plugin.cls(task.spaces, self._settings, run.device)
        self.replay = Replay(task, self._settings, run.device)
        self._average = Average(self.algorithm.actor, self._settings.average_updates)
        self._updates, self._cpu_s = 0, 0.0
        self._metrics: dict[str, Any] = {}

    def add(self, piece: Episode) -> None:
        self.replay.add(piece, piece.rewards(self._reward))

    def learn(self, until_updates: int) -> Progress:
        started_s, started_cpu_s = time.perf_counter(), time.process_time()
        if not self.replay:  # every episode file was damaged, so these updates can never be made
            self._updates = max(self._updates, until_updates)
        while self._updates < until_updates and time.perf_counter() - started_s < SLICE_S:
            batch, slots = self.replay.sample(self._rng)
            update = self.algorithm.update(batch)
            self.replay.reprioritise(slots, update.errors)
            self._metrics.update(update.metrics)
            self._updates += 1
            self._average.follow(self._updates)
        weights = self._average.weights
        metrics = self._plain_metrics()
        self._check_finite(weights)
        arrays = {name: tensor.cpu().numpy().copy() for name, tensor in weights.items()}
        self._cpu_s += time.process_time() - started_cpu_s
        return Progress(self._updates, arrays, metrics, self._cpu_s)

    def state(self) -> bytes:
        """Everything but the steps in replay, which the episode files hold."""
        algorithm = self.algorithm.state_dict()
        self._check_finite(algorithm)
        return pack(
            {
                "updates": self._updates,
                "actor": self._average.weights,
                "algorithm": algorithm,
                "metrics": self._plain_metrics(),
                "replay": self.replay.state_dict(),
                "numpy_rng": self._rng.bit_generator.state,
                "torch_rng": {kind: rng.get_rng_state() for kind, rng in self._generators.items()},
            }
        )

    def restore(self, state: bytes | None, experience: list[Path]) -> list[str]:
        """Rebuild replay and load a state, if there is one. Returns what was wrong with files."""
        self.replay = Replay(self.task, self._settings, self._device)
        problems = []
        for path in experience:
            try:
                episode = read_episode(path)
            except (DamagedError, OSError) as error:
                problems.append(f"{path} is damaged or missing ({error}); learning without it")
            else:
                self.add(episode)
        if state is not None:
            self.load(state)
        return problems

    def load(self, state: bytes) -> None:
        self.start_from(state)
        saved = unpack(state, only=("replay", "updates", "metrics", "numpy_rng", "torch_rng"))
        self.replay.load_state_dict(saved["replay"])
        self._updates, self._metrics = saved["updates"], saved["metrics"]
        self._rng.bit_generator.state = saved["numpy_rng"]
        for kind in self._generators.keys() & saved["torch_rng"].keys():
            self._generators[kind].set_rng_state(saved["torch_rng"][kind])

    def start_from(self, state: bytes) -> None:
        """Take the algorithm's state alone: weights, targets and optimisers."""
        try:
            saved = unpack(state, only=("algorithm", "actor"))
            self.algorithm.load_state_dict(saved["algorithm"])
            self._average.load(saved["actor"])
        except (RuntimeError, KeyError, ValueError) as error:
            reason = " ".join(str(error).split())[:300]
            raise UserError(f"the saved weights do not fit this run's networks: {reason}") from None

    @property
    def _generators(self) -> dict[str, Any]:
        kind = torch.device(self._device).type
        return {"cpu": torch} | ({} if kind == "cpu" else {kind: getattr(torch, kind)})

    def _plain_metrics(self) -> dict[str, float]:
        values = {
            name: torch.as_tensor(value, dtype=torch.float32).item()
            for name, value in self._metrics.items()
        }
        return {name: float(value) for name, value in values.items() if math.isfinite(value)}

    def _check_finite(self, tree: Any) -> None:
        if isinstance(tree, dict | list | tuple):
            for branch in tree.values() if isinstance(tree, dict) else tree:
                self._check_finite(branch)
        elif isinstance(tree, torch.Tensor) and not (
            tree.sum().isfinite() or tree.isfinite().all()
        ):
            raise UserError(
                f"learning diverged: weights are not finite after {self._updates} updates."
                " They were neither used nor saved"
            )


def _prepare_torch(device: str, threads: int) -> None:
    kind, _, index = device.partition(":")
    if kind != "cpu" and int(index or 0) >= getattr(torch, kind).device_count():
        raise UserError(f"torch finds no {device} device on this machine; use --device cpu")
    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)  # Adam's idle moments decay into denormals, which are slow
    # Freeing one large block teaches glibc to keep freed memory. Otherwise it hands each update's
    # temporaries back to the system, and faulting them in again doubles the update's cost.
    torch.empty(30_000_000, dtype=torch.uint8)
