"""The two ways to a real Cozmo: `sdk`, through the phone app, and `wifi`, straight to the robot."""

import logging

# The links report every fault as a RobotError; the libraries' own logs only repeat them.
for _library in ("cozmo", "pycozmo"):
    logging.getLogger(_library).addHandler(logging.NullHandler())
    logging.getLogger(_library).propagate = False
