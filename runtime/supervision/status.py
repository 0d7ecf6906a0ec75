"""What is happening, as `GET /status` gives it. docs/api.md is its reference."""

from typing import Any

from runtime.driving.task import RobotTask
from runtime.storage.history import History
from runtime.supervision.machine import HAZARDS, ControlState
from runtime.supervision.supervisor import Supervisor
from runtime.task import RunMode

ADVICE = {
    "idle": "Put the robot on the lane, then press Enter.",
    "policy": "Press Enter the moment the robot leaves the lane.",
    "takeover": "You are driving, and the robot learns from it. Let go to finish.",
    "recording": "Drive with W A D; the robot learns from it. Enter finishes.",
    "closed": "Saving and closing.",
}
UNATTENDED_ADVICE = {"idle": "Paused. Enter goes on.", "policy": "Running by itself. P pauses."}


def status_of(supervisor: Supervisor, history: History, robot: RobotTask | None) -> dict[str, Any]:
    state, recorder, result = supervisor.state, supervisor.recorder, history.result
    phase = recorder.kind if recorder is not None and state.mode != "idle" else "waiting"
    status: dict[str, Any] = {
        "phase": "finished" if state.mode == "closed" else phase,
        "mode": state.mode,
        "next": _advice(state),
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
        "realtime": state.run_mode.real_time,
        "robot": None,
        "timing": {},
    }
    if robot:
        status["robot"] = {
            "speed": robot.command[0],
            "steering": robot.command[1],
            "simulated": robot.simulator is not None,
            "battery_v": robot.link.latest and robot.link.latest.battery_v,
            "link": robot.link.problem or "ok",
            "frame_age_ms": round(robot.link.age_s * 1000),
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


def _advice(state: ControlState) -> str:
    if state.hazard:
        return HAZARDS[state.hazard]
    if state.mode == "policy" and state.run_mode is RunMode.HANDS_FREE:
        return "Hands-free: it backs into the lane by itself. Stay near; P pauses."
    return (ADVICE if state.run_mode.attended else ADVICE | UNATTENDED_ADVICE)[state.mode]
