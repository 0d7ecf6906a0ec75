"""Checks a robot step by step, and says what to do about each fault."""

import asyncio
import itertools
import math
import statistics
import time
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from hardware.anki.report import CLIFF_TRIPS_RAW
from hardware.body import Body
from hardware.calibration import SPIN_MM_S, Calibration, Spinner, standing
from hardware.dead_band import find_dead_band
from hardware.robot import Reading, Robot, RobotError, Simulated, body_of

FRAMES = 30
FRAME_TIMEOUT_S, STALE_S = 3.0, 0.5
LOWEST_RATE_SHARE = 0.8
HIGHEST_JITTER_STEPS = 0.6
"""Frames that come one or two ticks of Cozmo's app apart can give 0.46."""
CLIFF_MARGIN_RAW, NEAR_MM = 50, 60
STEERING, TWITCH_S = 0.6, 0.3
LONGEST_DELAY_S = 0.35
CLOSER = "move closer to the robot, away from other Wi-Fi"

Stream = AsyncIterator[Reading]
Measured = dict[str, float | None]
"""Settings that make the simulator behave like the robot."""


class Finding(NamedTuple):
    name: str
    ok: bool
    text: str
    """One line: what was measured and, if that is not good, the remedy."""


async def examine(
    robot: Robot, move: bool, frame_path: Path, read_lane: Callable[[list[Reading]], Finding] | None
) -> AsyncGenerator[Finding | Measured]:
    """Connect, yield a finding for each check, and disconnect. Only `move` moves it."""
    if isinstance(robot, Simulated):
        robot.realtime = True
    step, started_s, body = "connection", time.perf_counter(), body_of(robot)
    try:
        async with robot:
            yield Finding(step, True, f"Connected in {time.perf_counter() - started_s:.1f} s.")
            step, stream = "camera", robot.readings()
            readings = [await _next(stream) for _ in range(FRAMES)]
            yield _camera(readings, body.rate_hz)
            yield await asyncio.to_thread(_save_frame, readings[-1], frame_path)
            yield _battery(readings[-1])
            if not body.throttle:  # a car has no such sensors
                yield _footing(readings[-1])
                yield _floor(readings)
            if "range_mm" in robot.signals:
                yield _range(readings)
            if read_lane:
                yield await asyncio.to_thread(read_lane, readings)
            step, in_time = "motion", partial(_next, stream, max(STALE_S, 2 * body.step_s))
            if move and body.treads and "heading_rad" in robot.signals:
                found = await Spinner(robot, in_time).calibrate()
                yield _motion(found, body)
                yield found._asdict()
            elif move and body.throttle:
                dead_band = await find_dead_band(robot, in_time)
                yield Finding(step, True, f"It stands up to a throttle of {dead_band:g}.")
                yield {"dead_band": dead_band}
            elif move:
                yield await _steering(robot, in_time)
    except RobotError as error:
        yield Finding(step, False, str(error))


def can_be_simulated(robot: Robot) -> bool:
    """Its calibration can be measured, and suits the built-in simulator."""
    body = body_of(robot)
    return bool(body.name and (body.throttle or "heading_rad" in robot.signals))


async def _next(stream: Stream, patience_s: float | None = None) -> Reading:
    patience_s = patience_s or FRAME_TIMEOUT_S
    try:
        async with asyncio.timeout(patience_s):
            return await anext(stream)
    except TimeoutError:
        raise RobotError(
            f"No picture came for {patience_s:g} s. Move closer to the robot, or restart it."
        ) from None


def _judge(name: str, ok: bool, measured: str, remedy: str) -> Finding:
    return Finding(name, ok, measured if ok else f"{measured} {remedy}")


def _camera(readings: list[Reading], needed_hz: float) -> Finding:
    gaps_s = [b.received_s - a.received_s for a, b in itertools.pairwise(readings)]
    rate_hz, jitter_ms = 1 / statistics.mean(gaps_s), 1000 * statistics.stdev(gaps_s)
    most_ms = 1000 * HIGHEST_JITTER_STEPS / needed_hz
    steady = rate_hz >= LOWEST_RATE_SHARE * needed_hz and jitter_ms <= most_ms
    measured = f"{rate_hz:.1f} frames a second, jitter {jitter_ms:.0f} ms."
    remedy = f"Driving needs a steady {needed_hz:g}: {CLOSER}, and close busy programs."
    return _judge("camera", steady, measured, remedy)


