"""Vector's gRPC server, with TLS and a guid, and an sdk_config.ini that leads to it."""

import asyncio
import contextlib
import datetime
import secrets
import tempfile
from collections.abc import AsyncGenerator, AsyncIterator
from pathlib import Path
from typing import Any

import grpc
from anki_vector.messaging import client, protocol
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from hardware.emulators.anki import AnkiEmulator
from hardware.emulators.base import HOST
from hardware.emulators.relay import relaying
from hardware.links import jpeg
from hardware.sim.layouts import find_layout
from hardware.sim.scene import Scene
from hardware.sim.vector import LENS, VectorWorld
from hardware.vector.body import FARTHEST_MM, NEAREST_MM

NAME, SERIAL = "Vector-E5A1", "00e00000"
LOOK_S = 0.005
IDLE_CALLS = (
    "SDKInitialization",
    "EnableFaceDetection",
    "EnableMarkerDetection",
    "DeleteCustomObjects",
    "EnableImageStreaming",
    "IsImageStreamingEnabled",
    "ListAnimations",
    "ListAnimationTriggers",
)
"""The SDK makes these as it comes and goes."""


class VectorEmulator(AnkiEmulator):
    """For `--robot vector`. Like the robot, it ignores the wheel commands of a connection that has
    no control, and keeps its wheels turning when control is lost or released.
    """

    world: VectorWorld
    _client: str | None = None
    """The connection that has control."""

    @staticmethod
    def default_world() -> VectorWorld:
        return VectorWorld(Scene(find_layout("thesis")))

    @property
    def settings(self) -> dict[str, str]:
        return {**super().settings, "sdk_config": str(self.sdk_config)}

    @contextlib.asynccontextmanager
    async def _listen(self, port: int) -> AsyncIterator[int]:
        self.guid, self.firmware.stops_on_cliff = secrets.token_urlsafe(16), True
        self._feeds: dict[str, set[asyncio.Queue[Any]]] = {"states": set(), "pictures": set()}
        self._pictures = 0
        key, certificate = _key_and_certificate()
        server = grpc.aio.server()
        client.add_ExternalInterfaceServicer_to_server(_Service(self), server)
        credentials = grpc.ssl_server_credentials([(key, certificate)])
        inner_port = server.add_secure_port(f"{HOST}:0", credentials)
        await server.start()
        try:
            with tempfile.TemporaryDirectory() as folder:
                async with relaying(port, inner_port, self.faults) as port:
                    self._write_config(Path(folder), port, certificate)
                    yield port
        finally:
            await server.stop(0)

    def _write_config(self, folder: Path, port: int, certificate: bytes) -> None:
        (folder / "vector.cert").write_bytes(certificate)
        keys = {"name": NAME, "ip": HOST, "port": port, "cert": folder / "vector.cert"}
        lines = [f"[{SERIAL}]", *(f"{k} = {v}" for k, v in {**keys, "guid": self.guid}.items())]
        self.sdk_config = folder / "sdk_config.ini"
        self.sdk_config.write_text("\n".join(lines), encoding="utf-8")

    def _put_on_lane(self) -> None:
        super()._put_on_lane()
        self.firmware.set_origin(self.firmware.origin + 1)

    def _tick(self) -> None:
        self.firmware.step()
        self._publish("states", self._state())
        if self._feeds["pictures"] and not self.faults.stalled:
            self._pictures += 1
            picture = self.firmware.look().resize(LENS.size, 0).convert("RGB")
            data = self._maybe_torn(jpeg.encode(picture))
            self._publish(
                "pictures", protocol.CameraFeedResponse(image_id=self._pictures, data=data)
            )

    def _publish(self, feed: str, message: Any) -> None:
        for each in self._feeds[feed]:
            if not each.full():
                each.put_nowait(message)

    async def feed(self, name: str) -> AsyncGenerator[Any]:
        self._feeds[name].add(messages := asyncio.Queue[Any](4))
        try:
            while True:
                yield await messages.get()
        finally:
            self._feeds[name].discard(messages)

    def _state(self) -> Any:
        state, range_mm = self.firmware.state(), self.world.range_mm()
        beam = protocol.ProxData(
            distance_mm=round(min(max(range_mm, NEAREST_MM), FARTHEST_MM)),
            found_object=range_mm < FARTHEST_MM,
        )
        place = {"x": state.position_mm.real, "y": state.position_mm.imag}
        robot = protocol.RobotState(
            pose=protocol.PoseStruct(**place, q0=1, origin_id=state.origin),
            pose_angle_rad=state.heading_rad,
            left_wheel_speed_mmps=state.treads_mm_s[0],
            right_wheel_speed_mmps=state.treads_mm_s[1],
            head_angle_rad=state.head_angle_rad,
            lift_height_mm=self.firmware.lift_height_mm,
            status=state.status,
            prox_data=beam,
        )
        return protocol.EventResponse(event=protocol.Event(robot_state=robot))


