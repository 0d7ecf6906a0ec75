"""Runs at 15 steps a second: timing under load, and learning against the clock."""

import asyncio
import contextlib
import json
import random
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import aiohttp
import numpy as np
import psutil

from benchmarks.learning import FRESH_SEEDS, steps_row
from benchmarks.table import Row
from benchmarks.trials import Result, remembered
from hardware.emulators.app import AppEmulator
from hardware.emulators.donkey import DonkeyEmulator
from hardware.emulators.robot import RobotEmulator
from hardware.emulators.vector import VectorEmulator
from hardware.sim.homes import HOMES
from harness import judge
from harness.job import PROBE, Job, sets
from runtime import load_policy

EMULATORS = {"cozmo": AppEmulator, "pycozmo": RobotEmulator}
OTHER_BODIES = {"vector": VectorEmulator, "donkey": DonkeyEmulator}
LOAD_S, CLIENTS = 300, 20
REACTION_S = 0.3
JUDGE_EVERY_STEPS, MOST_STEPS = 150, 4500


def latency(folder: Path) -> Iterator[Row]:
    busy = sets(updates_per_step=200, backup_s=5, test_episodes=0)
    with Job("--robot", PROBE, "--realtime", "--port", 0, *busy, cwd=folder) as job:
        job.status(lambda status: status["updates"])
        psutil.cpu_times_percent()
        sent_s = asyncio.run(_load(job.url))
        stolen = getattr(psutil.cpu_times_percent(), "steal", 0.0)
        status = job.send("quit")
        assert job.wait() == 0
    assert status["updates_due"], "the learner must never have caught up"
    notes, timing = json.loads((folder / "probe.json").read_text()), status["timing"]
    frames_s, commands_s = np.array(notes["commands"]).T
    stops_s = np.array(notes["stops_s"])
    stopping_s = stops_s[stops_s.searchsorted(sent_s)] - sent_s
    for measure, (median, p99, worst) in {
        "the frame acted on, to its wheel command": timing["frame_to_command_ms"].values(),
        "the newest frame to a command, at the robot": _spread_ms(commands_s - frames_s),
        f"Stop, from the client's send to the robot ({len(sent_s)})": _spread_ms(stopping_s),
    }.items():
        yield Row(measure, f"median {median:.2f}, p99 {p99:.2f}, worst {worst:.1f} ms")
    yield Row(
        "Stop, from its receipt to the robot", f"p99 {timing['stop_to_motors_ms']['p99']:.2f} ms"
    )
    twice = len(frames_s) - len(set(frames_s))
    yield Row(
        "frames used twice; skipped",
        f"{twice}; {timing['frames_skipped']} of {timing['frames_used']:,}",
    )
    yield Row("CPU time that a virtual machine's host took away", f"{stolen}%")


def _spread_ms(delays_s: np.ndarray) -> np.ndarray:
    return 1000 * np.percentile(delays_s, [50, 99, 100])


async def _load(url: str) -> list[float]:
    """Returns when each Stop was sent."""

    async def watch(socket: aiohttp.ClientWebSocketResponse, name: str) -> None:
        count = 0
        async for _ in socket:
            if (count := count + 1) % 3 == 0:
                await socket.send_json({"command": "heartbeat", "client": name})

    async def stall(session: aiohttp.ClientSession) -> None:
        while True:  # the server drops a stalled client, so there is always a new one
            async with session.ws_connect(f"{url}/ws"):
                await asyncio.sleep(30)

    sent_s, end_s = [], time.monotonic() + LOAD_S
    async with aiohttp.ClientSession() as session:
        sockets = [await session.ws_connect(f"{url}/ws") for _ in range(CLIENTS - 1)]
        names = ["api", *(f"viewer {n}" for n in range(CLIENTS - 2))]
        tasks = [
            asyncio.create_task(work)
            for work in (stall(session), *map(watch, sockets, names, strict=True))
        ]
        while time.monotonic() < end_s:
            await asyncio.sleep(random.uniform(0.8, 2))
            sent_s.append(time.perf_counter())
            await sockets[0].send_json({"command": "stop"})
            await asyncio.sleep(0.05)
            await sockets[0].send_json({"command": "start"})
        for task in tasks:
            task.cancel()
    return sent_s


def _until_solved(
    job: Job, run: Path, seed: int, supervise: Callable[[], object], **world: str
) -> Result:
    """Every 150 steps the robot pauses, and the newest weights are judged in the simulator."""
    with job.present():
        for due in range(JUDGE_EVERY_STEPS, MOST_STEPS + 1, JUDGE_EVERY_STEPS):
            while (status := job.status())["steps"] < due:
                supervise()
                if status["mode"] == "idle" and not status["robot"]["hazard"]:
                    with contextlib.suppress(AssertionError):  # a hazard has come up since
                        job.send("start")
                time.sleep(0.03)
            job.send("pause")
            status = job.send("checkpoint")
            if solved := judge.solved(load_policy(run), seed + due, **world):
                break
    return {"solved": solved, "steps": status["steps"], "stops": status["stops"]}


@remembered
def against_the_clock(home: str, seed: int, **settings: object) -> Result:
    with tempfile.TemporaryDirectory() as run:
        options = ["--seed", seed, "--run-dir", run, "--port", 0, *sets(test_episodes=0)]
        with Job("--realtime", "--home", home, *options, *sets(**settings)) as job:
            return _until_solved(job, Path(run), seed, lambda: None, home=home)


@remembered
def over_a_link(robot: str, seed: int) -> Result:
    def supervise() -> None:
        if emulator.world.failure:
            time.sleep(REACTION_S)
            job.send("stop")
            emulator.put_back()

    with tempfile.TemporaryDirectory() as run, (EMULATORS | OTHER_BODIES)[robot]() as emulator:
        options = ["--seed", seed, "--run-dir", run, "--port", 0, *sets(test_episodes=0)]
        with Job("--robot", robot, *sets(**emulator.settings), *options) as job:
            return _until_solved(job, Path(run), seed, supervise, body=emulator.world.body.name)


def realtime(folder: Path) -> Iterator[Row]:
    for home in HOMES:
        results = (against_the_clock(home, seed) for seed in FRESH_SEEDS[:5])
        yield steps_row(f"{home}: steps to solved with `--realtime`", results)


def links(folder: Path) -> Iterator[Row]:
    for robot in EMULATORS:
        results = [over_a_link(robot, seed) for seed in FRESH_SEEDS[:2]]
        yield steps_row(f"steps to solved through `--robot {robot}`", results)
