"""PyCozmo's side of the link over the robot's Wi-Fi."""

import asyncio
import contextlib
import socket
import struct
import time
from collections.abc import AsyncIterator, Callable
from typing import Any

import pycozmo
from pycozmo import protocol_encoder as packets
from pycozmo.protocol_base import UnknownCommand

from hardware.anki.channel import Channel, Listener
from hardware.anki.report import Picture, Report, Status
from hardware.anki.telemetry import is_overtaken
from hardware.cozmo.exposure import Exposure
from hardware.cozmo.robot import LinkSettings
from hardware.cozmo.wifi_sender import Sender
from hardware.links.address import split_address
from hardware.robot import Pixels, RobotError

ANSWER_S = 4.0
CLOSE_S = 1.0
SET_CLIFF_THRESHOLD = 0x54  # PyCozmo has no class for it
IGNORED = "The robot no longer takes commands. Move this computer closer to it."


class _Client(pycozmo.Client):  # type: ignore[misc]
    """Its handlers run on PyCozmo's threads, and pass what they learn to the event loop."""

    def __init__(self, address: tuple[str, int], listener: Listener) -> None:
        super().__init__(address, enable_animations=False)
        self._loop, self._listener = asyncio.get_running_loop(), listener
        self._newest_state_ms: int | None = None
        self._closing = False
        self.sender = Sender(self.conn, lambda: self._tell(listener.on_lost, IGNORED))
        self.settled = asyncio.Event()
        self.add_handler(pycozmo.event.EvtRobotReady, lambda _: self._tell(self.settled.set))

    @property
    def has_factory_firmware(self) -> bool:
        return bool(self.robot_fw_sig and self.robot_fw_sig.get("build") == "FACTORY")

    def _tell(self, callback: Callable[..., None], *arguments: Any) -> None:
        if not self._closing:
            self._loop.call_soon_threadsafe(callback, *arguments)

    def _enable_robot(self) -> None:
        if self.has_factory_firmware:
            self._tell(self.settled.set)
        else:
            super()._enable_robot()

    def _on_robot_state(self, connection: Any, packet: Any) -> None:
        if is_overtaken(packet.timestamp, self._newest_state_ms, span=1000):
            return
        self._newest_state_ms = packet.timestamp
        super()._on_robot_state(connection, packet)
        state = Report(
            (packet.pose_origin_id, packet.pose_frame_id),
            complex(packet.pose_x, packet.pose_y),
            packet.pose_angle_rad,
            packet.head_angle_rad,
            packet.battery_voltage,
            Status(packet.status),
            float(packet.cliff_data_raw[0]),
            (packet.lwheel_speed_mmps, packet.rwheel_speed_mmps),
            (packet.gyro_x, packet.gyro_y, packet.gyro_z),
        )
        self._tell(self._listener.on_state, state)

    def _process_completed_image(self) -> None:
        payload = self._partial_data[: self._partial_size].tobytes()
        picture = Picture(self._partial_image_id, payload, time.perf_counter())
        self._tell(self._listener.on_picture, picture)

    def hang_up(self) -> None:
        """Stop, wait for the robot to acknowledge that, and only then disconnect."""
        self._closing = True
        if self.sender.heard:
            self.stop_all_motors()
            self.sender.drain(CLOSE_S)
        self.disconnect()
        self.conn.recv_thread.stop_flag = True
        with contextlib.suppress(OSError):  # wake that thread, or it waits another half second
            self.conn.sock.sendto(b"", ("127.0.0.1", self.conn.sock.getsockname()[1]))
        self.stop()


class _WifiChannel:
    def __init__(self, client: _Client) -> None:
        self._client, self._exposure = client, Exposure()

    def drive(self, left_mm_s: float, right_mm_s: float, acceleration_mm_s2: float) -> None:
        self._client.drive_wheels(left_mm_s, right_mm_s, acceleration_mm_s2, acceleration_mm_s2)

    def stop(self) -> None:
        self._client.stop_all_motors()

    def meter(self, frame: Pixels) -> None:
        if self._exposure.meter(frame):
            self.expose()

    def expose(self) -> None:
        exposure = self._exposure
        self._client.conn.send(packets.SetCameraParams(exposure.gain, exposure.time_ms, False))

    def lower_head_and_raise_lift(self, head_angle_rad: float) -> None:
        self._client.set_head_angle(head_angle_rad)
        self._client.set_lift_height(pycozmo.MAX_LIFT_HEIGHT.mm)

    def share(self) -> tuple[socket.socket, tuple[str, int]]:
        return self._client.conn.sock.dup(), self._client.conn.robot_addr

    def last_words(self) -> tuple[bytes, bytes]:
        return self._client.sender.last_words()


async def _resolve(address: str) -> tuple[str, int]:
    """PyCozmo drops what comes from any address but the one it was given, so a name won't do."""
    host, port = split_address(address)
    try:
        return await asyncio.to_thread(socket.gethostbyname, host), port
    except OSError as error:
        raise RobotError(f"There is no host named {host}. Check the address.") from error


@contextlib.asynccontextmanager
async def connect(settings: LinkSettings, listener: Listener) -> AsyncIterator[Channel]:
    host, port = await _resolve(settings.address) if settings.address else pycozmo.ROBOT_ADDR
    client = _Client((host, port), listener)
    client.start()
    try:
        client.connect()
        try:
            await asyncio.wait_for(client.settled.wait(), ANSWER_S)
        except TimeoutError:
            raise RobotError(
                f"No robot answers at {host}:{port}. Wake Cozmo on its charger, close its app, and"
                " join the Wi-Fi Cozmo_XXXXXX: raise and lower its lift to see the password."
            ) from None
        if client.has_factory_firmware:
            raise RobotError(
                "The robot runs its factory firmware, which cannot be driven. Connect to it once"
                " with the Cozmo app, which updates it."
            )
        client.conn.send(packets.EnableStopOnCliff(settings.cliff_stop))
        if not settings.cliff_stop:  # then it never trips, and a put-down is noticed on any floor
            client.conn.send(UnknownCommand(SET_CLIFF_THRESHOLD, struct.pack("<H", 0)))
        client.enable_camera(color=False)
        channel = _WifiChannel(client)
        for _ in range(2):  # as the app does
            channel.expose()
        yield channel
    finally:
        await asyncio.to_thread(client.hang_up)
