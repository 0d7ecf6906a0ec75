import asyncio

import numpy as np

from hardware.sim.robot import SimRobot
from runtime.acting.episode_loop import Recorder, Script, run_episode
from runtime.driving.task import RobotTask
from runtime.task import RunMode


async def test_the_lane_is_estimated_after_each_command_and_recorded_with_its_own_frame():
    task = RobotTask(SimRobot(SimRobot.Settings()), RunMode.REAL_TIME, 2)
    recorder, look, confidences, looked_first = Recorder("train", 2), task.tracker.look, {}, []

    def noting(reading):
        seen = look(reading)
        confidences[reading.frame.tobytes()] = seen.signals["lane_confidence"]
        return seen

    async def choose(observation):
        looked_first.append(observation["image"][-1].tobytes() in confidences)
        return np.float32([1, 0])

    task.tracker.look = noting
    capture = asyncio.create_task(task.link.capture(lambda: None))
    await run_episode(task, Script(choose, "train", 0, limit_steps=5, late_s=9), recorder)
    task.stop()
    episode = recorder.episode()
    capture.cancel()
    assert looked_first == [False] * 5
    expected = [confidences[frame.tobytes()] for frame in episode.frames["image"]]
    assert episode.signals["lane_confidence"].tolist() == expected
