"""The Cozmo SDK's side of the link through the phone app."""

import asyncio
import contextlib
import struct
import time
from collections.abc import AsyncIterator
from functools import partial
from socket import socket
from typing import Any

import cozmo
import cozmoclad
from cozmo._clad import _clad_to_engine_iface as to_app

from hardware.anki.channel import Channel, Listener
from hardware.anki.report import Picture, Report, Status
from hardware.cozmo import phone, sdk_shim
from hardware.cozmo.robot import LinkSettings
from hardware.links.address import split_address
from hardware.robot import Pixels, RobotError

ANSWER_S = 4.0
CLOSE_S = 1.0
CLAD_HOME = "https://github.com/DDLbots/cozmo-python-sdk"
CLAD_3_6 = "https://cozmosdk.anki.bot/1.4.12/cozmoclad-3.6.6-py3-none-any.whl"

sdk_shim.apply()


def _wrong_version(build_version: str) -> str:
    version = ".".join(part.lstrip("0") or "0" for part in build_version.split(".")[:2])
    wheel = CLAD_3_6 if version == "3.6" else f'"cozmoclad=={version}.*"'
    return (
        f"The Cozmo app is version {version} and needs the matching cozmoclad {version}, but"
        f" {cozmoclad.__version__} is installed. Its makers publish it on PyPI up to 3.4, and"
        f" later ones at {CLAD_HOME}. Run: pip install --no-deps {wheel}"
    )


class _Camera(cozmo.camera.Camera):  # type: ignore[misc]
    def _process_completed_image(self) -> None:
        payload = self._partial_data[: self._partial_size].tobytes()
        picture = Picture(self._partial_image_id, payload, time.perf_counter())
        self.robot.conn.listener.on_picture(picture)


class _Robot(cozmo.robot.Robot):  # type: ignore[misc]
    camera_factory = _Camera
    drive_off_charger_on_connect = False

    def _initialize(self) -> None:
        """The SDK abandons its start-up task, and asyncio would log its failure on a lost link."""
        before = asyncio.all_tasks()
        super()._initialize()
        for task in asyncio.all_tasks() - before:
            task.add_done_callback(lambda done: done.cancelled() or done.exception())


class _Connection(cozmo.conn.CozmoConnection):  # type: ignore[misc]
    robot_factory = _Robot
    _running: bool

    def __init__(self, listener: Listener) -> None:
        super().__init__(loop=asyncio.get_running_loop())
        self.listener = listener
        self.app_version: str | None = None
        self.accepted = False
        self.answered = asyncio.Event()
        self.closed = asyncio.Event()

    def msg_received(self, msg: Any) -> None:
        """States and pictures skip the SDK's events, which start several tasks a message."""
        if not (self._running and self._primary_robot):
            super().msg_received(msg)
        elif msg.tag_name == "ImageChunk":
            self._primary_robot.camera._recv_msg_image_chunk(None, msg=msg.data)
        elif msg.tag_name == "RobotState":
            state = msg.data
            pose = state.pose.originID, complex(state.pose.x, state.pose.y), state.poseAngle_rad
            body = state.headAngle_rad, state.batteryVoltage, Status(state.status)
            treads_mm_s = state.leftWheelSpeed_mmps, state.rightWheelSpeed_mmps
            gyro_rad_s = state.gyro.x, state.gyro.y, state.gyro.z
            self.listener.on_state(Report(*pose, *body, None, treads_mm_s, gyro_rad_s))
        else:
            super().msg_received(msg)

    def send_msg(self, msg: Any) -> None:
        if self._running:
            super().send_msg(msg)

    def _handle_ui_device_connected(self, msg: Any) -> None:
        try:
            super()._handle_ui_device_connected(msg)
        except TypeError as error:  # the SDK trips over its own report of a wrong version
            self._abort_connection = True
            self.abort(error)
        self.accepted = self._is_ui_connected
        if self.accepted or self._abort_connection:
            self.app_version = msg.buildVersion
            self.answered.set()

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self.answered.set()
        self.closed.set()
        self.listener.on_lost(f"The app closed the link. Check the cable. {phone.SDK_MODE_REMEDY}")

    async def hang_up(self) -> None:
        """Stop, and let the app close first: closing with unread data may discard the stop."""
        try:
            if self._running and self.accepted:
                self.send_msg(to_app.StopAllMotors())
                self._running = False
                with contextlib.suppress(OSError):
                    self.transport.write_eof()
                    async with asyncio.timeout(CLOSE_S):
                        await self.closed.wait()
        finally:
            self._running = True  # or the SDK would not end its tasks
            self.abort(cozmo.exceptions.SDKShutdown())


class _SdkChannel:
    def __init__(self, robot: _Robot) -> None:
        self._robot = robot

    def drive(self, left_mm_s: float, right_mm_s: float, acceleration_mm_s2: float) -> None:
        self._robot.drive_wheel_motors(
            left_mm_s, right_mm_s, acceleration_mm_s2, acceleration_mm_s2
        )

    def stop(self) -> None:
        self._robot.stop_all_motors()

    def meter(self, frame: Pixels) -> None:
        """The app does that."""

    def lower_head_and_raise_lift(self, head_angle_rad: float) -> None:
        if not self._robot.has_in_progress_actions:
            self._robot.set_head_angle(cozmo.util.radians(head_angle_rad), in_parallel=True)
            self._robot.set_lift_height(1.0, in_parallel=True)

    def share(self) -> tuple[socket, None]:
        return self._robot.conn.transport.get_extra_info("socket").dup(), None

    def last_words(self) -> tuple[bytes, bytes]:
        stop = to_app.MessageGameToEngine(StopAllMotors=to_app.StopAllMotors()).pack()
        return struct.pack("<H", len(stop)) + stop, b""


async def _wait_for_robot(connection: _Connection) -> Any:
    with contextlib.suppress(TimeoutError):
        await asyncio.wait_for(connection.answered.wait(), ANSWER_S)
    if connection.app_version is None:
        raise RobotError(f"The app is not in SDK mode. {phone.SDK_MODE_REMEDY}")
    if not connection.accepted:
        raise RobotError(_wrong_version(connection.app_version))
    with contextlib.suppress(TimeoutError, cozmo.exceptions.CozmoSDKException):
        robot = await connection.wait_for_robot(ANSWER_S)
        if not connection.transport.is_closing():
            return robot
    raise RobotError(
        "The app has no robot. Wake Cozmo on its charger, connect to it in the app and let the"
        " app finish any firmware update; then enable the SDK again."
    )


@contextlib.asynccontextmanager
async def connect(settings: LinkSettings, listener: Listener) -> AsyncIterator[Channel]:
    factory = partial(_Connection, listener)
    async with contextlib.AsyncExitStack() as exits:
        if settings.address:
            connection = await phone.open_address(factory, *split_address(settings.address))
        else:
            connection = await phone.open_phone(factory, exits)
        exits.push_async_callback(connection.hang_up)
        robot = await _wait_for_robot(connection)
        robot.enable_stop_on_cliff(settings.cliff_stop)
        robot.camera.image_stream_enabled = True
        yield _SdkChannel(robot)
