"""Checks a robot plugin against the safety contract of `hardware.robot.Robot`."""

import asyncio
import contextlib
import math
import time
from collections.abc import AsyncIterator, Callable, Mapping
from dataclasses import replace
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np
import pytest

from hardware.robot import Reading, Robot, RobotError, Simulated, body_of
from runtime.settings import config, registry, resolve

SPEED, WATCHED_READINGS = 0.5, 5
LONGEST_CALL_S = 0.03
"""A busy machine takes longer now and then, but not for half of the time."""


class Camera:
    """Takes a robot's readings as they come, as the runtime does."""

    def __init__(self, robot: Robot) -> None:
        self.readings: list[Reading] = []
        self.copies: list[Reading] = []
        self.taking = asyncio.create_task(self._take(robot))

    async def _take(self, robot: Robot) -> None:
        async for each in robot.readings():
            self.readings.append(each)
            self.copies.append(replace(each, frame=each.frame.copy(), signals={**each.signals}))
            await asyncio.sleep(0)  # or a robot that blocks would hang the test
        raise RobotError("the readings ended")


class RobotConformance:
    """It turns the motors, so give it a stand-in for the hardware, or put the robot on blocks."""

    plugin: ClassVar[str]
    """As for --robot: an installed name, or the path of a file."""
    patience_s: ClassVar[float] = 10.0
    """For anything that should come about."""

    def moving(self, robot: Any) -> bool:
        """Whether the motors are told to turn. Ask the far end of the link, if there is one."""
        raise NotImplementedError

    def set_link(self, robot: Any, up: bool) -> None:
        """Cut the link, or mend it. Without this, losing a link is not tested."""
        raise NotImplementedError

    @pytest.fixture
    def settings(self) -> Mapping[str, Any]:
        """Override it to start a stand-in, and to give its address."""
        return {}

    @pytest.fixture
    def robot(self, settings: Mapping[str, Any]) -> Robot:
        assert type(self).moving is not RobotConformance.moving, "define `moving` first"
        plugin = registry.robot(self.plugin)
        robot: Robot = plugin.cls(resolve.plugin_settings(plugin, config.from_table(settings)))
        if isinstance(robot, Simulated):
            robot.realtime = True
        return robot

    def test_readings_are_as_declared(self, robot: Robot) -> None:
        async def watch() -> Camera:
            async with self._connected(robot) as camera:
                await self._drive(robot, camera)
                return camera

        camera, body = asyncio.run(watch()), body_of(robot)
        for reading, copy in zip(camera.readings, camera.copies, strict=True):
            found = reading.frame.dtype.name, reading.frame.shape
            assert found == ("uint8", body.frame_shape), f"a frame is {found}, unlike its `body`"
            assert reading.signals.keys() >= robot.signals, "a reading lacks one of `signals`"
            assert all(map(math.isfinite, reading.signals.values())), "a signal is not finite"
            kept = np.array_equal(reading.frame, copy.frame) and reading.signals == copy.signals
            assert kept, "a reading changed after it was yielded; episodes keep it, so copy"
        times_s = [reading.time_s for reading in camera.readings]
        assert all(a < b for a, b in pairwise(times_s)), "each frame comes once, and in order"

    def test_it_never_blocks_the_loop(self, robot: Robot) -> None:
        """A Stop would have to wait meanwhile."""

        async def watch() -> None:
            async with self._connected(robot) as camera:
                delays_s = []
                while len(camera.readings) < 2 * WATCHED_READINGS:
                    started_s = time.perf_counter()
                    robot.drive(*body_of(robot).drive_arguments(SPEED, 0))
                    robot.stop()
                    await self._until(lambda: True, "", camera)
                    delays_s.append(time.perf_counter() - started_s)
            blocked_s = sum(each for each in delays_s if each > LONGEST_CALL_S)
            assert blocked_s < sum(delays_s) / 2, "`readings`, `drive` or `stop` blocks"

        asyncio.run(watch())

    def test_it_moves_only_from_drive_until_stop(self, robot: Robot) -> None:
        async def drive() -> None:
            robot.stop()
            async with self._connected(robot) as camera:
                await self._stays(robot, camera, False, "it moves before it is told to")
                await self._drive(robot, camera)
                robot.stop()
                await self._until(lambda: not self.moving(robot), "`stop` did not stop it", camera)
                await self._stays(robot, camera, False, "it moves again after `stop`")
            robot.stop()

        asyncio.run(drive())

    @pytest.mark.parametrize("how", [None, RuntimeError, asyncio.CancelledError])
    def test_leaving_stops_it(self, robot: Robot, how: type[BaseException] | None) -> None:
        async def leave() -> None:
            with pytest.raises(how) if how else contextlib.nullcontext():
                async with self._connected(robot) as camera:
                    await self._drive(robot, camera)
                    if how:
                        raise how
            await self._until(lambda: not self.moving(robot), "it drives on after `__aexit__`")

        asyncio.run(leave())

    def test_a_lost_link_is_reported_and_comes_back_at_rest(self, robot: Robot) -> None:
        if type(self).set_link is RobotConformance.set_link:
            pytest.skip("define `set_link` to test losing the link")

        async def lose() -> None:
            async with self._connected(robot) as camera:
                await self._drive(robot, camera)
                self.set_link(robot, False)
                await self._until(camera.taking.done, "`readings` never noticed the lost link")
                error = camera.taking.exception()
                assert isinstance(error, RobotError), f"{error!r} is no RobotError"
                robot.stop()  # it must not raise, even now
            self.set_link(robot, True)
            async with self._connected(robot) as camera:
                await self._until(lambda: not self.moving(robot), "it came back driving", camera)
                await self._stays(robot, camera, False, "it went back to its last command")
                await self._drive(robot, camera)

        asyncio.run(lose())

    @contextlib.asynccontextmanager
    async def _connected(self, robot: Robot) -> AsyncIterator[Camera]:
        async with robot:
            camera = Camera(robot)
            try:
                await self._until(lambda: camera.readings, "no reading came", camera)
                yield camera
            finally:
                camera.taking.cancel()
                await asyncio.gather(camera.taking, return_exceptions=True)

    async def _drive(self, robot: Robot, camera: Camera) -> None:
        robot.drive(*body_of(robot).drive_arguments(SPEED, 0))
        await self._until(lambda: self.moving(robot), "`drive` did not move it", camera)
        await self._stays(robot, camera, True, "a command must hold until the next")

    async def _stays(self, robot: Robot, camera: Camera, moving: bool, problem: str) -> None:
        def watched() -> bool:
            assert bool(self.moving(robot)) == moving, problem
            return len(camera.readings) >= enough

        enough = len(camera.readings) + WATCHED_READINGS
        await self._until(watched, "the readings stalled", camera)

    async def _until(
        self, condition: Callable[[], object], problem: str, camera: Camera | None = None
    ) -> None:
        """It lets the loop turn at least once, and raises what the camera's readings did."""
        deadline_s = time.monotonic() + self.patience_s
        while True:
            await asyncio.sleep(0.002)
            if camera and camera.taking.done():
                camera.taking.result()
            if condition():
                return
            assert time.monotonic() < deadline_s, problem
