"""The ONNX model that takes a camera's own picture."""

import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import onnxruntime
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from hardware.cozmo.body import COZMO
from hardware.donkey.body import ThrottleSettings
from hardware.emulators.robot import RobotEmulator
from harness.job import until
from runtime import load_policy
from runtime.analysis.onnx_driver import frame_of, to_driver
from tests.support import ROOT

SIDE = st.sampled_from([20, 64, 120, 160, 240, 320])
BODIES = COZMO, replace(COZMO, frame_shape=(24, 32, 3)), ThrottleSettings().donkey


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    path = tmp_path_factory.mktemp("export") / "driver.onnx"
    path.write_bytes(to_driver(load_policy("starter"), COZMO))
    return path


@given(SIDE, SIDE, st.sampled_from([1, 3]), st.sampled_from(BODIES))
def test_a_picture_becomes_the_frame_that_training_saw(height, width, channels, body):
    picture = np.random.default_rng(0).integers(256, size=(height, width, channels), dtype=np.uint8)
    expected = np.atleast_3d(body.frame_of(Image.fromarray(picture.squeeze())))
    frame = (
        frame_of(torch.from_numpy(picture), body.frame_shape, body.sky_share)
        .permute(1, 2, 0)
        .numpy()
    )
    assert np.abs(frame - expected).max() <= 1  # Pillow's weights are rounded


def test_it_takes_any_camera_and_names_its_rate_and_units(driver):
    session = onnxruntime.InferenceSession(driver)
    metadata = session.get_modelmeta().custom_metadata_map
    assert metadata["rate_hz"] == "15" and "mm/s" in metadata["command"]
    grey = np.random.default_rng(0).integers(256, size=(8, 8, 1), dtype=np.uint8)
    small, large = (grey.repeat(n, 0).repeat(n, 1).repeat(c, 2) for n, c in [(8, 1), (80, 3)])
    state = np.zeros(session.get_inputs()[1].shape, np.float32)
    (command, action, _), (same, _, _) = (
        session.run(None, {"picture": picture, "state": state}) for picture in (small, large)
    )
    assert action == pytest.approx(
        load_policy("starter")(small[None, ..., 0].repeat(2, 0)), abs=1e-3
    )
    assert command == pytest.approx(COZMO.drive_arguments(*action), abs=1)
    assert same == pytest.approx(command)


def test_the_example_drives_a_robot_without_our_package_and_stops_when_it_is_lifted(driver):
    example = [sys.executable, "-X", "importtime", ROOT / "examples" / "drive_cozmo_onnx.py"]
    with RobotEmulator() as robot, (driver.parent / "errors").open("w+") as errors:
        script = subprocess.Popen([*example, driver, *robot.address.split(":")], stderr=errors)
        try:
            until(lambda: robot.world.progress_mm > 500 or script.poll() is not None)
            assert robot.world.progress_mm > 500 and not robot.world.failure
            robot.faults.picked_up = True
            assert script.wait(10) == 0
        finally:
            script.kill()
        assert not any(robot.wheel_commands[-1][:2])
        errors.seek(0)
        assert not re.search(r"\| +(torch|runtime|hardware)$", errors.read(), re.MULTILINE)
