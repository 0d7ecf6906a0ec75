"""With only onnxruntime and PyCozmo: python drive_cozmo_onnx.py driver.onnx 172.31.1.1 5551

Nothing watches the lane here. Ctrl-C stops the robot, as does a stalled camera or a lift.
"""

import queue
import sys

import numpy as np
import onnxruntime
import pycozmo

driver, pictures = onnxruntime.InferenceSession(sys.argv[1]), queue.SimpleQueue()
state = np.zeros(driver.get_inputs()[1].shape, np.float32)
robot = pycozmo.Client((sys.argv[2], int(sys.argv[3])), enable_animations=False)
robot.add_handler(pycozmo.event.EvtNewRawCameraImage, lambda _, picture: pictures.put(picture))
robot.start()
try:
    robot.connect()
    robot.wait_for_robot()
    robot.set_head_angle(np.radians(-23))
    robot.set_lift_height(pycozmo.MAX_LIFT_HEIGHT.mm)
    robot.enable_camera()
    for _ in range(15):  # while the head and the lift move
        pictures.get(timeout=3)
    while not robot.robot_picked_up:
        picture = pictures.get(timeout=0.3)  # they come at the model's rate_hz
        if pictures.empty():
            command, _, state = driver.run(None, {"picture": np.array(picture), "state": state})
            robot.drive_wheels(*command.tolist())
finally:
    robot.stop_all_motors()
    robot.disconnect()
    robot.stop()
