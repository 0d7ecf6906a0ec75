"""The process that holds the connection to Vector, and stops it whatever becomes of the program.

Vector obeys only the connection that has control, and its wheels go on when that closes. So the
connection cannot be the program's own. Commands come in as lines of JSON, the first being the
login, and news goes out as pickles, each after its length. Nothing that gRPC says is passed on but
its status code, so that the guid cannot be.
"""

import contextlib
import itertools
import json
import os
import pickle
import queue
import sys
import threading
import time
from collections.abc import Callable
from typing import Any

PATIENCE_S = 1.0
"""For a word from the program, while the robot moves."""
LATE_S = 0.25
"""A wheel command that has waited this long is not sent."""
DRIVE_S, ANSWER_S, CONNECT_S, STOP_S = 0.6, 3.0, 6.0, 30.0
"""For the robot's answers."""
BATTERY_EVERY_S, LIFT_MM, POSTURE_RAD_S = 0.5, 92.0, 10.0
ID_TAGS = range(2_000_001, 3_000_000)

STALLED = "This program stalled while driving, so its guard stopped the robot."
NO_CONTROL = "Vector is busy: at an edge, tipped, too hot or too low. Set it on the lane, charged."
LOST_CONTROL = f"Its own behaviour took control, and may move it. {NO_CONTROL}"
BY_CODE = {
    "UNAUTHENTICATED": "Vector refuses the guid. Run python -m anki_vector.configure_pod again.",
    "UNAVAILABLE": "No Vector answers with that name and certificate. Check that it is awake, and"
    " that its address is still the one in sdk_config.ini.",
    "DEADLINE_EXCEEDED": "Vector is silent, or takes commands too late. Check its Wi-Fi.",
}
_output = threading.Lock()


class LostError(Exception):
    """With a message for the user."""


def tell(*news: object) -> None:
    data = pickle.dumps(news)
    with _output, contextlib.suppress(OSError):
        sys.stdout.buffer.write(len(data).to_bytes(4) + data)
        sys.stdout.buffer.flush()


def explained(error: Exception) -> str:
    if isinstance(error, LostError):
        return str(error)
    code = error.code().name if hasattr(error, "code") else type(error).__name__
    return BY_CODE.get(code, f"The link to Vector failed with {code}. Check its sdk_config.ini.")


