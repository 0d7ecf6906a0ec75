"""The phone app in SDK mode: CLAD messages over TCP."""

import asyncio
import cmath
import contextlib
import struct
from collections import deque
from collections.abc import AsyncIterator
from typing import Any

import cozmoclad
import numpy as np
from cozmoclad.clad.externalInterface import messageEngineToGame, messageGameToEngine
from cozmoclad.clad.externalInterface.messageEngineToGame_hash import messageEngineToGameHash
from cozmoclad.clad.externalInterface.messageGameToEngine_hash import messageGameToEngineHash

from hardware.anki.report import Report, Status
from hardware.cozmo.body import STEP_S
from hardware.cozmo.exposure import Exposure
from hardware.emulators.anki import CozmoEmulator
from hardware.emulators.base import HOST
from hardware.emulators.firmware import Chunk

_types = messageEngineToGame.Anki.Cozmo
_to_sdk = _types.ExternalInterface
_from_sdk = messageGameToEngine.Anki.Cozmo
_LENGTH = struct.Struct("<H")
_BACKLOG_BYTES = 100_000
_TICK_S = 0.06


class AppEmulator(CozmoEmulator):
    """For `--robot cozmo`. Like the app, it stops the robot when the connection closes, sets the
    exposure, and passes things on only at its tick. So frames come 60 or 120 ms apart.
    """

    _client: asyncio.StreamWriter | None = None
    _has_robot = False
    _was_held = False

    @contextlib.asynccontextmanager
    async def _listen(self, port: int) -> AsyncIterator[int]:
        self._inbox: deque[tuple[float, Any]] = deque()
        """Commands on their way, each with its time of arrival. None ends the connection."""
        self._state: Report | None = None
        self._chunks: list[Chunk] = []
        self._exposure, ticking = Exposure(), asyncio.create_task(self._work())
        server = await asyncio.start_server(self._converse, HOST, port)
        try:
            yield server.sockets[0].getsockname()[1]
        finally:
            ticking.cancel()
            server.close()
            self._hang_up()
            await asyncio.sleep(0.01)  # for the conversation to see that

    async def _converse(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if self._client or self.faults.disconnected:
            writer.close()
            return
        self._client = writer
        self._greet()
        with contextlib.suppress(asyncio.IncompleteReadError, OSError):
            while self._client is writer:
                (length,) = _LENGTH.unpack(await reader.readexactly(_LENGTH.size))
                data = await reader.readexactly(length)
                self._post(writer, _from_sdk.ExternalInterface.MessageGameToEngine.unpack(data))
        self._post(writer, None)

    def _greet(self) -> None:
        other_version = self.faults.app_version
        version = other_version or cozmoclad.__version__
        self._send(
            _to_sdk.UiDeviceConnected(
                connectionType=_from_sdk.UiConnectionType.SdkOverTcp,
                deviceID=1,
                successful=1,
                toGameCLADHash=bytes(16) if other_version else _as_bytes(messageEngineToGameHash),
                toEngineCLADHash=_as_bytes(messageGameToEngineHash),
                buildVersion=".".join(part.zfill(5) for part in version.split(".")),
            )
        )

    def _post(self, sender: asyncio.StreamWriter, message: Any) -> None:
        if sender is self._client:
            delay_s = self.faults.tcp_delay_s(self._random)
            self._inbox.append((self._loop.time() + delay_s, message))

    def _deliver(self) -> None:
        if self.faults.outage or self.faults.deaf:
            return
        while self._inbox and self._inbox[0][0] <= self._loop.time():
            if (message := self._inbox.popleft()[1]) is None:
                self._hang_up()
            else:
                self._obey(message.tag_name, message.data)

    def _obey(self, name: str, message: Any) -> None:
        match name:
            case "UiDeviceConnectionSuccess":
                self._has_robot = not self.faults.factory_firmware
            case "RequestAvailableAnimations":
                self._send(_to_sdk.EndOfMessage())
            case "DeleteAllCustomObjects":
                self._send(_to_sdk.RobotDeletedAllCustomObjects())
            case "ImageRequest":
                self.firmware.stream(message.mode == _from_sdk.ImageSendMode.Stream)
            case "EnableStopOnCliff":
                self.firmware.stops_on_cliff = message.enable
            case "StopAllMotors":
                self.firmware.command(0.0, 0.0, 0.0)
            case "DriveWheels":
                acceleration = min(message.lwheel_accel_mmps2, message.rwheel_accel_mmps2)
                speeds_mm_s = message.lwheel_speed_mmps, message.rwheel_speed_mmps
                self.firmware.command(*speeds_mm_s, acceleration)
            case "QueueSingleAction":
                self._act(message.action.tag_name, message.action.data)
                done = _to_sdk.RobotCompletedAction(idTag=message.idTag)
                done.completionInfo = _types.ActionCompletedUnion(
                    defaultCompleted=_types.DefaultCompleted()
                )
                self._send(done)

    def _act(self, name: str, action: Any) -> None:
        match name:
            case "setHeadAngle":
                self.firmware.head_angle_rad = action.angle_rad
            case "setLiftHeight":
                self.firmware.lift_height_mm = action.height_mm
            case "driveOffChargerContacts":
                self.faults.on_charger = False

    def _report(self, state: Report, chunks: list[Chunk]) -> None:
        self._state, firmware = state, self.firmware
        self._chunks += chunks
        if chunks and self._exposure.meter(np.asarray(firmware.last_picture)):
            firmware.exposure_ms, firmware.gain = self._exposure.time_ms, self._exposure.gain

    async def _work(self) -> None:
        due_s = self._loop.time()
        while True:
            due_s = max(due_s + self.step_s * _TICK_S / STEP_S, self._loop.time())
            await asyncio.sleep(due_s - self._loop.time())
            if self.faults.disconnected:
                self._hang_up()
            self._deliver()
            if self._state:
                self._pass_on(self._state, self._chunks)
            self._chunks = []

    def _pass_on(self, state: Report, chunks: list[Chunk]) -> None:
        held = Status.PICKED_UP in state.status
        if self._was_held and not held:  # the app no longer knows where the robot is
            self.firmware.set_origin(self.firmware.origin + 1)
        self._was_held = held
        if not (self._has_robot and self._client):
            return
        if self._client.transport.get_write_buffer_size() < _BACKLOG_BYTES:
            # These cross the Wi-Fi from robot to phone, where nothing resends them.
            for message in (self._state_message(state), *map(_chunk_message, chunks)):
                self._over_the_air(self._send, message)

    def _state_message(self, state: Report) -> Any:
        half_turn = cmath.exp(0.5j * state.heading_rad)
        position = state.position_mm
        return _to_sdk.RobotState(
            pose=messageEngineToGame.Anki.PoseStruct3d(
                position.real, position.imag, 0, half_turn.real, 0, 0, half_turn.imag, state.origin
            ),
            poseAngle_rad=cmath.phase(half_turn**2),
            headAngle_rad=state.head_angle_rad,
            liftHeight_mm=self.firmware.lift_height_mm,
            leftWheelSpeed_mmps=state.treads_mm_s[0],
            rightWheelSpeed_mmps=state.treads_mm_s[1],
            gyro=_types.GyroData(*state.gyro_rad_s),
            batteryVoltage=state.battery_v,
            status=int(state.status),
        )

    def _send(self, message: Any) -> None:
        if self._client and not self._client.is_closing():
            data = _to_sdk.MessageEngineToGame(**{type(message).__name__: message}).pack()
            self._client.write(_LENGTH.pack(len(data)) + data)

    def _hang_up(self) -> None:
        if self._client:
            self._client.transport.abort()
        self._client, self._has_robot = None, False
        self._inbox.clear()
        self.firmware.rest()


def _as_bytes(clad_hash: int) -> bytes:
    return clad_hash.to_bytes(16, "little")


def _chunk_message(chunk: Chunk) -> Any:
    message = _types.ImageChunk(
        imageId=chunk.picture,
        imageEncoding=_types.ImageEncoding.JPEGMinimizedGray,
        resolution=_types.ImageResolution.QVGA,
        imageChunkCount=chunk.total,
        chunkId=chunk.number,
    )
    message._data = chunk.data  # the setter checks byte by byte, at more cost than all the rest
    return message
