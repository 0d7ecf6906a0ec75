"""The MuJoCo example is a second opinion, so no test here asks a policy to do well in it."""

import ctypes.util
import os
import sys

import gymnasium
import numpy as np
import pytest

from tests.support import ROOT

NO_MESA = sys.platform == "linux" and not ctypes.util.find_library("OSMesa")


@pytest.mark.skipif(NO_MESA and not os.environ.get("CI"), reason="it renders with libosmesa6")
def test_a_driver_who_knows_the_truth_laps_it_and_one_who_does_not_steer_fails():
    robot = str(ROOT / "examples" / "mujoco_robot.py")
    with gymnasium.make("runtime:CozmoDriver-v0", robot=robot, port=0) as env:
        (frames, info), progress_mm = env.reset(seed=0), env.unwrapped.goal.advance_mm
        while info["progress_mm"] < progress_mm:
            assert "ended_by" not in info
            steering = 0.008 * info["lane_offset_mm"] + 0.7 * info["lane_heading_rad"]
            frames, *_, info = env.step(np.float32([1, steering]))
        assert frames[-1].max() > 1.5 * np.median(frames[-1]) > 0, "a tape is in view"
        assert abs(info["heading_rad"] - 2 * np.pi) < 0.6, "odometry has counted one turn"
        while "ended_by" not in info:
            *_, info = env.step(np.float32([1, 0]))
        assert info["ended_by"] == "left_lane"