class _Service(client.ExternalInterfaceServicer):  # type: ignore[misc]
    def __init__(self, emulator: VectorEmulator) -> None:
        self._emulator, self._firmware, self._faults = emulator, emulator.firmware, emulator.faults
        for name in IDLE_CALLS:
            setattr(self, name, self._answering(getattr(protocol, f"{name}Response")()))
        (x, y), centre = LENS.focal_length, LENS.optical_centre
        lens = {"center_x": centre[0], "center_y": centre[1], "fov_x": 90, "fov_y": 50}
        config = protocol.CameraConfigResponse(focal_length_x=x, focal_length_y=y, **lens)
        self.GetCameraConfig = self._answering(config)

    def _answering(self, answer: Any) -> Any:
        async def call(request: Any, context: Any) -> Any:
            await self._admit(context)
            return answer

        return call

    async def _admit(self, context: Any) -> bool:
        """Whether the caller has control."""
        given = dict(context.invocation_metadata()).get("authorization")
        if given != f"Bearer {self._emulator.guid}":
            await context.abort(grpc.StatusCode.UNAUTHENTICATED, f"not accepted: {given}")
        return bool(self._emulator._client == context.peer() and not self._faults.own_behaviour)

    async def ProtocolVersion(self, request: Any, context: Any) -> Any:
        await self._admit(context)
        return protocol.ProtocolVersionResponse(result="SUCCESS", host_version=5)

    async def BehaviorControl(self, requests: Any, context: Any) -> AsyncIterator[Any]:
        await self._admit(context)
        peer, wanted, granted = context.peer(), False, False

        async def listen() -> None:
            nonlocal wanted
            async for request in requests:
                wanted = request.HasField("control_request")

        listening = asyncio.create_task(listen())
        try:
            while not listening.done():
                if granted != (granted := wanted and not self._faults.own_behaviour):
                    self._emulator._client = peer if granted else None
                    news = "control_granted_response" if granted else "control_lost_event"
                    yield protocol.BehaviorControlResponse(**{news: {}})
                await asyncio.wait([listening], timeout=LOOK_S)
        finally:
            listening.cancel()
            if self._emulator._client == peer:
                self._emulator._client = None

    async def EventStream(self, request: Any, context: Any) -> AsyncIterator[Any]:
        await self._admit(context)
        async with contextlib.aclosing(self._emulator.feed("states")) as states:
            async for state in states:
                yield state

    async def CameraFeed(self, request: Any, context: Any) -> AsyncIterator[Any]:
        await self._admit(context)
        async with contextlib.aclosing(self._emulator.feed("pictures")) as pictures:
            async for picture in pictures:
                yield picture

    async def BatteryState(self, request: Any, context: Any) -> Any:
        await self._admit(context)
        return protocol.BatteryStateResponse(battery_volts=self._firmware.state().battery_v)

    async def DriveWheels(self, request: Any, context: Any) -> Any:
        if await self._admit(context):
            speeds_mm_s = request.left_wheel_mmps, request.right_wheel_mmps
            self._firmware.command(*speeds_mm_s, request.left_wheel_mmps2)
        return protocol.DriveWheelsResponse()

    async def StopAllMotors(self, request: Any, context: Any) -> Any:
        if await self._admit(context):
            self._firmware.command(0, 0, 0)
        return protocol.StopAllMotorsResponse()

    async def SetHeadAngle(self, request: Any, context: Any) -> Any:
        if await self._admit(context):
            self._firmware.head_angle_rad = request.angle_rad
        return protocol.SetHeadAngleResponse()

    async def SetLiftHeight(self, request: Any, context: Any) -> Any:
        if await self._admit(context):
            self._firmware.lift_height_mm = request.height_mm
        return protocol.SetLiftHeightResponse()


def _key_and_certificate() -> tuple[bytes, bytes]:
    """Self-signed, with the robot's name, as the robot's own is."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, NAME)])
    valid = now - datetime.timedelta(days=1), now + datetime.timedelta(days=365)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, *valid)
    pem = serialization.Encoding.PEM
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return secret, builder.sign(key, hashes.SHA256()).public_bytes(pem)
