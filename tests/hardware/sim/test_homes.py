"""Each effect of real hardware, measured from outside."""

from dataclasses import replace

import gymnasium
import numpy as np
import pytest

from hardware.sim.camera import Camera
from hardware.sim.homes import HOMES, scene_of
from hardware.sim.layouts import find_layout
from hardware.sim.random_scenes import random_scene
from hardware.sim.scene import Optics, Scene
from hardware.sim.scripted import steering_for
from hardware.sim.track import LanePose, Pose
from hardware.sim.treads import Treads
from hardware.sim.world import World
from runtime.analysis.evaluation import task_settings
from runtime.settings import config
from runtime.storage.reader import Run
from runtime.training.tasks import set_up

THESIS = find_layout("thesis")


def driver(**settings):
    return gymnasium.make("runtime:CozmoDriver-v0", **settings).unwrapped


def world_of(**settings):
    return driver(**settings)._task.robot.world


def grey_at(world, offset_mm):
    """The median round the lane, this far to the left of its centre."""
    track, floor = world.track, world.floor
    spots = floor.to_pixels(track.line + 1j * track.tangents * offset_mm)
    return np.median(floor.texture[spots.imag.astype(int), spots.real.astype(int)])


def test_mat_is_the_default_world():
    scene = scene_of("mat", THESIS, 2)
    assert replace(scene, layout=THESIS) == Scene(THESIS)


@pytest.mark.parametrize(
    ("home", "greys", "turn"),
    [
        ("rough", [112, 225, 225], -1),
        ("paper", [205, 35, 205], 1),
        ("planks", [118, 195, 195], 1),
        ("line", [35, 205, 205], -1),
    ],
)
def test_floors_tapes_and_directions(home, greys, turn):
    world = world_of(home=home)
    assert [grey_at(world, mm) for mm in (0, -60, 72)] == pytest.approx(greys, abs=12)
    tangents = world.track.tangents
    assert np.angle(np.roll(tangents, -1) / tangents).sum() == pytest.approx(turn * 2 * np.pi)


def test_a_track_file_says_how_it_looks_in_any_home(tmp_path):
    corners = "corners = [[0, 0], [0, 700], [900, 700], [900, 0]]\ntape_mm = 40\n"
    look = '[look]\nfloor = "mat"\nfloor_grey = 5\ntape_grey = 255\nlines = 1'
    (tmp_path / "mine.toml").write_text(corners + look)
    world = world_of(track=str(tmp_path / "mine.toml"), home="paper")
    assert [grey_at(world, mm) for mm in (17, 60)] == pytest.approx([255, 5], abs=10)
    assert world.scene.operator.late_steps
    (tmp_path / "mine.toml").write_text(corners + look.replace("lines = 1", "lines = 3"))
    with pytest.raises(ValueError, match="look: lines"):
        find_layout(str(tmp_path / "mine.toml"))


@pytest.mark.parametrize(
    ("settings", "delays"),
    [({"home": "rough"}, {2, 3}), ({"home": "laggy"}, {4, 5, 6}), ({"delay_steps": 4}, {4})],
)
def test_the_delay_varies_from_step_to_step(settings, delays):
    treads = Treads(world_of(**settings).scene.mechanics, np.random.default_rng(0))
    seen = set()
    for step in range(60):
        treads.step(20 + step, 14)
        seen |= {round(20 + step - treads.speeds_mm_s[0])} if step > 8 else set()
    assert seen == delays
    assert treads.speeds_mm_s[1] == (0 if "home" in settings else 14)


@pytest.mark.parametrize(("test", "late"), [(False, {2, 3, 4, 5, 6}), (True, {0})])
def test_the_operator_is_late_and_careless_except_in_tests(test, late):
    env, seen, offsets_mm = driver(home="rough"), set(), []
    for seed in range(40):
        offsets_mm.append(abs(env.reset(seed=seed, options={"test": test})[1]["lane_offset_mm"]))
        outside, stopped = [], False
        while not stopped:
            _, _, stopped, _, _ = env.step([1, 0.5])
            outside.append(bool(env._task.robot.world.failure))
        seen.add(len(outside) - 1 - outside.index(True))
    assert seen == late
    assert (7 < max(offsets_mm) < 8.1) if test else (10 < max(offsets_mm) < 12.1)


def test_the_camera_blurs_nods_and_takes_three_frames_to_settle():
    world, rng = World(Scene(THESIS)), np.random.default_rng(0)
    pose = world.track.pose_at(LanePose(2250, 0, 0))

    def seen(optics, *motion, camera=None, light=1.0):
        camera = camera or Camera(world.floor, 64, 64, optics)
        return np.asarray(camera.capture(pose, light, np.random.default_rng(0), *motion), float)

    turned = Pose(pose.position, pose.heading_rad + 0.2)
    sharp, blurred = (seen(Optics(shutter_steps=each), turned) for each in (0, 0.5))
    assert np.abs(np.diff(blurred)).max() < 0.6 * np.abs(np.diff(sharp)).max()
    assert np.array_equal(seen(Optics(nod_deg=1), pose, 1.0), seen(Optics(pitch_deg=26)))

    camera = Camera(world.floor, 64, 64, Optics(auto_exposure=True))
    camera.capture(pose, 1.0, rng)
    greys = [np.median(seen(None, camera=camera, light=0.5)) for _ in range(4)]
    assert greys[0] < 65 < greys[1] < 105 < greys[3] < 120


@pytest.mark.parametrize("home", HOMES)
def test_a_driver_who_sees_the_truth_can_lap_in_time(home):
    env = driver(home=home)
    world, speed = env._task.robot.world, 0.8
    env.reset(seed=0, options={"test": True})
    for _ in range(450):
        *_, failed, _, info = env.step([speed, steering_for(world.track, world.pose, speed)])
        assert not failed
    assert info["progress_mm"] > 3000


def test_eval_takes_a_home_with_its_delay_and_keeps_the_track(driven):
    _, task, *_ = set_up(task_settings(Run(driven), [config.from_text("home=laggy")]))
    assert task.robot.world.scene.mechanics.delay_steps == 4
    assert task.robot.world.scene.layout.name == "thesis"


def test_random_scenes_cover_the_homes():
    scenes = [random_scene(number) for number in range(150)]

    def kind(scene):
        surface, mechanics = scene.surface, scene.mechanics
        slowest_steps = mechanics.delay_steps + mechanics.delay_spread_steps
        dark_tape = surface.tape_grey < surface.mat_grey
        return surface.pattern, dark_tape, scene.layout.look.lines, slowest_steps > 4

    homes = [scene_of(name, THESIS, home.delay_steps[0]) for name, home in HOMES.items()]
    assert set(map(kind, homes)) <= set(map(kind, scenes))
    assert {scene.operator.late_steps for scene in scenes} == {None, (2, 6)}
