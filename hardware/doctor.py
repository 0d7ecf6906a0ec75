"""Checks a robot step by step, and says what to do about each fault."""

import asyncio
import itertools
import statistics
import time
from collections.abc import AsyncGenerator, AsyncIterator
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from hardware.cozmo.report import CLIFF_TRIPS_RAW
from hardware.robot import Reading, Robot, RobotError, Simulated, body_of

FRAMES = 30
FRAME_TIMEOUT_S = 3.0
LOWEST_RATE_SHARE = 0.8
HIGHEST_JITTER_STEPS = 0.6
"""Frames that come one or two ticks of Cozmo's app apart can give 0.46."""
CLIFF_MARGIN_RAW = 50
STEERING, TWITCH_S = 0.6, 0.3
TURNED_RAD = 0.01
TURNS = 4
MOTION_TIMEOUT_S = 1.5
LONGEST_DELAY_MS = 400.0
CLOSER = "move closer to the robot, away from other Wi-Fi"

Stream = AsyncIterator[Reading]


class Finding(NamedTuple):
    name: str
    ok: bool
    text: str
    """One line: what was measured and, if that is not good, the remedy."""


async def examine(robot: Robot, move: bool, frame_path: Path) -> AsyncGenerator[Finding]:
    """Connect, yield a finding for each check, and disconnect. Only `move` moves it."""
    if isinstance(robot, Simulated):
        robot.realtime = True
    step, started_s = "connection", time.perf_counter()
    try:
        async with robot:
            yield Finding(step, True, f"Connected in {time.perf_counter() - started_s:.1f} s.")
            step, stream = "camera", robot.readings()
            readings = [await _next(stream) for _ in range(FRAMES)]
            yield _camera(readings, body_of(robot).rate_hz)
            yield await asyncio.to_thread(_save_frame, readings[-1], frame_path)
            yield _battery(readings[-1])
            yield _footing(readings[-1])
            yield _floor(readings)
            if move:
                step = "motion"
                yield await _motion(robot, stream)
    except RobotError as error:
        yield Finding(step, False, str(error))


async def _next(stream: Stream) -> Reading:
    try:
        async with asyncio.timeout(FRAME_TIMEOUT_S):
            return await anext(stream)
    except TimeoutError:
        raise RobotError(
            f"No picture came for {FRAME_TIMEOUT_S:g} s. Move closer to the robot, or restart it."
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
    return Finding("frame", True, f"Saved {path}. On the lane it should show both tapes.")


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
    remedy = "Use a lighter mat or, on the floor and away from stairs, use --set cliff_stop=false."
    return _judge("cliff", not (trips or marginal), measured, remedy)


async def _motion(robot: Robot, stream: Stream) -> Finding:
    """Twitch left and right on the spot, which is safe even on a table."""
    body, delays_ms = body_of(robot), []
    measurable = body.treads is not None and "heading_rad" in robot.signals
    for turn in range(TURNS):
        before = await _at_rest(stream)
        if before.on_charger or before.picked_up or before.cliff:
            return Finding("motion", False, "Not measured. Set the robot on the lane first.")
        reading, sent_s = before, time.perf_counter()
        try:
            robot.drive(*body.drive_arguments(0.0, STEERING * (-1) ** turn))
            async with asyncio.timeout(MOTION_TIMEOUT_S):
                while not _has_turned(before, reading):
                    if not measurable and reading.received_s - sent_s > TWITCH_S:
                        break
                    reading = await anext(stream)
        except TimeoutError:
            return Finding("motion", False, "No motion was seen. Free the treads, or restart it.")
        finally:
            robot.stop()
        delays_ms.append(1000 * (reading.received_s - sent_s))
    if not measurable:
        return Finding("motion", True, "It was steered right and left, but cannot report turning.")
    delay_ms = statistics.median(delays_ms)
    measured = f"{delay_ms:.0f} ms from a command to the first frame that reports motion."
    remedy = f"That is too late to steer well: {CLOSER}."
    return _judge("motion", delay_ms <= LONGEST_DELAY_MS, measured, remedy)


def _has_turned(before: Reading, after: Reading) -> bool:
    first_rad, last_rad = (each.signals.get("heading_rad", 0) for each in (before, after))
    return abs(last_rad - first_rad) > TURNED_RAD


async def _at_rest(stream: Stream) -> Reading:
    recent = [await _next(stream) for _ in range(3)]
    while _has_turned(recent[-3], recent[-1]):
        if len(recent) > FRAMES:
            raise RobotError("The robot keeps turning. Set it on a firm floor and let go of it.")
        recent.append(await _next(stream))
    return recent[-1]