class Connection:
    def __init__(self, address: str, name: str, certificate: str, guid: str) -> None:
        try:
            import grpc
            from anki_vector.messaging import client, protocol
        except Exception:
            raise LostError(
                "Cannot import anki_vector. Uninstall Anki's own, and install wirepod_vector_sdk."
            ) from None
        credentials = grpc.composite_channel_credentials(
            grpc.ssl_channel_credentials(certificate.encode()),
            grpc.access_token_call_credentials(guid),
        )
        options = [("grpc.ssl_target_name_override", name), ("grpc.enable_http_proxy", 0)]
        self._channel = grpc.secure_channel(address, credentials, options)
        self._robot, self._protocol = client.ExternalInterfaceStub(self._channel), protocol
        self._commands: queue.SimpleQueue[list[Any]] = queue.SimpleQueue()
        self._wheels: queue.SimpleQueue[list[Any] | None] = queue.SimpleQueue()
        self._control: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._granted, self._ended, self._driving = threading.Event(), False, False
        self._tags, self._volts = itertools.cycle(ID_TAGS), 0.0
        self._calls: dict[str, Any] = {}
        """gRPC cancels a call that nobody holds."""

    def open(self) -> None:
        protocol = self._protocol
        self._spawn(self._read_commands)
        version = protocol.ProtocolVersionRequest(
            client_version=protocol.PROTOCOL_VERSION_CURRENT,
            min_host_version=protocol.PROTOCOL_VERSION_MINIMUM,
        )
        answer = self._robot.ProtocolVersion(version, timeout=CONNECT_S)
        if answer.result != answer.SUCCESS:
            raise LostError("Vector's firmware does not speak this SDK's protocol. Update both.")
        # A higher priority would turn off the robot's own stop at an edge.
        request = protocol.ControlRequest(priority=protocol.ControlRequest.DEFAULT)
        self._control.put(protocol.BehaviorControlRequest(control_request=request))
        self._spawn(self._keep_control)
        if not self._granted.wait(CONNECT_S):
            raise LostError(NO_CONTROL)
        self._robot.StopAllMotors(protocol.StopAllMotorsRequest(), timeout=ANSWER_S)
        self._read_battery()
        for work in (self._pass_states, self._pass_pictures, self._watch_battery):
            self._spawn(work)
        self._steering = self._spawn(self._steer)
        tell("ready")

    def obey(self) -> str | None:
        """Until the program leaves, or else returns what went wrong."""
        moving = False
        while True:
            try:
                command = self._commands.get(timeout=PATIENCE_S if moving else None)
            except queue.Empty:
                return STALLED
            match command:
                case ["drive", _, left_mm_s, right_mm_s, _]:
                    moving = bool(left_mm_s or right_mm_s)
                    self._wheels.put(command)
                case ["stop"]:
                    moving = False
                    self._stop()
                case ["posture", head_angle_rad]:
                    self._take_posture(head_angle_rad)
                case ["end", problem]:
                    return problem  # type: ignore[no-any-return]

    def close(self) -> None:
        """Control is given up only once the robot has stopped: after that it would not obey."""
        self._ended = True
        self._stop()
        self._wheels.put(None)
        self._steering.join()
        release = self._protocol.ControlRelease()
        self._control.put(self._protocol.BehaviorControlRequest(control_release=release))
        self._channel.close()

    def _stop(self) -> None:
        """At once, and again behind a command that is under way, as calls may overtake."""
        if self._driving:
            self._start("StopAllMotors")
        self._wheels.put(["stop"])

    def _steer(self) -> None:
        """One command at a time, and only the newest."""
        while command := self._wheels.get():
            if command[0] == "drive" and not self._wheels.empty():
                continue
            try:
                self._send(command)
            except Exception as error:
                self._end(explained(error))
                if command[0] == "stop":  # the robot is out of reach for good
                    return

    def _send(self, command: list[Any]) -> None:
        if command[0] == "stop" or self._ended or time.perf_counter() - command[1] > LATE_S:
            self._robot.StopAllMotors(self._protocol.StopAllMotorsRequest(), timeout=STOP_S)
            return
        _, _, left_mm_s, right_mm_s, acceleration = command
        request = self._protocol.DriveWheelsRequest(
            left_wheel_mmps=left_mm_s,
            right_wheel_mmps=right_mm_s,
            left_wheel_mmps2=acceleration,
            right_wheel_mmps2=acceleration,
        )
        self._driving = True
        self._robot.DriveWheels(request, timeout=DRIVE_S)
        self._driving = False

    def _take_posture(self, head_angle_rad: float) -> None:
        pace = {"max_speed_rad_per_sec": POSTURE_RAD_S, "accel_rad_per_sec2": POSTURE_RAD_S}
        self._start("SetHeadAngle", angle_rad=head_angle_rad, id_tag=next(self._tags), **pace)
        self._start("SetLiftHeight", height_mm=LIFT_MM, id_tag=next(self._tags), **pace)

    def _start(self, name: str, **fields: float) -> None:
        if name not in self._calls or self._calls[name].done():
            request = getattr(self._protocol, f"{name}Request")(**fields)
            self._calls[name] = getattr(self._robot, name).future(request, timeout=ANSWER_S)

    def _read_commands(self) -> None:
        for line in sys.stdin:
            if line.endswith("\n"):
                self._commands.put(json.loads(line))
        self._end(None)

    def _keep_control(self) -> None:
        for answer in self._robot.BehaviorControl(iter(self._control.get, None)):
            if answer.HasField("control_granted_response"):
                self._granted.set()
            elif answer.HasField("control_lost_event"):
                raise LostError(LOST_CONTROL)  # it may come back unasked, and is not used again
        raise LostError(LOST_CONTROL)

    def _pass_states(self) -> None:
        for answer in self._robot.EventStream(self._protocol.EventRequest()):
            if answer.event.HasField("robot_state"):
                state = answer.event.robot_state
                beam = state.prox_data
                seen = beam.found_object and not beam.is_lift_in_fov
                fields = {
                    "origin": state.pose.origin_id,
                    "position_mm": complex(state.pose.x, state.pose.y),
                    "heading_rad": state.pose_angle_rad,
                    "head_angle_rad": state.head_angle_rad,
                    "battery_v": self._volts,
                    "status": state.status,
                    "treads_mm_s": (state.left_wheel_speed_mmps, state.right_wheel_speed_mmps),
                    "range_mm": beam.distance_mm if seen else float("inf"),
                }
                tell("state", fields)

    def _pass_pictures(self) -> None:
        for picture in self._robot.CameraFeed(self._protocol.CameraFeedRequest()):
            tell("picture", picture.image_id, picture.data, time.perf_counter())
        raise LostError("Vector's camera has stopped. Check that no other program uses it.")

    def _watch_battery(self) -> None:
        """That also shows that the robot still hears us."""
        while True:
            time.sleep(BATTERY_EVERY_S)
            self._read_battery()

    def _read_battery(self) -> None:
        answer = self._robot.BatteryState(self._protocol.BatteryStateRequest(), timeout=ANSWER_S)
        self._volts = answer.battery_volts

    def _end(self, problem: str | None) -> None:
        self._ended = True
        self._commands.put(["end", problem])

    def _spawn(self, work: Callable[[], None]) -> threading.Thread:
        def guarded() -> None:
            try:
                work()
            except Exception as error:
                self._end(explained(error))

        thread = threading.Thread(target=guarded, daemon=True)
        thread.start()
        return thread


def main() -> None:
    try:
        connection = Connection(**json.loads(sys.stdin.readline())[0])
        connection.open()
    except Exception as error:
        tell("lost", explained(error))
        return
    telling = None
    try:
        if problem := connection.obey():
            # The pipe is full if the program has frozen, and the stop must not wait for that.
            (telling := threading.Thread(target=tell, args=("lost", problem))).start()
    finally:
        connection.close()
    if telling:
        telling.join()


if __name__ == "__main__":
    main()
    os._exit(0)  # other threads hold standard input
