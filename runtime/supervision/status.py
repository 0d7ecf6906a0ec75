"""What is happening, as `GET /status` gives it. docs/api.md is its reference."""

import time
from typing import Any

from runtime.driving.task import RobotTask
from runtime.episode import Ending
from runtime.storage.history import History
from runtime.supervision.machine import ControlState
from runtime.supervision.supervisor import Supervisor
from runtime.supervision.wording import HAZARDS, WAITS
from runtime.task import RunMode


def status_of(supervisor: Supervisor, history: History, robot: RobotTask | None) -> dict[str, Any]:
    state, recorder, result = supervisor.state, supervisor.recorder, history.result
    status: dict[str, Any] = {
        "clock_s": time.perf_counter(),
        "phase": _phase(supervisor, robot),
        "mode": state.mode,
        "next": _advice(state, robot),
        "last_stop": supervisor.last_stop and supervisor.last_stop._asdict(),
        "episode": history.next_number - (not state.running),
        "episode_steps": len(recorder or ()) if state.running else 0,
        "kept_episodes": len(history.lines),
        "revision": history.revision,
        "steps": history.steps,
        "demo_steps": history.demo_steps,
        "updates": 0,
        "stops": history.stops,
        "driving_s": round(history.driving_s, 1),
        "recent_returns": list(history.recent_returns),
        "last_test": result
        and {"steps": history.steps_at_test, **result.model_dump(exclude_unset=True)},
        "progress": None,
        "outcome": None,
        "realtime": state.run_mode.real_time,
        "robot": None,
        "timing": {},
    }
    if robot:
        status["stops"] += robot.calls
        signals = robot.link.latest.signals if robot.link.latest else {}
        status["robot"] = {
            "speed": robot.command[0],
            "steering": robot.command[1],
            "simulated": robot.simulator is not None,
            "battery_v": robot.link.latest and robot.link.latest.battery_v,
            "sensed": {name: float(signals[name]) for name in robot.body.sensed if name in signals},
            "link": robot.link.problem or "ok",
            "frame_age_ms": round(robot.link.age_s * 1000),
            "frozen": state.hazard in (Ending.LINK_LOST, Ending.STALE_CAMERA),
            "hazard": state.hazard,
            "lane": robot.tracker and robot.tracker.estimate._asdict(),
        }
        status["timing"] = {
            "frame_to_command_ms": robot.frame_to_command.summary_ms(),
            "step_ms": robot.step_times.summary_ms(),
            "frames_used": robot.frames_used,
            "frames_skipped": robot.frames_skipped,
        }
    return status


def progress(label: str, done: int, total: int) -> dict[str, Any]:
    return {"label": label, "done": done, "total": total}


def _phase(supervisor: Supervisor, robot: RobotTask | None) -> str:
    state, recorder = supervisor.state, supervisor.recorder
    if state.mode == "closed":
        return "saving"
    if state.wait:
        return state.wait
    if recorder is None or not state.driver or state.due_s:
        return "waiting"
    return "backing" if robot and robot.backing else recorder.kind


def _advice(state: ControlState, robot: RobotTask | None) -> str:
    if state.mode == "closed":
        return "Saving and closing."
    if state.hazard and robot:
        reading = robot.link.latest
        remedy = robot.link.remedy if robot.link.problem else reading and reading.advice
        return f"{HAZARDS[state.hazard]} {remedy or ''}".rstrip()
    if state.mode == "takeover":
        return "You are driving, and the robot learns from it. Let go to finish."
    if state.mode == "recording":
        return "Drive forwards by hand, and the robot learns from it. Then press Finish."
    if not state.run_mode.attended:
        return "It is running by itself." if state.mode == "policy" else "Paused, until Go on."
    hands_free = state.run_mode is RunMode.HANDS_FREE
    if state.mode == "policy" and hands_free:
        return "Hands-free: it drives, backs up and drives again, until you pause it. Stay near."
    if state.mode == "policy":
        return "Press Stop the moment the robot leaves the lane."
    if state.wait:
        return WAITS[state.wait]
    if robot and robot.refusal:
        return robot.refusal
    how = " with Put back" if robot and robot.simulator else ""
    then = " It then drives on and on, until you pause it." if hands_free else ""
    return f"Set the robot on the lane{how}, then press Start.{then}"
