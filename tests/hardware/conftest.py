"""Each link on its emulator. The world runs at eight times real speed, to keep the tests short."""

import asyncio
import contextlib
import copy
import functools
import time

import numpy as np
import pytest

from hardware.cozmo.body import STEP_S
from hardware.cozmo.robot import SdkRobot, WifiRobot
from hardware.emulators.app import AppEmulator
from hardware.emulators.robot import RobotEmulator
from hardware.sim.layouts import find_layout
from hardware.sim.scene import Scene
from hardware.sim.world import World

KINDS = {"cozmo": (AppEmulator, SdkRobot), "pycozmo": (RobotEmulator, WifiRobot)}
PATIENCE_S = 20


class Rig:
    def __init__(self, emulator, robot_class):
        self.emulator, self.robot_class = emulator, robot_class
        self.faults, self.firmware = emulator.faults, emulator.firmware
        self.commands = emulator.wheel_commands

    def robot(self, **settings):
        settings = {"address": self.emulator.address, **settings}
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

    async def drive(self, robot, left_mm_s=100, right_mm_s=100):
        """Drive, and wait until the robot does."""
        robot.drive(left_mm_s, right_mm_s)
        await self.until(lambda: self.firmware.speeds_mm_s == (left_mm_s, right_mm_s))

    async def stopped(self):
        await self.until(lambda: self.commands[-1].is_stop)

    def drives(self):
        """The left speed of each command but the stops."""
        return [command.left_mm_s for command in self.commands if not command.is_stop]


@functools.cache
def thesis_world():
    return World(Scene(find_layout("thesis")))


def rig_of(kind):
    emulator_class, robot_class = KINDS[kind]
    world = copy.copy(thesis_world())  # they share the floor, which is slow to draw
    world.place(np.random.default_rng(0))
    with emulator_class(world, step_s=STEP_S / 8) as emulator:
        yield Rig(emulator, robot_class)


@pytest.fixture(params=KINDS)
def rig(request):
    yield from rig_of(request.param)


@pytest.fixture
def app():
    yield from rig_of("cozmo")


@pytest.fixture
def wifi():
    yield from rig_of("pycozmo")
