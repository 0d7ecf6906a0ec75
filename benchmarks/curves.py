"""python -m benchmarks.curves draws the README's learning curves."""

from collections.abc import Iterator

import numpy as np
from matplotlib.figure import Figure

from benchmarks.learning import FEW, PEER_SEEDS
from benchmarks.peer_driving import peer_driving
from benchmarks.trials import train
from runtime.driving.terms import TIME_LIMIT_STEPS


def stretches(curve: list[tuple[int, float, bool]]) -> Iterator[tuple[int, float]]:
    """Our training episodes are cut short and go on; joined up, they are like the peer's."""
    steps, distance_mm = 0, 0.0
    for episode_steps, episode_mm, failed in curve:
        steps, distance_mm = steps + episode_steps, distance_mm + episode_mm
        if failed or steps >= TIME_LIMIT_STEPS:
            yield steps, distance_mm * min(1, TIME_LIMIT_STEPS / steps)
            steps, distance_mm = 0, 0.0


if __name__ == "__main__":
    sides = {"cozmo-rl": [list(stretches(train(seed, steps=10_000)["curve"])) for seed in FEW]}
    for setting, to_mm in [("tuned", 10), ("defaults", 1)]:
        curves = [peer_driving(setting, seed)["curve"] for seed in PEER_SEEDS[setting]]
        sides[f"Stable-Baselines3, {setting}"] = [np.array(curve) * (1, to_mm) for curve in curves]

    figure = Figure(figsize=(9, 2.8), dpi=100, layout="tight")
    panels = figure.subplots(1, 3, sharex=True, sharey=True)
    for axes, (name, seeds) in zip(panels, sides.items(), strict=True):
        for steps, distances_mm in (np.array(seed).T for seed in seeds):
            started_s = (steps.cumsum() - steps) / 15
            axes.plot(started_s + 1, distances_mm / 1000, ".", markersize=4)
        axes.set(title=name, xscale="log", xlabel="seconds of driving before it")
        axes.set_xticks([1, 10, 100, 1000], ["0", "10", "100", "1,000"])
        axes.grid(alpha=0.3)
    panels[0].set_ylabel("metres in a training drive\n(30 s at most)")
    figure.savefig("docs/images/learning.png")
