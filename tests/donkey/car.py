"""Runs a program of a real donkeycar's on loopback, with a drive train that writes down its input.

In the car's folder, with the car's Python: car.py [PROGRAM ARGUMENTS...]
"""

import runpy
import sys
import time
from pathlib import Path

import tornado.web

sys.path[0] = str(Path.cwd())
import manage  # noqa: E402


class DriveTrain:
    def run(self, steering, throttle):
        with Path("applied.txt").open("a") as file:
            print(time.time(), steering or 0, throttle or 0, file=file)

    def shutdown(self):
        self.run(0, 0)


listen = tornado.web.Application.listen
tornado.web.Application.listen = lambda self, port: listen(self, port, "127.0.0.1")
manage.add_drivetrain = lambda car, _: car.add(DriveTrain(), inputs=["steering", "throttle"])
sys.argv = sys.argv[1:]
if sys.argv:
    runpy.run_path(sys.argv[0], run_name="__main__")
else:
    manage.drive(manage.dk.load_config())
