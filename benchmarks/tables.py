"""The tasks of the public tables, under the default settings."""

import math
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.learning import FEW, FRESH_SEEDS
from benchmarks.peer_classic import TEST_EPISODES, peer_classic
from benchmarks.table import Row, span
from benchmarks.trials import Result, train

BODIES, STEPS = ("HalfCheetah-v5", "Hopper-v5"), 100_000
UNTUNED_BODY = "Walker2d-v5"
CONTROL_SUITE = {
    "pixels": True,
    "env_options.render_kwargs": {"height": 84, "width": 84, "camera_id": 0},
}
DRAWN = {  # frames, the frames in a step, and how it is seen
    "shimmy:dm_control/cartpole-swingup-v0": (100_000, 8, CONTROL_SUITE),
    "shimmy:dm_control/reacher-easy-v0": (100_000, 4, CONTROL_SUITE),
    "CarRacing-v3": (150_000, 4, {}),
}
DISCRETE = [  # steps, seeds and the score aimed at
    ("LunarLander-v3", 100_000, 10, 200),
    ("CartPole-v1", 10_000, 10, 475),
    ("FrozenLake-v1", 30_000, 5, 0.7),
    ("Acrobot-v1", 20_000, 5, -110),
]


def running(env: str, seed: int) -> Result:
    tests = {"test_every_steps": 5000, "test_episodes": TEST_EPISODES}
    return train(seed, "score", env=env, steps=STEPS, **tests)


def locomotion(folder: Path) -> Iterator[Row]:
    for env in BODIES:
        results = [running(env, seed) for seed in FEW]
        yield Row(f"{env}, score at {STEPS:,} steps", span(r["score"] for r in results))
        yield Row("its best test", span(max(t["mean"] for t in r["tests"]) for r in results))
        yield Row("minutes", span(r["wall_s"] / 60 for r in results))


def locomotion_peer(folder: Path) -> Iterator[Row]:
    for env in BODIES:
        pairs = [(running(env, s), peer_classic("sac", env, s, math.inf, STEPS)) for s in FEW]
        ours, peer = zip(*pairs, strict=True)
        scores = [[result["score"] for result in side] for side in (ours, peer)]
        yield Row(f"{env}, score at {STEPS:,} steps", *map(span, scores))
        target, theirs = median(scores[1]), [result["wall_s"] for result in peer]
        mine = [
            next((test["wall_s"] for test in result["tests"] if test["mean"] >= target), math.inf)
            for result in ours
        ]
        lead = median(theirs) / median(mine)
        yield Row("wall seconds to the peer's score", span(mine), span(theirs), lead)


def untuned_body(folder: Path) -> Iterator[Row]:
    env, seed = UNTUNED_BODY, FEW[0]
    ours, peer = running(env, seed), peer_classic("sac", env, seed, math.inf, STEPS)
    scores = ours["score"], peer["score"]
    name = f"{env}, score at {STEPS:,} steps"
    yield Row(name, *(f"{score:,.0f}" for score in scores), scores[0] / scores[1])


def seeing(env: str, seed: int) -> Result:
    frames, repeat, options = DRAWN[env]
    schedule = {"steps": frames // repeat, "action_repeat": repeat, "test_episodes": 0}
    return train(seed, "drawn", env=env, **schedule, **options)


def pixels(folder: Path) -> Iterator[Row]:
    """Needs dm_control, and with no display, MUJOCO_GL=osmesa."""
    for env, (frames, _, _) in DRAWN.items():
        results = [seeing(env, seed) for seed in FEW]
        yield Row(f"{env}, score at {frames:,} frames", span(r["score"] for r in results))
        yield Row("minutes", span(r["wall_s"] / 60 for r in results))


def choosing(env: str, steps: int, seed: int) -> Result:
    tests = {"test_every_steps": steps // 10, "test_episodes": TEST_EPISODES}
    judged = "chance" if env.startswith("FrozenLake") else "score"
    return train(seed, judged, plugin="dqn", env=env, steps=steps, **tests)


def dqn(folder: Path) -> Iterator[Row]:
    for env, steps, seeds, aim in DISCRETE:
        scores = [choosing(env, steps, seed)["score"] for seed in FRESH_SEEDS[:seeds]]
        over = f"{sum(score > aim for score in scores)} of {seeds} over {aim}"
        yield Row(f"{env}, score at {steps:,} steps", f"{span(scores, 2 * (0 < aim < 1))}; {over}")
