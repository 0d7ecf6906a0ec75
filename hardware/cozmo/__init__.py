"""Cozmo's body, and the two ways to it: through the phone app (sdk), and straight (wifi)."""

import logging

# The links report every fault as a RobotError; the libraries' own logs only repeat them.
for _library in ("cozmo", "pycozmo"):
    logging.getLogger(_library).addHandler(logging.NullHandler())
    logging.getLogger(_library).propagate = False
