"""An exported policy as a part of a Donkey Car. In the car's folder, with onnxruntime installed:

    python donkey_pilot.py driver.onnx

Choose the mode "Full (A)uto" on the car's page to start, and "(U)ser" to stop. Nothing watches the
lane, and the car drives on without Wi-Fi, so stay within reach.
"""

import signal
import sys

import donkeycar
import manage
import numpy as np
import onnxruntime

STALLED_TICKS = 5


class Pilot:
    """From the camera's picture to the steering and the throttle."""

    def __init__(self, path: str) -> None:
        self._model = onnxruntime.InferenceSession(path)
        self._state = np.zeros(self._model.get_inputs()[1].shape, np.float32)
        self._picture, self._repeats = None, 0

    def run(self, picture: np.ndarray | None, mode: str) -> tuple[float, float]:
        self._repeats = self._repeats + 1 if np.array_equal(picture, self._picture) else 0
        self._picture = picture
        if picture is None or mode == "user" or self._repeats > STALLED_TICKS:
            self._state = np.zeros_like(self._state)
            return 0.0, 0.0
        command, _, self._state = self._model.run(None, {"picture": picture, "state": self._state})
        return tuple(command.tolist())


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # the car then zeroes its throttle
    signal.signal(signal.SIGHUP, signal.default_int_handler)
    config, car = donkeycar.load_config(), donkeycar.Vehicle()
    user, pilot = ["user/steering", "user/throttle"], ["pilot/angle", "pilot/throttle"]
    manage.add_camera(car, config, "single")
    manage.add_user_controller(car, config, False, "cam/image_array")
    car.add(Pilot(sys.argv[1]), inputs=["cam/image_array", "user/mode"], outputs=pilot)
    car.add(manage.DriveMode(), ["user/mode", *user, *pilot], ["steering", "throttle"])
    manage.add_drivetrain(car, config)
    car.start(rate_hz=20)
