"""The simulator as a plugin that measures from the robot's side, and writes probe.json."""

import json
import time
from collections.abc import AsyncIterator
from pathlib import Path

from hardware.robot import Reading
from hardware.sim.robot import SimRobot
from hardware.sim.settings import SimSettings
from runtime.api import hookimpl


class Probe(SimRobot):
    def __init__(self, settings: SimSettings) -> None:
        super().__init__(settings)
        self._frame_s = 0.0
        self._notes = {"commands": [], "stops_s": [], "farthest_mm": 0.0}

    async def __aexit__(self, *exc_info: object) -> None:
        Path("probe.json").write_text(json.dumps(self._notes))  # noqa: ASYNC240

    async def readings(self) -> AsyncIterator[Reading]:
        async for reading in super().readings():
            self._frame_s = reading.received_s
            offset_mm = abs(reading.signals["lane_offset_mm"])
            self._notes["farthest_mm"] = max(self._notes["farthest_mm"], offset_mm)
            yield reading

    def drive(self, left_mm_s: float, right_mm_s: float) -> None:
        self._notes["commands"].append((self._frame_s, time.perf_counter()))
        super().drive(left_mm_s, right_mm_s)

    def stop(self) -> None:
        self._notes["stops_s"].append(time.perf_counter())
        super().stop()


@hookimpl
def cozmo_rl_robots() -> dict[str, type]:
    return {"probe": Probe}