def _save_frame(reading: Reading, path: Path) -> Finding:
    try:
        Image.fromarray(reading.frame if reading.camera is None else reading.camera).save(path)
    except (OSError, ValueError) as error:
        return Finding("frame", False, f"Cannot save {path}: {error}. Choose another .png path.")
    return Finding("frame", True, f"Saved {path}. On the lane it should show the tape.")


def _battery(reading: Reading) -> Finding:
    if reading.battery_v is None:
        why = "It cannot be measured on the charger." if reading.on_charger else "None is reported."
        return Finding("battery", True, why)
    measured = f"{reading.battery_v:.2f} V."
    return _judge("battery", not reading.battery_low, measured, "That is low: charge the robot.")


def _footing(reading: Reading) -> Finding:
    if reading.on_charger or reading.picked_up:
        where = "on its charger" if reading.on_charger else "picked up"
        text = f"The robot is {where}. Set it on the lane by hand. {reading.advice or ''}"
        return Finding("footing", False, text.rstrip())
    return Finding("footing", True, "The robot stands on the floor.")


def _floor(readings: list[Reading]) -> Finding:
    if readings[-1].on_charger or readings[-1].picked_up:
        return Finding("cliff", False, "Not measured. Set the robot on the lane and check again.")
    trips = any(reading.cliff or reading.signals.get("cliff_seen") for reading in readings)
    raw = [reading.signals["cliff_raw"] for reading in readings if "cliff_raw" in reading.signals]
    marginal = bool(raw) and min(raw) < CLIFF_TRIPS_RAW + CLIFF_MARGIN_RAW
    verdict = "trips" if trips else "may trip" if marginal else "does not trip"
    detail = f" (it reads {min(raw):.0f} and trips below {CLIFF_TRIPS_RAW})" if raw else ""
    measured = f"This floor {verdict} the cliff sensor{detail}."
    remedy = "Use a lighter mat or, with Cozmo on the floor and away from stairs,"
    remedy += " --set cliff_stop=false."
    return _judge("cliff", not (trips or marginal), measured, remedy)


def _range(readings: list[Reading]) -> Finding:
    range_mm = statistics.median(reading.signals["range_mm"] for reading in readings)
    remedy = "That is very near: clear the lane ahead, and wipe the sensor."
    return _judge("range", range_mm > NEAR_MM, f"It reads {range_mm:.0f} mm.", remedy)


async def _steering(robot: Robot, next_reading: Callable[[], Awaitable[Reading]]) -> Finding:
    """For a robot that cannot tell how it turns."""
    for steering in (STEERING, -STEERING):
        sent_s = standing(await next_reading()).received_s
        try:
            robot.drive(*body_of(robot).drive_arguments(0.0, steering))
            while standing(await next_reading()).received_s - sent_s < TWITCH_S:
                pass
        finally:
            robot.stop()
    return Finding("motion", True, "It was steered right and left, but cannot report turning.")


def _motion(found: Calibration, body: Body) -> Finding:
    least, most = found.delay_steps, found.delay_steps + found.delay_spread_steps
    turn_deg_s = math.degrees(2 * SPIN_MM_S * (found.speed_share or 1) / found.spacing_mm)
    measured = f"A delay of {least}{f' to {most}' * (most > least)} steps."
    if found.speed_share:
        measured += f" The treads reach {found.speed_share:.0%} of their speed."
    measured += f" At ±{SPIN_MM_S:.0f} mm/s it turns {turn_deg_s:.0f}° a second."
    if found.dead_band_mm_s:
        measured += f" Below {found.dead_band_mm_s:.0f} mm/s it stands."
    remedy = f"That is too late to steer well: {CLOSER}."
    return _judge("motion", least * body.step_s <= LONGEST_DELAY_S, measured, remedy)
