"""python -m benchmarks.curves draws the README's picture, from the suite `homes`."""

from matplotlib.figure import Figure

from benchmarks.homes import ours
from hardware.cozmo.body import STEP_S
from hardware.sim.homes import HOMES
from hardware.sim.robot import SimRobot, SimSettings
from hardware.sim.track import LanePose

if __name__ == "__main__":
    figure = Figure(figsize=(10, 3.4), dpi=100, layout="constrained")
    views, curves = figure.subplots(2, len(HOMES), height_ratios=(1, 1.25), sharey="row")
    for home, view, axes in zip(HOMES, views, curves, strict=True):
        world = SimRobot(SimSettings(home=home)).world
        world.pose = world.track.pose_at(LanePose(2250, 0, 0))
        world.step(0, 0)  # or the picture would be blurred by the move
        view.imshow(world.read().camera, cmap="gray", vmin=0, vmax=255, aspect=3 / 4)
        view.set(title=home, xticks=[], yticks=[])
        for tests in (result["tests"] for result in ours(home=home)):
            driven_s = [STEP_S * test["steps"] for test in tests]
            lapped = [100 * test["laps"] / test["episodes"] for test in tests]
            axes.plot(driven_s, lapped, marker="o", markevery=[-1], alpha=0.7, clip_on=False)
        axes.set(xlim=(0, 60), ylim=(0, 100), xticks=range(0, 61, 20))
        axes.grid(alpha=0.3)
    curves[0].set_ylabel("test drives that lap, %")
    figure.supxlabel("seconds of driving, from scratch", fontsize="medium")
    figure.savefig("docs/images/learning.png")
