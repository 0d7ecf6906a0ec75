"""Each link on its emulator. The world runs faster than life, to keep the tests short."""

import asyncio
import contextlib
import copy
import functools
import time

import numpy as np
import pytest

from hardware.cozmo.robot import SdkRobot, WifiRobot
from hardware.donkey.robot import DonkeyRobot
from hardware.emulators.app import AppEmulator
from hardware.emulators.donkey import DonkeyEmulator
from hardware.emulators.robot import RobotEmulator
from hardware.emulators.vector import VectorEmulator
from hardware.vector.robot import VectorRobot

KINDS = {
    "cozmo": (AppEmulator, SdkRobot),
    "pycozmo": (RobotEmulator, WifiRobot),
    "vector": (VectorEmulator, VectorRobot),
    "donkey": (DonkeyEmulator, DonkeyRobot),
}
PATIENCE_S = 20


class Rig:
    def __init__(self, emulator, robot_class):
        self.emulator, self.robot_class = emulator, robot_class
        self.faults = emulator.faults

    def robot(self, **settings):
        settings = self.emulator.settings | settings
        return self.robot_class(self.robot_class.Settings(**settings))

    @staticmethod
    async def until(condition):
        deadline_s = time.monotonic() + PATIENCE_S
        while not condition():
            assert time.monotonic() < deadline_s, "the condition never came true"
            await asyncio.sleep(0.005)

    @staticmethod
    async def read(robot, condition=lambda reading: True):
        """The first reading that meets the condition."""
        async with asyncio.timeout(PATIENCE_S), contextlib.aclosing(robot.readings()) as stream:
            async for reading in stream:
                if condition(reading):
                    return reading
        raise AssertionError("the readings ended")

    async def take(self, robot, count):
        return [await self.read(robot) for _ in range(count)]


class TreadRig(Rig):
    def __init__(self, emulator, robot_class):
        super().__init__(emulator, robot_class)
        self.firmware, self.commands = emulator.firmware, emulator.wheel_commands

    async def drive(self, robot, left_mm_s=100, right_mm_s=100):
        """Drive, and wait until the robot does."""
        robot.drive(left_mm_s, right_mm_s)
        await self.until(lambda: self.firmware.speeds_mm_s == (left_mm_s, right_mm_s))

    async def stopped(self):
        await self.until(lambda: self.commands[-1].is_stop)

    def drives(self):
        """The left speed of each command but the stops."""
        return [command.left_mm_s for command in self.commands if not command.is_stop]


class CarRig(Rig):
    async def drive(self, robot, throttle=0.3):
        robot.drive(0, throttle)
        await self.until(lambda: self.emulator.applied[-1].throttle == throttle)

    async def stopped(self):
        await self.until(lambda: not self.emulator.applied[-1].throttle)

    def drives(self):
        return [each.throttle for each in self.emulator.applied if each.throttle]


@functools.cache
def made_once(default_world):
    return default_world()


def rig_of(kind, rig_class=TreadRig, speed=8):
    emulator_class, robot_class = KINDS[kind]
    world = copy.copy(made_once(emulator_class.default_world))  # a floor is slow to draw
    world.place(np.random.default_rng(0))
    with emulator_class(world, step_s=world.body.step_s / speed) as emulator:
        yield rig_class(emulator, robot_class)


@pytest.fixture(params=["cozmo", "pycozmo", "vector"])
def rig(request):
    yield from rig_of(request.param, speed=4 if request.param == "vector" else 8)


@pytest.fixture
def app():
    yield from rig_of("cozmo")


@pytest.fixture
def wifi():
    yield from rig_of("pycozmo")


@pytest.fixture
def vector():
    yield from rig_of("vector", speed=4)


@pytest.fixture
def car():
    yield from rig_of("donkey", CarRig, speed=2)
