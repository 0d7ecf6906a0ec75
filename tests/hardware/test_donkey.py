"""The link to the Donkey Car, and its watchdog, on the emulator. tests/donkey has the real one."""

import asyncio
import math
import time
from types import SimpleNamespace

import pytest

from hardware import doctor
from hardware.donkey import watchdog
from hardware.robot import RobotError


def never(reading):
    return False


async def test_a_session_from_the_first_picture_to_the_parting_stop(car):
    robot = car.robot()
    robot.drive(0, 0.35)
    async with robot:
        first = await car.read(robot)
        assert (first.camera.shape, first.frame.shape) == ((120, 160, 3), robot.body.frame_shape)
        for wrong in ((math.nan, 0.3), (0, math.inf)):
            await car.drive(robot)
            robot.drive(*wrong)
            await car.stopped()
        robot.drive(-7, 1)
        await car.until(lambda: car.emulator.applied[-1][:2] == (-1, 0.4))
        await car.take(robot, 20)  # longer than the watchdog waits
        assert car.emulator.applied[-1].throttle == 0.4
    await car.stopped()
    assert set(car.drives()) == {0.3, 0.4}


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("no_watchdog", "no watchdog.*python -m hardware.donkey"),
        ("joystick", "USE_JOYSTICK_AS_DEFAULT = False"),
        ("disconnected", "No car answers"),
    ],
)
async def test_a_car_that_is_not_ready_gets_no_throttle(car, fault, cause):
    setattr(car.faults, fault, True)
    robot = car.robot()
    with pytest.raises(RobotError, match=cause):
        await robot.__aenter__()
    robot.drive(0, 0.3)
    await asyncio.sleep(0.1)
    assert car.emulator.throttle == 0 and car.drives() == []


async def test_no_address_is_guessed(car):
    with pytest.raises(RobotError, match="--address"):
        await car.robot(address=None).__aenter__()


@pytest.mark.parametrize("fault", ["outage", "deaf", "disconnected"])
async def test_a_broken_link_cuts_the_throttle_and_what_it_held_up_is_ignored(car, fault):
    robot = car.robot()
    async with robot:
        await car.drive(robot)
        setattr(car.faults, fault, True)
        await asyncio.sleep(0.05)
        robot.drive(0, 0.35)
        await car.stopped()
        setattr(car.faults, fault, False)
        with pytest.raises(RobotError, match=r"late|broke|silent"):
            await car.read(robot, never)
    async with robot:
        await car.take(robot, 3)
        assert car.drives() == [0.3]
        await car.drive(robot, 0.25)


async def test_a_blocked_loop_cannot_drive_on(car):
    async with car.robot() as robot:
        await car.drive(robot)
        time.sleep(0.8)  # noqa: ASYNC251
        assert car.emulator.applied[-1].throttle == 0
        robot.drive(0, 0.35)
        with pytest.raises(RobotError, match="watchdog cut"):
            await car.read(robot, never)
    assert car.drives() == [0.3]


async def test_torn_and_repeated_pictures_yield_nothing(car):
    async with car.robot() as robot:
        for fault in ("torn", "stalled"):
            setattr(car.faults, fault, True)
            with pytest.raises(TimeoutError):
                for _ in range(5):  # those already on their way
                    await asyncio.wait_for(car.read(robot), 0.3)
            setattr(car.faults, fault, False)
            await car.read(robot)


def test_the_watchdog_leaves_other_driving_alone_and_refuses_an_old_command(monkeypatch):
    now, news, web = [0.0], [], SimpleNamespace(throttle=0.5)
    monkeypatch.setattr(watchdog, "time", SimpleNamespace(monotonic=lambda: now[0]))
    part = watchdog.Watchdog(web, lambda each, picture: news.append(each))

    def tick(answering=None):
        now[0] += 0.07
        return part.run(web.throttle, {f"beat {answering}": answering is not None}, None)

    assert [tick() for _ in range(10)] == [0.5] * 10
    part.add("link")
    assert [tick(10), *(tick() for _ in range(5))] == [0.5] * 4 + [0, 0]
    web.throttle = 0.5
    assert tick(news[-1]["tick"]) == 0 and news[-1]["tripped"]
    part.add("next link")
    web.throttle = 0.5
    assert tick(3) == 0
    web.throttle = 0.6
    assert tick() == 0.6, "the owner has the car back"


@pytest.mark.parametrize("dead_band", [0.12, 0.3, 0.5])
async def test_doctor_finds_the_dead_band(car, tmp_path, monkeypatch, dead_band):
    monkeypatch.setattr(doctor, "FRAMES", 5)
    monkeypatch.setattr("hardware.dead_band.TRY_S", 0.2)  # the emulator runs twice as fast
    car.emulator.world.dead_band = dead_band
    found = [each async for each in doctor.examine(car.robot(), True, tmp_path / "a.png", None)]
    await car.stopped()
    if dead_band > 0.4:
        assert "No motion was seen up to a throttle of 0.4" in found[-1].text
    else:
        assert found[-1]["dead_band"] == pytest.approx(dead_band, abs=0.021)
        assert car.emulator.world.progress_mm < 200
