import numpy as np
import pytest

from hardware.cozmo.body import tread_speeds
from hardware.sim.layouts import find_layout
from hardware.sim.scene import Mechanics, Scene
from hardware.sim.track import LanePose
from hardware.sim.treads import Treads
from hardware.sim.world import World

STRAIGHT_MM = 2250  # on the thesis track's long left side


@pytest.fixture(scope="module")
def shared_world():
    return World(Scene(find_layout("thesis")))


@pytest.fixture
def world(shared_world):
    shared_world.place(np.random.default_rng(0))
    shared_world.pose = shared_world.track.pose_at(LanePose(STRAIGHT_MM, 0, 0))
    shared_world.lane = shared_world.track.locate(shared_world.pose)
    return shared_world


def test_actions_become_tread_speeds_within_the_limit():
    assert tread_speeds(0.5, -0.25) == (50, 100)
    assert tread_speeds(1, 1) == (200, 50)


def test_a_command_acts_two_steps_later_at_600_mm_s2():
    treads, speeds = Treads(Mechanics(), None), []
    for _ in range(7):
        treads.step(150, -150)
        speeds.append(treads.speeds_mm_s[0])
    assert speeds == pytest.approx([0, 0, 40, 80, 120, 150, 150])


def test_steering_right_leaves_the_lane_on_the_right(world):
    while not world.failure:
        world.step(*tread_speeds(1, 0.15))
    assert world.failure == "left_lane"
    assert -56 < world.lane.offset_mm < -45


def test_spinning_on_the_spot_is_turning_back(world):
    while not world.failure:
        world.step(-50, 50)
    assert world.failure == "turned_back"
    assert abs(world.progress_mm) < 5


def test_the_camera_sees_the_nearer_tape_on_its_own_side(world):
    world.brightness = 1
    world.pose = world.track.pose_at(LanePose(STRAIGHT_MM, 30, 0))
    frame = world.read().frame
    assert frame.shape == (64, 64)
    assert frame[30, :12].max() > 200 > frame[30, 32:].max()
    assert np.median(frame) == pytest.approx(112, abs=8)
    noise = world.read().frame.astype(float) - frame
    assert noise.std() / np.sqrt(2) == pytest.approx(4, abs=0.3)


def test_it_is_put_back_near_a_failure_and_left_alone_after_a_cut(world):
    for _ in range(8):
        world.step(100, 110)
    cut, pose = world.read(), world.pose
    while not world.failure:
        world.step(100, 130)
    failure, failed_at_mm = world.read(), world.lane.along_mm

    world.place(np.random.default_rng(1), failure)
    assert world.lane.along_mm == pytest.approx(failed_at_mm, abs=3)
    assert abs(world.lane.offset_mm) <= 8
    assert abs(world.lane.heading_rad) <= 0.16
    world.place(np.random.default_rng(1), cut)
    assert world.pose == pose
