"""Everything about driving a real Cozmo or Vector that does not depend on the way to it."""

import asyncio
import importlib
import math
from abc import abstractmethod
from contextlib import AbstractAsyncContextManager, AsyncExitStack
from typing import Any, ClassVar

from pydantic import BaseModel

from hardware.anki.channel import Channel, Guard
from hardware.anki.report import Picture, Report, Status
from hardware.anki.telemetry import Telemetry
from hardware.cozmo.body import TREAD_ACCELERATION_MM_S2, limit_tread
from hardware.links.remote import NOT_CONNECTED, RemoteRobot
from hardware.robot import ODOMETRY, TREAD_SPEEDS, Reading, RobotError

# Silence is counted in ticks of the loop, so that a busy computer is not taken for a lost robot.
TICK_S = 0.1
QUIET_TICKS = 5
LOST_TICKS = 15
POSTURE_RETRY_TICKS = 5
POSTURE_REFRESH_TICKS = 20
READY_S = 6.0
HEAD_TOLERANCE_DEG = 5.0
_OFF_THE_FLOOR = Status.PICKED_UP | Status.ON_CHARGER


class LinkedRobot(RemoteRobot):
    """A `hardware.robot.Robot` on top of a `Channel`.

    Readings also carry `cliff_seen` and, where the link tells it, `cliff_raw`.
    """

    signals: ClassVar[frozenset[str]] = ODOMETRY | {*TREAD_SPEEDS}

    channel_module: ClassVar[str]
    """Imports the vendor's library, and offers `connect(settings, listener)`."""
    install_command: ClassVar[str]
    silence_remedy: ClassVar[str]
    head_angle_deg: ClassVar[float]

    def __init__(self, settings: BaseModel, telemetry: Telemetry) -> None:
        super().__init__()
        self._settings, self._telemetry = settings, telemetry
        self._link: tuple[Channel, Guard] | None = None
        self._speeds_mm_s = (0.0, 0.0)
        self._silent_ticks = 0

    def drive(self, left_mm_s: float, right_mm_s: float) -> None:
        """Stop instead if a speed is not a number, or the robot is in no state to drive."""
        self._speeds_mm_s = limit_tread(float(left_mm_s)), limit_tread(float(right_mm_s))
        finite = math.isfinite(left_mm_s) and math.isfinite(right_mm_s)
        if not (finite and self._link and self._may_drive()):
            self.stop()
            return
        channel, guard = self._link
        guard.report(any(self._speeds_mm_s))
        channel.drive(*self._speeds_mm_s, TREAD_ACCELERATION_MM_S2)

    def stop(self) -> None:
        self._speeds_mm_s = (0.0, 0.0)
        if self._link:
            channel, guard = self._link
            channel.stop()
            guard.report(moving=False)

    def on_state(self, state: Report) -> None:
        self._silent_ticks = 0
        self._telemetry.add_state(state)
        self._stop_if_unsafe()

    def on_picture(self, picture: Picture) -> None:
        self._telemetry.add_picture(picture)
        self._news.set()

    async def _connect(self, exits: AsyncExitStack) -> None:
        try:
            module = await asyncio.to_thread(importlib.import_module, self.channel_module)
        except ImportError as error:
            raise RobotError(f"{error}. Install it with: {self.install_command}") from error
        self._telemetry.restart()
        self._silent_ticks = 0
        channel = await exits.enter_async_context(module.connect(self._settings, self))
        guard = await exits.enter_async_context(self._guarding(channel))
        self._link = channel, guard
        chores = self._watch(guard), self._keep_posture(channel)
        exits.callback(self._let_go, [asyncio.create_task(chore) for chore in chores])
        self.stop()
        try:
            async with asyncio.timeout(READY_S):
                while self._lost is None and self._awaited():
                    await self._next_news()
        except TimeoutError:
            self._lost = self._awaited()

    def _take_reading(self) -> Reading | None:
        reading = self._telemetry.take_reading()
        if reading and self._link and not reading.picked_up:
            self._link[0].meter(reading.frame)
        return reading

    @abstractmethod
    def _guarding(self, channel: Any) -> AbstractAsyncContextManager[Guard]: ...

    def _may_drive(self) -> bool:
        state = self._telemetry.state
        if self._lost or not (state and self._link) or self._link[1].has_acted:
            return False
        if self._silent_ticks >= QUIET_TICKS or state.status & _OFF_THE_FLOOR:
            return False
        # The firmware stops at an edge only once, and would obey the next command to go on.
        at_edge = self._telemetry.cliff_stop and Status.CLIFF in state.status
        return not (at_edge and max(self._speeds_mm_s) > 0)

    def _stop_if_unsafe(self) -> None:
        if any(self._speeds_mm_s) and not self._may_drive():
            self.stop()

    def _head_is_off(self) -> bool:
        """Off the floor it does not count: the app locks the motors on the charger."""
        state = self._telemetry.state
        if not state or state.status & _OFF_THE_FLOOR:
            return False
        return abs(math.degrees(state.head_angle_rad) - self.head_angle_deg) > HEAD_TOLERANCE_DEG

    async def _keep_posture(self, channel: Channel) -> None:
        """Repeat it at rest: a hand, a stop or the start-up calibration can leave the lift down."""
        ticks = POSTURE_REFRESH_TICKS
        while self._lost is None:
            state, ticks = self._telemetry.state, ticks + 1
            if not state or state.status & _OFF_THE_FLOOR:
                ticks = POSTURE_REFRESH_TICKS
            elif (ticks >= POSTURE_RETRY_TICKS and self._head_is_off()) or (
                ticks >= POSTURE_REFRESH_TICKS and not any(self._speeds_mm_s)
            ):
                channel.lower_head_and_raise_lift(math.radians(self.head_angle_deg))
                ticks = 0
            await asyncio.sleep(TICK_S)

    async def _watch(self, guard: Guard) -> None:
        while self._lost is None:
            self._silent_ticks += 1
            if guard.has_acted:
                self.on_lost("This program stalled while driving, so its guard stopped the robot.")
            elif self._silent_ticks > LOST_TICKS and self._telemetry.state:
                self.on_lost(f"The robot has fallen silent. {self.silence_remedy}")
            self._stop_if_unsafe()
            guard.report(any(self._speeds_mm_s))
            await asyncio.sleep(TICK_S)

    def _awaited(self) -> str | None:
        """What the robot has yet to do before it can be driven."""
        if not self._telemetry.state:
            return f"The robot reports nothing. {self.silence_remedy}"
        if not self._telemetry.streaming:
            return "The camera sends too few pictures. Move closer to the robot, or restart it."
        if self._head_is_off():
            return "The robot cannot lower its head. Check that nothing blocks it."
        return None

    def _let_go(self, chores: list[asyncio.Task[None]]) -> None:
        self.on_lost(NOT_CONNECTED)
        for chore in chores:
            chore.cancel()
        self._link = None
