"""What an algorithm shows of its own model, such as reconstructions or what it imagines."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from matplotlib.figure import Figure
from numpy.typing import NDArray

from runtime.acting.trained import TrainedPolicy
from runtime.analysis.report.figures import Picture, new_figure, picture
from runtime.analysis.report.record import Record
from runtime.episode import Episode
from runtime.learning.replay.ring import Ring
from runtime.storage.archive import unpack

STEPS, COLUMNS, MOST_VALUES = 18, 8, 6
Rows = Mapping[str, NDArray[Any]]


@torch.no_grad()
def illustration(record: Record, suffix: str) -> Picture | None:
    policy = TrainedPolicy(record.run)
    algorithm: Any = policy.acting.algorithm
    if not (hasattr(algorithm, "illustrate") and (found := _episode(record))):
        return None
    number, episode = found
    algorithm.load_state_dict(unpack(record.run.state(), only=("algorithm",))["algorithm"])
    count = min(len(episode), STEPS)
    first = min(len(episode) - count, STEPS)
    shown = algorithm.illustrate(*_stretch(policy, episode, first, count))
    if not (rows := {label: each.numpy() for label, each in shown.items()}):
        return None
    figure, last = new_figure(), first + count
    (_pictures if next(iter(rows.values())).ndim == 3 else _curves)(figure, rows, last)
    unseen = "a test, which it has not learned from" if episode.kind == "test" else episode.kind
    figure.suptitle(f"The learned model on episode {number} ({unseen})", fontsize="medium")
    return picture("model" + suffix, figure)


def _episode(record: Record) -> tuple[int, Episode] | None:
    """The first of a test keeps its pictures. It is the latest of those that is long enough."""
    kept = [line for line in record.lines if line.test in (0, line.episode)]
    line = max(kept, key=lambda x: (min(x.steps, STEPS), bool(x.test), x.episode), default=None)
    return (line.episode, record.run.episode(line.episode)) if line else None


def _stretch(policy: TrainedPolicy, episode: Episode, first: int, count: int) -> tuple[Any, Any]:
    """Observations and actions, as replay would give them."""
    ring = Ring(policy.run.task, len(episode) + 8, False, policy.settings.commands)
    ring.add(episode, np.zeros((1, len(episode))))
    steps = np.arange(first, first + count + 1)
    zeros = np.zeros_like(steps)
    arrays = ring.observations(steps, zeros)
    seen = policy.acting.scaling({key: torch.from_numpy(each) for key, each in arrays.items()})
    if policy.settings.commands:
        seen["commands"] = ring.commands(zeros, steps, zeros)
    return seen, torch.from_numpy(ring.actions(zeros, steps)[:-1])


def _pictures(figure: Figure, rows: Rows, last_step: int) -> None:
    figure.set_size_inches(6.4, 1 + 1.0 * len(rows))
    least, most = np.percentile(next(iter(rows.values())), [0.5, 99.5])
    grid = figure.subplots(len(rows), 1, squeeze=False, sharex=True)[:, 0]
    for axes, (label, frames) in zip(grid, rows.items(), strict=True):
        picked = np.unique(np.linspace(0, len(frames) - 1, COLUMNS).round().astype(int))
        strip = np.hstack(
            [np.pad(x, ((0, 0), (1, 1)), constant_values=np.nan) for x in frames[picked]]
        )
        axes.imshow(strip, cmap="gray", vmin=least, vmax=most, extent=(0, len(picked), 0, 1))
        steps = picked + last_step + 1 - len(frames)
        axes.set_xticks(np.arange(len(picked)) + 0.5, [f"step {step}" for step in steps])
        axes.tick_params(length=0, labelsize="small", labelleft=False)
        axes.set_title(label, fontsize="small", loc="left")
        axes.set_frame_on(False)


def _curves(figure: Figure, rows: Rows, last_step: int) -> None:
    axes = figure.add_subplot(xlabel="step", ylabel="the vector's first values, scaled")
    for style, (label, vectors) in zip(("-", "--", ":", "-."), rows.items(), strict=False):
        axes.set_prop_cycle(None)
        steps = np.arange(len(vectors)) + last_step + 1 - len(vectors)
        axes.plot(steps, vectors[:, :MOST_VALUES], style)[0].set_label(label)
    axes.legend(fontsize="small")
