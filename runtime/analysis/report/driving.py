"""Pictures of one driving run: where it went, a lap, and what its policy looks at."""

from collections.abc import Iterator

import numpy as np
import torch
from matplotlib.collections import LineCollection
from numpy.typing import NDArray

from hardware.robot import ODOMETRY, Mapped, body_of
from runtime.acting.trained import TrainedPolicy
from runtime.analysis.film import film
from runtime.analysis.report.figures import Picture, new_axes, new_figure, picture
from runtime.analysis.report.record import Record
from runtime.episode import Episode, Frame
from runtime.errors import UserError
from runtime.spaces.pixels import pictures
from runtime.storage.lines import Line

MAX_PATHS = 150
PATCH, PATCH_STEP = 8, 4


def driving_pictures(record: Record, suffix: str) -> Iterator[Picture]:
    run = record.run
    if record.training and (record.training[0].end_mm or {*run.task.signals} >= ODOMETRY):
        yield _map(record, suffix)
    try:
        line, episode = _best_drive(record)
        name = "lap" if record.lapped(line) else "drive"
        verdict = "A lap" if record.lapped(line) else "The longest drive, which is no lap"
        caption = f"{verdict}: episode {line.episode} ({line.kind}), {line.steps} steps."
        yield Picture(f"{name}{suffix}.gif", film(episode, record.robot), caption=caption)
        yield _saliency(TrainedPolicy(run), episode, body_of(record.robot).aspect, suffix)
    except UserError as error:
        run.warn(f"a picture is left out: {error}")


def _best_drive(record: Record) -> tuple[Line, Episode]:
    """The policy's latest lap, or else its longest drive, of those that kept their pictures."""

    def merit(line: Line) -> tuple[bool, bool, float]:
        lapped = record.lapped(line)
        length = line.episode if lapped else line.advance_mm or line.steps
        return line.kind != "demo", lapped, length

    for line in sorted(record.lines, key=merit, reverse=True):
        if "image" in (episode := record.run.episode(line.episode)).frames:
            return line, episode
    raise UserError(f"{record.run.path} has no episode with pictures")


def _map(record: Record, suffix: str) -> Picture:
    true = record.training[0].end_mm
    title = "Paths, and where episodes failed" if true else "Paths by odometry, from each start"
    axes = new_axes(title, "x, mm", "y, mm")
    if isinstance(record.robot, Mapped):
        for marking in record.robot.markings():
            axes.plot(marking.real, marking.imag, color="0.8", linewidth=4, zorder=0)

    count = len(record.training)
    numbers, paths, ends = [], [], []
    for index in np.unique(np.linspace(0, count - 1, MAX_PATHS).astype(int)):
        try:
            episode = record.run.episode(record.training[index].episode, frames=False)
        except UserError as error:
            record.run.warn(str(error))
            continue
        numbers.append(index + 1)
        paths.append(_path(episode))
        ends += [paths[-1][-1]] if episode.failed else []
    if true:  # every failure, not only those of the paths shown
        ends = [line.end_mm for line in record.training if line.ended_by.failed]
    lines = LineCollection(paths, array=numbers, cmap="viridis", linewidths=1.2)
    axes.add_collection(lines)
    axes.figure.colorbar(lines, ax=axes, label="episode")
    axes.plot(*np.reshape(ends, (-1, 2)).T, "x", color="crimson", markersize=5)
    axes.set_aspect("equal", adjustable="datalim")
    axes.autoscale()
    return picture("paths" + suffix, axes.figure)


def _path(episode: Episode) -> NDArray[np.float64]:
    signals = episode.signals
    if "true_x_mm" in signals:
        return np.column_stack([signals["true_x_mm"], signals["true_y_mm"]])
    points = signals["x_mm"] + 1j * signals["y_mm"]
    points = (points - points[0]) * np.exp(-1j * signals["heading_rad"][0])
    return np.column_stack([points.real, points.imag])


def _saliency(policy: TrainedPolicy, episode: Episode, aspect: float, suffix: str) -> Picture:
    figure = new_figure()
    figure.suptitle("What the policy looks at: how much hiding a patch changes its action")
    grid = figure.subplots(2, 3).flat
    for axes, moment in zip(grid, np.linspace(0, len(episode), 6).astype(int), strict=True):
        observation = episode.observation(moment, policy.run.task.observation.stack)
        heat, extent = _occlusion(policy, observation), (0, aspect, 0, 1)
        seen = pictures(episode.frames["image"][moment])[-1]
        axes.imshow(seen, cmap="gray", vmin=0, vmax=255, extent=extent)
        glow = np.dstack([np.ones_like(heat), 0.25 * heat, np.zeros_like(heat), 0.8 * heat])
        axes.imshow(glow, extent=extent, interpolation="bilinear")
        axes.set_title(f"step {moment}", fontsize="small")
        axes.axis("off")
    return picture("saliency" + suffix, figure)


@torch.no_grad()
def _occlusion(policy: TrainedPolicy, observation: Frame) -> NDArray[np.float32]:
    """From 0 to 1. It needs no gradients, so it works for every algorithm. A policy that
    remembers is shown each picture as its first.
    """
    image = observation["image"]
    tops, lefts = (range(0, side - PATCH + 1, PATCH_STEP) for side in image.shape[1:])
    count = len(tops) * len(lefts) + 1
    copies = {key: np.repeat(values[None], count, axis=0) for key, values in observation.items()}
    acting, floor_grey = policy.acting, np.median(image)
    for index, (top, left) in enumerate((y, x) for y in tops for x in lefts):
        copies["image"][index, :, top : top + PATCH, left : left + PATCH] = floor_grey
    seen = acting.scaling({key: torch.from_numpy(values) for key, values in copies.items()})
    chosen, _ = acting.state.step(acting.actor, seen, acting.state.first(count))
    actions = acting.codec(chosen)
    change = (actions[:-1] - actions[-1]).norm(dim=1).reshape(len(tops), -1)
    heat: NDArray[np.float32] = (change / change.max().clamp(min=1e-9)).numpy()
    return heat
