"""Floors and robots as owners have them. `mat` is the thesis's, with an ideal robot."""

from dataclasses import dataclass, replace
from typing import Literal

from hardware.sim.scene import Mechanics, Operator, Optics, Scene, Surface
from hardware.sim.track import Layout, Look

Name = Literal["mat", "rough", "paper", "planks", "line", "laggy"]


@dataclass(frozen=True)
class Home:
    look: Look
    tape_mm: float | None = None
    anticlockwise: bool = False
    """Of the thesis's circuit. Any other track is driven as it is written."""
    delay_steps: tuple[int, int] = (2, 3)
    ideal: bool = False
    """It has none of the effects of real hardware."""


HOMES: dict[Name, Home] = {
    "mat": Home(Look(), delay_steps=(2, 2), ideal=True),
    "rough": Home(Look()),
    "paper": Home(Look(floor="paper"), tape_mm=19, anticlockwise=True),
    "planks": Home(Look(floor="planks"), anticlockwise=True),
    "line": Home(Look(floor="paper", lines=1), tape_mm=19),
    "laggy": Home(Look(), delay_steps=(4, 6)),
}


def scene_of(name: Name, layout: Layout, least_delay_steps: int) -> Scene:
    """A track that says how it looks keeps that, and takes only the robot and its operator."""
    home = HOMES[name]
    if layout.look is None:
        corners = layout.corners[:: -1 if home.anticlockwise and layout.name == "thesis" else 1]
        changes = {"look": home.look, "tape_mm": home.tape_mm or layout.tape_mm, "corners": corners}
        layout = layout.model_copy(update=changes)
    assert layout.look
    floor_grey, tape_grey = layout.look.greys
    surface = Surface(pattern=layout.look.floor, mat_grey=floor_grey, tape_grey=tape_grey)
    scene = Scene(layout, surface, mechanics=Mechanics(least_delay_steps))
    if home.ideal:
        return scene
    spread = home.delay_steps[1] - home.delay_steps[0]
    return replace(
        scene,
        optics=Optics(shutter_steps=0.5, auto_exposure=True, nod_deg=1.0),
        mechanics=Mechanics(least_delay_steps, 0.02, delay_spread_steps=spread, dead_band_mm_s=15),
        operator=Operator(late_steps=(2, 6), offset_mm=12, heading_rad=0.22),
    )
