"""Run an emulator, to rehearse a session without a robot."""

import argparse
import contextlib
import importlib
import shlex
import sys
import threading

from hardware.cozmo.robot import SdkRobot, WifiRobot
from hardware.emulators.base import Emulator
from hardware.vector.robot import VectorRobot

KINDS = {
    "cozmo": ("hardware.emulators.app", "AppEmulator", SdkRobot.install_command),
    "pycozmo": ("hardware.emulators.robot", "RobotEmulator", WifiRobot.install_command),
    "vector": ("hardware.emulators.vector", "VectorEmulator", VectorRobot.install_command),
    "donkey": ("hardware.emulators.donkey", "DonkeyEmulator", "pip install ."),
}


def main() -> None:
    parser = argparse.ArgumentParser("python -m hardware.emulators", description=__doc__)
    parser.add_argument("robot", choices=KINDS, help="the --robot that will connect to it")
    parser.add_argument("--port", type=int, default=0, help="default: any free one")
    arguments = parser.parse_args()
    module, name, install_command = KINDS[arguments.robot]
    try:
        emulator: Emulator = getattr(importlib.import_module(module), name)(port=arguments.port)
        with contextlib.suppress(KeyboardInterrupt), emulator:
            others = [f"{k}={v}" for k, v in emulator.settings.items() if k != "address"]
            robot = arguments.robot + "".join(f" --set {shlex.quote(each)}" for each in others)
            print(f"python -m runtime --robot {robot} --address {emulator.address}")
            print("Enter puts the robot back on the lane; Ctrl-C ends.", flush=True)
            for _ in sys.stdin:
                emulator.put_back()
            threading.Event().wait()
    except ImportError as error:
        sys.exit(f"{error}. Install it with: {install_command}")
    except (OSError, OverflowError) as error:
        sys.exit(f"Cannot listen on port {arguments.port}: {error}")


if __name__ == "__main__":
    main()
