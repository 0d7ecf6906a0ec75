"""The cost of single operations, beside Stable-Baselines3's where it has one."""

import itertools
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median

import gymnasium
import numpy as np
import stable_baselines3 as sb3
from stable_baselines3.common.logger import Logger

from benchmarks.table import Row
from harness.job import COMMAND, Job, cli, sets
from runtime import load_policy
from runtime.episode import Ending, Episode
from runtime.learning.learner import Learner
from runtime.settings import config
from runtime.training.plan import make_plan

DRIVER = "runtime:CozmoDriver-v0"
PLAIN = {"layer_norm": False, "n_step": 1, "batch_size": 256}
UPDATES = {
    "one pixel SAC update, batch 64": ({}, sb3.SAC, "CnnPolicy", DRIVER, {"batch_size": 64}),
    "one SAC update, 256×256, batch 256": (
        {"env": "Pendulum-v1", "hidden": [256, 256], "actor_every": 1, **PLAIN},
        sb3.SAC, "MlpPolicy", "Pendulum-v1", {},
    ),
    "one DDPG update, 400×300, batch 256": (
        {"env": "Pendulum-v1", "plugin": "ddpg", "hidden": [400, 300], **PLAIN},
        sb3.DDPG, "MlpPolicy", "Pendulum-v1", {},
    ),
    "one DQN update, 64×64, batch 32": (
        {"env": "CartPole-v1", "plugin": "dqn", "hidden": [64, 64], **PLAIN, "batch_size": 32,
         "double": False, "dueling": False, "gap": 0, "huber": True},
        sb3.DQN, "MlpPolicy", "CartPole-v1", {},
    ),
}  # fmt: skip


def side_by_side(*works: Callable[[], object], rounds: int = 7) -> list[float]:
    """Median ms of a call of each. They take turns, so that the machine's mood hits all."""
    times_ms: list[list[float]] = [[] for _ in works]
    for _ in range(rounds):
        for work, taken_ms in zip(works, times_ms, strict=True):
            started_s, calls = time.process_time(), 0
            while time.process_time() - started_s < 0.2:
                work()
                calls += 1
            taken_ms.append(1000 * (time.process_time() - started_s) / calls)
    return [median(taken_ms) for taken_ms in times_ms]


def random_episode(learner: Learner, steps: int) -> Episode:
    task, rng = learner.task, np.random.default_rng(0)
    frames = {"vector": rng.random((steps + 1, task.spaces.vector), np.float32)}
    if task.spaces.image:
        frames = {"image": rng.integers(256, size=(steps + 1, 1, 64, 64), dtype=np.uint8)}
    actions = rng.random((steps, *task.action.shape)).astype(task.action.dtype)
    signals = {name: rng.random(steps + 1) for name in task.signals}
    return Episode("train", frames, signals, actions, np.full(steps, 1 / 15), Ending.TIME_LIMIT)


def learner_for(table: dict[str, object]) -> Learner:
    plan = make_plan(config.from_table(table))
    return Learner(plan.table, plan.task.format)


def updates(folder: Path) -> Iterator[Row]:
    """Both sides sample their own replay, and run on one thread."""
    for name, (table, algorithm, policy, env, options) in UPDATES.items():
        learner, count = learner_for(table), 32 if algorithm is sb3.DQN else 8
        until = itertools.count(count, count)
        learner.add(random_episode(learner, 500))
        peer = algorithm(
            policy, gymnasium.make(env), buffer_size=600, learning_starts=999, **options
        )
        peer.learn(500).set_logger(Logger(None, []))
        ours_ms, peer_ms = side_by_side(
            lambda learner=learner, until=until: learner.learn(next(until)),
            lambda peer=peer, count=count: peer.train(
                gradient_steps=count, batch_size=peer.batch_size
            ),
        )
        yield Row(name, f"{ours_ms / count:.2f} ms", f"{peer_ms / count:.2f} ms", peer_ms / ours_ms)


def acting(folder: Path) -> Iterator[Row]:
    cli("--steps", 0, "--run-dir", folder / "run", *sets(test_episodes=0))
    learner_for({})  # one thread, for both
    policy, env = load_policy(folder / "run"), gymnasium.make(DRIVER)
    peer, (seen, _) = sb3.SAC("CnnPolicy", env, buffer_size=10), env.reset(seed=0)
    ours_ms, peer_ms = side_by_side(
        lambda: policy(seen), lambda: peer.predict(seen, deterministic=True)
    )
    yield Row(
        "one greedy action from pixels", f"{ours_ms:.2f} ms", f"{peer_ms:.2f} ms", peer_ms / ours_ms
    )

    def step() -> None:
        if any(env.step(env.action_space.sample())[2:4]):
            env.reset()

    yield Row("`CozmoDriver-v0`, random actions", f"{1000 / side_by_side(step)[0]:,.0f} steps/s")


def starting(folder: Path) -> Iterator[Row]:
    helps_s, starts_s = [], []
    for _ in range(5):
        started_s = time.perf_counter()
        subprocess.run([*COMMAND, "--help"], capture_output=True, check=True)
        helps_s.append(time.perf_counter() - started_s)
        started_s = time.perf_counter()
        with Job(cwd=folder) as job:
            job.status(lambda status: status["steps"])
            starts_s.append(time.perf_counter() - started_s)
    yield Row("`--help`", f"{median(helps_s):.2f} s")
    yield Row("command start to first step", f"{median(starts_s):.1f} s")
