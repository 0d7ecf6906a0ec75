"""Rooms and robots drawn from a number."""

from dataclasses import replace

import numpy as np

from hardware.sim.layouts import random_layout
from hardware.sim.scene import Mechanics, Operator, Optics, Scene, Surface
from hardware.sim.track import Look, Pattern

FIRST_TRAINING_SCENE = 1_000_000
"""Randomised training draws its scenes from here up, so the ones below have never been seen."""
FLOORS: dict[Pattern, float] = {"mat": 0.25, "paper": 0.8, "planks": 0.3}
"""How often the tape on each is the darker of the two."""


def random_scene(number: int, mats_only: bool = False) -> Scene:
    mat = _random_mat(number)
    return mat if mats_only else _in_any_home(mat)


def _in_any_home(mat: Scene) -> Scene:
    """The same track, on any floor, with the effects of real hardware in most."""
    rng = np.random.default_rng([mat.number, 2])
    between = rng.uniform
    floor = list(FLOORS)[rng.integers(len(FLOORS))]
    floor_grey, tape_grey = mat.surface.mat_grey, mat.surface.tape_grey
    if rng.random() < FLOORS[floor]:
        floor_grey, tape_grey = round(between(125, 230)), round(between(15, 55))
    look = Look(floor=floor, lines=1 if rng.random() < 0.35 else 2)
    scene = replace(
        mat,
        layout=mat.layout.model_copy(update={"look": look}),
        surface=replace(mat.surface, pattern=floor, mat_grey=floor_grey, tape_grey=tape_grey),
    )
    if rng.random() < 0.25:
        return scene
    return replace(
        scene,
        optics=replace(
            mat.optics, shutter_steps=between(0, 0.7), auto_exposure=True, nod_deg=between(0, 1.5)
        ),
        mechanics=replace(
            mat.mechanics,
            delay_steps=int(rng.integers(1, 5)),
            delay_spread_steps=int(rng.integers(3)),
            dead_band_mm_s=between(0, 20),
        ),
        operator=Operator((2, 6) if rng.random() < 0.5 else None, offset_mm=12, heading_rad=0.22),
    )


def _random_mat(number: int) -> Scene:
    """Two pale tapes on a dark mat."""
    rng = np.random.default_rng([number, 1])
    between = rng.uniform

    def sometimes(high: float) -> float:
        return between(0, high) if rng.random() < 0.6 else 0.0

    mat_grey = round(between(50, 140))
    return Scene(
        random_layout(number, lane_mm=round(between(90, 125)), tape_mm=round(between(18, 32))),
        Surface(
            seed=number,
            mat_grey=mat_grey,
            weave_grey=round(between(2, 32)),
            thread_pixels=round(between(2, 7)),
            tape_grey=round(between(max(mat_grey + 70, 170), 245)),
            mat_margin_mm=round(between(40, 250)),
            bright_clutter=between(0, 0.4),
            shadow=sometimes(0.4),
        ),
        Optics(
            pitch_deg=between(18, 33),
            height_mm=between(28, 42),
            vignette=between(0.3, 1.5),
            glare_grey=sometimes(70),
            glare_rad=between(-np.pi, np.pi),
            blur=sometimes(0.8),
            jpeg_quality=round(between(20, 80)) if rng.random() < 0.6 else None,
        ),
        Mechanics(
            delay_steps=int(rng.integers(4)),
            mismatch=between(-0.03, 0.03),
            spacing_mm=between(48, 64),
            speed_noise=between(0.01, 0.05),
        ),
        number,
    )
