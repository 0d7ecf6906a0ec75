"""The simulated Vector and Donkey Car."""

import math

import numpy as np
import pytest
from pydantic import ValidationError

from hardware.sim.robot import SimRobot
from hardware.sim.scripted import steering_for
from hardware.sim.settings import SimSettings
from hardware.sim.track import LanePose


@pytest.fixture(scope="module")
def car():
    return SimRobot(SimSettings(body="donkey"))


def driven(car, angle, throttle, steps):
    """The positions, from rest."""
    car.world.place(np.random.default_rng(0))
    poses = [car.world.pose]
    for _ in range(steps):
        car.world.step(angle, throttle)
        poses.append(car.world.pose)
    return poses


def test_the_car_has_the_published_track_and_turning_circle(car):
    assert car.lap_mm == pytest.approx(21_000, rel=0.03)
    assert car.world.track.layout.lane_mm == 1220
    poses = driven(car, 1, 0.4, 150)
    assert np.ptp([pose.position.real for pose in poses]) == pytest.approx(1300, rel=0.02)
    assert poses[-1].heading_rad < poses[0].heading_rad, "positive is to the right"


@pytest.mark.parametrize("throttle", [0, 0.22, -0.22])
def test_in_its_dead_band_it_neither_moves_nor_turns(car, throttle):
    assert len(set(driven(car, 1, throttle, 20))) == 1


def test_it_coasts(car):
    stopped_at = driven(car, *car.body.drive_arguments(1, 0), 40)[-1].position
    assert car.world.chassis.speed_mm_s == pytest.approx(car.body.top_speed_mm_s, rel=0.01)
    for _ in range(30):
        car.world.step(0, 0)
    assert 400 < abs(car.world.pose.position - stopped_at) < 600
    assert car.world.chassis.speed_mm_s == 0


def test_it_sees_yellow_dashes_ahead_and_white_edges_aside(car):
    car.start(np.random.default_rng(0))
    car.world.pose = car.world.track.pose_at(LanePose(car.lap_mm - 3500, 0, 0))
    red, _, blue = car.step(0, 0).camera[55:].astype(int).transpose(2, 0, 1)
    assert np.abs(np.nonzero(red - blue > 100)[1] - 80).max() < 20
    white = np.nonzero(blue > 140)[1]
    assert white.min() < 25 and white.max() > 135


@pytest.mark.parametrize("track", ["oval", "kidney", "serpentine", "random:1", "random:2"])
def test_every_track_fits_the_car(track):
    SimSettings(body="donkey", track=track)


@pytest.mark.parametrize("waits", [False, True])
def test_a_vector_that_goes_on_hits_each_thing_and_one_that_waits_does_not(waits):
    robot, endings = SimRobot(SimSettings(body="vector", obstacles=True)), []
    for seed in range(6):
        world = robot.world
        world.place(np.random.default_rng(seed))
        while not world.failure and world.signals()["things_avoided"] < 2:
            near = world.thing and abs(world.thing.position - world.pose.position) < 150
            speed = float(not (waits and near))
            world.step(
                *robot.body.drive_arguments(speed, steering_for(world.track, world.pose, speed))
            )
        endings.append((world.failure, world.signals()["things_avoided"]))
        assert waits or world.signals()["nearness"] > math.log(400 / 60)
    assert set(endings) == {(None, 2) if waits else ("collided", 0)}


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"obstacles": True}, "obstacles needs --body vector"),
        ({"body": "vector", "top_throttle": 0.3}, "top_throttle needs --body donkey"),
        ({"body": "donkey", "randomise": True}, "needs --body cozmo or vector"),
        ({"body": "donkey", "home": "planks"}, "only the homes mat, rough, laggy"),
        ({"body": "donkey", "dead_band": 0.5}, "must be above dead_band"),
        (
            {"track": {"corners": [[0, 0], [0, 6e3], [6e3, 0]], "radius_mm": 900, "lane_mm": 610}},
            "needs --body donkey",
        ),
    ],
)
def test_a_setting_of_another_body_is_refused(settings, cause):
    with pytest.raises(ValidationError, match=cause):
        SimSettings(**settings)
