"""The robot on its own Wi-Fi: Anki's reliable transport over UDP."""

import asyncio
import contextlib
import json
import math
from collections.abc import AsyncIterator
from typing import Any

from pycozmo import Frame
from pycozmo import protocol_encoder as packets
from pycozmo.protocol_ast import FrameType
from pycozmo.protocol_base import UnknownCommand
from pycozmo.protocol_declaration import FIRMWARE_VERSION, MAX_SEQ, OOB_SEQ

from hardware.anki.report import Report
from hardware.cozmo.wifi_channel import SET_CLIFF_THRESHOLD
from hardware.cozmo.wifi_sender import decodable
from hardware.emulators.anki import CozmoEmulator
from hardware.emulators.base import HOST
from hardware.emulators.firmware import Chunk

Address = tuple[str, int]


class RobotEmulator(CozmoEmulator, asyncio.DatagramProtocol):
    """For `--robot pycozmo`.

    Like the firmware, it executes commands strictly in sequence and drops any that come early.
    It holds its last wheel command until the client has been silent for `timeout_s`.
    """

    timeout_s = 5.0
    after_disconnect = 0
    """How many datagrams a client sent after its Disconnect; they can harm a real robot."""
    _client: Address | None = None
    _departed: Address | None = None
    _expected: int
    _replies: list[Any]
    """Those that are not acknowledged yet. The first has the number `_oldest_reply`."""
    _oldest_reply: int

    @contextlib.asynccontextmanager
    async def _listen(self, port: int) -> AsyncIterator[int]:
        self._socket, _ = await self._loop.create_datagram_endpoint(lambda: self, (HOST, port))
        with contextlib.closing(self._socket):
            yield self._socket.get_extra_info("sockname")[1]

    def datagram_received(self, data: bytes, addr: Any) -> None:
        self.after_disconnect += addr == self._departed
        frame = Frame.from_bytes(decodable(data))
        if self.faults.lose_next and frame.type != FrameType.PING:
            self.faults.lose_next -= 1
        elif not (self.faults.deaf or self.faults.disconnected):
            self._over_the_air(self._receive, frame, addr)

    def _receive(self, frame: Any, sender: Address) -> None:
        if frame.type == FrameType.RESET and self._client is None:
            self._accept(sender)
        if sender != self._client:
            return
        self._heard_s = self._loop.time()
        count = (frame.ack + 1 - self._oldest_reply) % MAX_SEQ
        if frame.ack != OOB_SEQ and count <= len(self._replies):
            del self._replies[:count]
            self._oldest_reply = (frame.ack + 1) % MAX_SEQ
        for packet in frame.pkts:
            if isinstance(packet, packets.Ping):
                self._send([packet])
            elif packet.seq == self._expected and self._client:
                self._expected = (self._expected + 1) % MAX_SEQ
                self._obey(packet)

    def _accept(self, client: Address) -> None:
        signature: dict[str, object] = {"version": FIRMWARE_VERSION}
        if self.faults.factory_firmware:
            signature = {"version": 10501, "build": "FACTORY"}
        self._client, self._departed = client, None
        self._expected = 1  # the reset took the first number, so the first command is dropped
        self._replies = [
            packets.Connect(),
            packets.HardwareInfo(serial_number_head=1),
            packets.FirmwareSignature(signature=json.dumps(signature)),
        ]
        self._oldest_reply = 0
        self._synced_s: float | None = None

    def _obey(self, packet: Any) -> None:
        match packet:
            case packets.Enable():
                self._replies.append(packets.BodyInfo(serial_number=1, body_color=2))
            case packets.SyncTime():
                self._synced_s = self._loop.time()
            case packets.SetOrigin():
                self.firmware.set_origin(packet.pose_origin_id)
            case packets.EnableCamera():
                self.firmware.stream(packet.image_send_mode == packets.ImageSendMode.Stream)
            case packets.EnableStopOnCliff():
                self.firmware.stops_on_cliff = packet.enable
            case packets.SetHeadAngle():
                self.firmware.head_angle_rad = packet.angle_rad
                self._replies.append(packets.AcknowledgeAction(packet.action_id))
            case packets.SetCameraParams():
                self.firmware.exposure_ms, self.firmware.gain = packet.exposure_ms, packet.gain
            case UnknownCommand() if packet.id == SET_CLIFF_THRESHOLD:
                self.firmware.cliff_threshold_raw = int.from_bytes(packet.data, "little")
            case packets.SetLiftHeight():
                self.firmware.lift_height_mm = packet.height_mm
            case packets.StopAllMotors():
                self.firmware.command(0.0, 0.0, 0.0)
            case packets.DriveWheels():
                acceleration = min(packet.lwheel_accel_mmps2, packet.rwheel_accel_mmps2)
                speeds_mm_s = packet.lwheel_speed_mmps, packet.rwheel_speed_mmps
                self.firmware.command(*speeds_mm_s, acceleration)
            case packets.Disconnect():
                self._departed = self._client
                self._hang_up()

    def _report(self, state: Report, chunks: list[Chunk]) -> None:
        if self._client is None:
            return
        if self.faults.disconnected or self._loop.time() - self._heard_s > self.timeout_s:
            self._hang_up()
            return
        if self._replies:
            last = (self._oldest_reply + len(self._replies) - 1) % MAX_SEQ
            self._send(self._replies, self._oldest_reply, last)
        if self._synced_s is not None:
            self._send([self._state_packet(state, self._loop.time() - self._synced_s)])
            for chunk in chunks:
                self._send([_chunk_packet(chunk)])

    def _state_packet(self, state: Report, time_s: float) -> Any:
        return packets.RobotState(
            timestamp=round(1000 * time_s),
            pose_origin_id=state.origin,
            pose_x=state.position_mm.real,
            pose_y=state.position_mm.imag,
            pose_angle_rad=math.remainder(state.heading_rad, math.tau),
            head_angle_rad=state.head_angle_rad,
            lift_height_mm=self.firmware.lift_height_mm,
            lwheel_speed_mmps=state.treads_mm_s[0],
            rwheel_speed_mmps=state.treads_mm_s[1],
            **dict(zip(("gyro_x", "gyro_y", "gyro_z"), state.gyro_rad_s, strict=True)),
            battery_voltage=state.battery_v,
            status=int(state.status),
            cliff_data_raw=(state.cliff_raw, 0, 0, 0),
        )

    def _send(self, contents: list[Any], first: int = OOB_SEQ, last: int = OOB_SEQ) -> None:
        frame = Frame(FrameType.ROBOT, first, last, (self._expected - 1) % MAX_SEQ, contents)
        self._over_the_air(self._socket.sendto, frame.to_bytes(), self._client)

    def _hang_up(self) -> None:
        self._client = None
        self.firmware.rest()


def _chunk_packet(chunk: Chunk) -> Any:
    return packets.ImageChunk(
        image_id=chunk.picture,
        image_encoding=packets.ImageEncoding.JPEGMinimizedGray,
        image_resolution=packets.ImageResolution.QVGA,
        image_chunk_count=chunk.total,
        chunk_id=chunk.number,
        data=chunk.data,
    )
