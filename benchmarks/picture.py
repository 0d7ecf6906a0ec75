"""python -m benchmarks.picture draws the README's picture, from the figures in the docs."""

import re
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from benchmarks.peer_driving import CAP_STEPS
from hardware.cozmo.body import STEP_S
from hardware.sim.homes import HOMES
from hardware.sim.robot import SimRobot
from hardware.sim.settings import SimSettings
from hardware.sim.track import LanePose

DOCS = Path(__file__).parents[1] / "docs"
CAP_S = CAP_STEPS * STEP_S


def rows_of(home: str) -> list[list[str]]:
    """The cells of its row in each table: ours first, and then the peer's."""
    text = (DOCS / "performance.md").read_text(encoding="utf-8")
    return [row.split(" | ") for row in re.findall(rf"^\| `{home}` \| (.*) \|$", text, re.M)]


def draw_bar(axes: Axes, place: int, cell: str, colour: str) -> None:
    driven_s = [STEP_S * int(n.replace(",", "")) for n in re.findall(r"\d[\d,]*", cell)]
    if driven_s:
        median, low, high = driven_s[0], min(driven_s), max(driven_s)
        bar = axes.bar(place, median, yerr=[[median - low], [high - median]], color=colour)
    else:
        bar = axes.bar(place, CAP_S, color="white", edgecolor=colour, hatch="//")
    axes.bar_label(bar, [f"{driven_s[0]:.0f} s" if driven_s else "not learned"], padding=2)


if __name__ == "__main__":
    figure = Figure(figsize=(11, 4.2), dpi=100, layout="constrained")
    views, charts = figure.subplots(2, len(HOMES), height_ratios=(1, 1.6), sharey="row")
    for home, view, axes in zip(HOMES, views, charts, strict=True):
        world = SimRobot(SimSettings(home=home)).world
        world.pose = world.track.pose_at(LanePose(2250, 0, 0))
        world.step(0, 0)  # or the picture would be blurred by the move
        view.imshow(world.read().camera, cmap="gray", vmin=0, vmax=255, aspect=3 / 4)
        view.set(title=home, xticks=[], yticks=[])
        ours, others, *_ = rows_of(home)
        draw_bar(axes, 0, ours[0], "tab:blue")
        draw_bar(axes, 1, others[0], "darkgrey")
        axes.set(xlim=(-0.6, 1.7), ylim=(0, 1.15 * CAP_S))
        axes.set_xticks([0, 1], ["cozmo-rl", "SB3"])
        axes.set_xlabel(f"hand controller:\n{others[-1]} laps of 20", fontsize="small")
        axes.spines[["top", "right"]].set_visible(False)
    charts[0].set_ylabel("seconds of driving to learn\n(median and range)")
    figure.savefig(DOCS / "images" / "learning.png")
