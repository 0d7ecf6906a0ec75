"""The learner: replay, an algorithm, and the updates between them."""

import math
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from runtime.api import AlgorithmSettings, RolloutSettings, Update
from runtime.episode import CHOSEN_AFTER, Episode
from runtime.errors import UserError, one_line
from runtime.learning.anchor import Anchor
from runtime.learning.average import Average
from runtime.learning.devices import load_random_states, moved, prepare_torch, random_states
from runtime.learning.mirror import mirrored_rewards
from runtime.learning.replay.ring import Ring
from runtime.learning.replay.rollouts import Rollouts
from runtime.learning.replay.sampler import Sampler
from runtime.learning.replay.sequences import Windows
from runtime.learning.replay.transitions import Transitions
from runtime.learning.statistics import Statistics
from runtime.settings import config, registry, resolve
from runtime.spaces.formats import TaskFormat
from runtime.spaces.scaling import Scaling
from runtime.storage.archive import pack, unpack
from runtime.storage.files import read_episode

SLICE_S = 0.25
"""`learn` answers at least this often, so that other requests never wait long."""
MOST_TOGETHER = 32
"""Batches that are sampled at once, if that many updates fit in a slice. It changes no result."""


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
        run = resolve.run_settings(assignments)
        assert run.reward
        self.task, self._device = task, run.device
        prepare_torch(run.device, run.threads)
        torch.manual_seed(run.seed)
        self._rng = np.random.default_rng(run.seed)
        plugin = registry.algorithm(run.plugin)
        self._settings = resolve.algorithm_settings(plugin, task.spaces, assignments)
        self._reward = resolve.plugin_settings(registry.reward(run.reward), assignments)
        self.algorithm = plugin.cls(task.spaces, self._settings, run.device)
        self._pretraining = self._settings.pretraining_updates * bool(run.replay_from)
        self._scaling = Scaling(task.observation)
        self._inherited: dict[str, Any] = {}
        """The statistics of the run that this one started from."""
        self._priorities: dict[str, Any]
        """As they were loaded, for steps that may not be in replay yet."""
        self._forget_experience()
        self._average = Average(self.algorithm.actor, self._settings.average_updates)
        self._anchor = Anchor(self.algorithm)
        self._updates, self._cpu_s, self._few = 0, 0.0, 1
        self._metrics: dict[str, Any] = {}

    def add(self, piece: Episode) -> None:
        views = [piece.rewards(self._reward)]
        if self.ring.views > 1:
            in_mirror = mirrored_rewards(piece, self._reward, self.task)
            views += [] if in_mirror is None else [in_mirror]
        if piece.extras and not isinstance(self.sampler, Rollouts):  # another run's
            piece = replace(piece, extras={})
        self.ring.add(piece, rewards := np.array(views))
        self._failures += piece.failed
        self._statistics.add_rewards(rewards)
        fresh = slice(piece.start > 0, None)  # a later piece's first frame is counted already
        self._statistics.add({key: frames[fresh] for key, frames in piece.frames.items()})
        self._rescale = True

    def learn(self, until_updates: int) -> Progress:
        started_s, started_cpu_s = time.perf_counter(), time.process_time()
        if not self.ring:  # every episode file was damaged, so these updates can never be made
            self._updates = max(self._updates, until_updates)
        if self._rescale and self._updates < until_updates:  # only with the weights, which match it
            self._scaling.load(self._statistics.numbers())
            self._rescale = False
        while self._updates < until_updates and time.perf_counter() - started_s < SLICE_S:
            self._learn_a_few(until_updates - self._updates)
        self._check_finite(weights := self._weights)
        arrays = {name: tensor.cpu().numpy().copy() for name, tensor in weights.items()}
        if isinstance(self.sampler, Rollouts):
            arrays[CHOSEN_AFTER] = np.array(self._updates)
        self._cpu_s += time.process_time() - started_cpu_s
        return Progress(self._updates, arrays, self._plain_metrics(), self._cpu_s)

    def state(self) -> bytes:
        """Everything but the steps in replay, which the episode files hold."""
        algorithm = self.algorithm.state_dict()
        self._check_finite(algorithm)
        return pack(
            {
                "updates": self._updates,
                "actor": self._weights,
                "algorithm": algorithm,
                "anchor": self._anchor.weights,
                "metrics": self._plain_metrics(),
                "replay": self.sampler.picker.state_dict(),
                "statistics": self._statistics.totals,
                "inherited": self._inherited,
                "numpy_rng": self._rng.bit_generator.state,
                "torch_rng": random_states(self._device),
            }
        )

    def restore(self, state: bytes | None) -> None:
        """Go back to this state, if there is one, with an empty replay; `refill` next."""
        if state is not None:
            self._inherited = unpack(state, only=("inherited",)).get("inherited", {})
        self._forget_experience()
        if state is not None:
            self.load(state)

    def refill(self, experience: list[Path]) -> list[str]:
        """Returns what was wrong with these episode files."""
        problems = []
        for path in experience:
            try:
                episode = read_episode(path)
                if not np.isfinite(episode.frames.get("vector", 0)).all():
                    raise UserError(f"{path} is damaged: an observation is not finite")
            except UserError as error:
                problems.append(f"{error}; learning without it")
            else:
                self.add(episode)
        self.sampler.picker.load_state_dict(self._priorities)
        return problems

    def load(self, state: bytes) -> None:
        self._load_weights(state)
        rest = "anchor", "replay", "updates", "metrics", "numpy_rng", "torch_rng"
        saved = unpack(state, only=rest)
        self._anchor.load(saved.get("anchor", {}))
        self._priorities = saved["replay"]
        self.sampler.picker.load_state_dict(self._priorities)
        self._updates, self._metrics = saved["updates"], saved["metrics"]
        self._rng.bit_generator.state = saved["numpy_rng"]
        load_random_states(saved["torch_rng"], self._device)

    def start_from(self, state: bytes) -> None:
        """Take another run's weights, targets and optimisers, and go on with its scaling."""
        self._inherited = unpack(state, only=("statistics",)).get("statistics", {})
        self._forget_experience()
        self._load_weights(state)
        if self.task.spaces.motors:
            self._anchor.set_here()

    @property
    def _weights(self) -> dict[str, torch.Tensor]:
        return self._average.weights | self._scaling.numbers

    def _learn_a_few(self, most: int) -> None:
        started_s, scale = time.perf_counter(), self._statistics.reward_scale
        samples = self.sampler.samples(self._rng, scale, self._updates, min(most, self._few))
        for batch, slots in samples:
            if batch is not None:
                update = self._update(batch)
                self.sampler.picker.learn(slots, update.errors)
                self._metrics.update(update.metrics)
            self._updates += 1
            self._anchor.pull(self._updates, self._failures)
            self._average.follow(self._updates)
        quick = time.perf_counter() - started_s < SLICE_S / MOST_TOGETHER * len(samples)
        self._few = MOST_TOGETHER if quick else 1

    def _update(self, batch: Any) -> Update:
        algorithm: Any = self.algorithm
        pretrains = self._updates < self._pretraining
        method: Callable[[Any], Update] = algorithm.pretrain if pretrains else algorithm.update
        return method(moved(batch, self._device))

    def _forget_experience(self) -> None:
        task, settings = self.task, self._settings
        mirrored = settings.mirror and bool(task.action.mirror)
        self.ring = Ring(task, settings.replay_steps, mirrored, settings.commands)
        self.sampler = _sampler_for(settings)(self.ring, settings, self._scaling)
        self._statistics = Statistics(task.observation, settings, self._inherited)
        self._rescale = False
        self._failures: int = 0
        self._priorities = {}

    def _load_weights(self, state: bytes) -> None:
        try:
            saved = unpack(state, only=("algorithm", "actor"))
            self.algorithm.load_state_dict(saved["algorithm"])
            self._average.load(saved["actor"])
            self._scaling.load(saved["actor"])
        except (RuntimeError, KeyError, ValueError) as error:
            raise UserError(f"the saved weights do not fit this run: {one_line(error)}") from None

    def _plain_metrics(self) -> dict[str, float]:
        values = {k: torch.as_tensor(v).float().item() for k, v in self._metrics.items()}
        return {name: float(value) for name, value in values.items() if math.isfinite(value)}

    def _check_finite(self, tree: Any) -> None:
        if isinstance(tree, dict | list | tuple):
            for branch in tree.values() if isinstance(tree, dict) else tree:
                self._check_finite(branch)
        elif torch.is_tensor(tree) and not (tree.sum().isfinite() or tree.isfinite().all()):
            raise UserError(
                f"learning diverged: weights are not finite after {self._updates} updates."
                " They were neither used nor saved"
            )


def _sampler_for(settings: AlgorithmSettings) -> type[Sampler]:
    if isinstance(settings, RolloutSettings):
        return Rollouts
    return Windows if settings.sequence_steps else Transitions
