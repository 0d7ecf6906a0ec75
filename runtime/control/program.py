"""What runs on a cockpit: a training session, an evaluation, or an outside library's loop."""

import asyncio
import time
from collections.abc import Callable, Coroutine
from typing import Any

from runtime.control.cockpit import Cockpit
from runtime.control.commands import Command
from runtime.control.history import History
from runtime.control.machine import HAZARDS
from runtime.episode import Episode
from runtime.errors import RefusedError

Spawn = Callable[[Coroutine[Any, Any, None]], object]
"""Starts a task that lives as long as the program, and ends it by failing."""

RUN_COMMANDS = frozenset({"undo", "trim", "test", "checkpoint"})


class Program:
    def __init__(self, cockpit: Cockpit) -> None:
        self.cockpit = cockpit
        self.history = History()
        self.revision = 0
        """Counts the times that lines were taken back, so that a reader knows to start again."""

    async def run(self, spawn: Spawn) -> None:
        raise NotImplementedError

    async def finish(self) -> None:
        """Called once everything has stopped, however that came about."""

    async def episode(self, number: int) -> Episode:
        raise RefusedError("episodes are kept only in a training run")

    def command(
        self, command: Command, received_s: float | None = None
    ) -> asyncio.Future[None] | None:
        """Act on a command at once, or raise UserError. Work that takes time gives a future."""
        if command.command in RUN_COMMANDS:
            raise RefusedError(f"{command.command} works only in a training run")
        self.cockpit.obey(command, received_s or time.perf_counter())
        return None

    @property
    def phase(self) -> str:
        state, recorder = self.cockpit.state, self.cockpit.recorder
        if state.mode == "closed":
            return "finished"
        return recorder.kind if recorder is not None and state.mode != "idle" else "waiting"

    @property
    def running_steps(self) -> int:
        recorder = self.cockpit.recorder
        return len(recorder) if recorder is not None and self.cockpit.state.running else 0

    def status(self) -> dict[str, Any]:
        cockpit, history, robot = self.cockpit, self.history, self.cockpit.robot
        test = history.last_test
        status: dict[str, Any] = {
            "phase": self.phase,
            "mode": cockpit.state.mode,
            "next": self._advice(),
            "episode": history.last_number + (cockpit.state.running or self.running_steps > 0),
            "episode_steps": self.running_steps,
            "kept_episodes": len(history.lines),
            "revision": self.revision,
            "steps": history.steps,
            "demo_steps": history.demo_steps,
            "updates": 0,
            "stops": history.stops,
            "driving_s": round(history.driving_s, 1),
            "recent_returns": list(history.recent_returns),
            "last_test": test and {"steps": test["total_steps"], **test["result"]},
            "operator": cockpit.operator,
            "notice": {"number": cockpit.notice[0], "text": cockpit.notice[1]},
            "realtime": cockpit.task.paced,
            "robot": None,
            "timing": {"stop_to_motors_ms": cockpit.stop_to_motors.summary_ms()},
        }
        if robot:
            status["robot"] = {
                "speed": robot.command[0],
                "steering": robot.command[1],
                "simulated": robot.simulator is not None,
                "battery_v": robot.link.latest and robot.link.latest.battery_v,
                "link": robot.link.problem or "ok",
                "frame_age_ms": round(robot.link.age_s * 1000),
                "hazard": cockpit.state.hazard,
                "lane": robot.sight and robot.sight.estimate._asdict(),
            }
            status["timing"] |= {
                "frame_to_command_ms": robot.frame_to_command.summary_ms(),
                "step_ms": robot.step_times.summary_ms(),
                "frames_used": robot.frames_used,
                "frames_skipped": robot.frames_skipped,
            }
        return status

    def _advice(self) -> str:
        state = self.cockpit.state
        if state.hazard:
            return HAZARDS[state.hazard]
        if state.mode == "policy" and state.automatic:
            return "Running by itself. P pauses."
        if state.mode == "policy" and state.hands_free:
            return "Hands-free: it backs into the lane by itself. Stay near; P pauses."
        if state.mode == "idle" and state.automatic:
            return "Paused. Enter goes on."
        return {
            "idle": "Put the robot on the lane, then press Enter.",
            "policy": "Press Enter the moment the robot leaves the lane.",
            "takeover": "You are driving, and the robot learns from it. Let go to finish.",
            "recording": "Drive with W A D; the robot learns from it. Enter finishes.",
            "closed": "Saving and closing.",
        }[state.mode]
