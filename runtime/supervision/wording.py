"""What the operator is told. It names controls and no keys, as a phone has none."""

from runtime.episode import Ending

HAZARDS = {
    Ending.LINK_LOST: "The link to the robot is down, and is being tried again.",
    Ending.STALE_CAMERA: "The camera has stopped sending pictures.",
    Ending.PICKED_UP: "The robot is lifted. Put it down on the lane.",
    Ending.CLIFF: "The robot sees a cliff. Back away from it, or lift the robot.",
    Ending.ON_CHARGER: "The robot is on its charger. Put it on the lane when it has charged.",
    Ending.LOW_BATTERY: "The battery is low. Charge the robot; the run goes on afterwards.",
}
WAITS = {
    "learning": "It is learning from what was driven, and can start once that is done.",
    "saving": "The test is being saved.",
    "undoing": "The learner is going back to an earlier state.",
    "waiting": "The script has not asked for an episode yet.",
}
"""By the phase that each shows as."""

FAULTS = {
    Ending.LINK_LOST: "Stopped: the link to the robot broke.",
    Ending.STALE_CAMERA: "Stopped: no picture came from the camera.",
    Ending.PICKED_UP: "Stopped: the robot was lifted.",
    Ending.CLIFF: "Stopped: the robot saw a cliff.",
    Ending.ON_CHARGER: "Stopped: the robot is on its charger.",
    Ending.LOW_BATTERY: "Stopped: the battery ran low.",
    Ending.OPERATOR_LOST: "Stopped: {who} went silent, or fell behind.",
    Ending.HANDED_OVER: "Stopped: {who} handed over control.",
    Ending.ESTOP: "Emergency stop, by {who}.",
    Ending.NEEDS_HELP: "The robot needs help: {trouble}. Put it on the lane, then press Start.",
    Ending.LATE_POLICY: "Stopped: the next action came too late.",
    Ending.LATE_START: "The first action did not come at once, so that Start was dropped.",
}
"""Stops that are news even to whoever is watching the robot."""
STOPS = FAULTS | {
    Ending.STOP: "Stopped as a failure, by {who}.",
    Ending.PAUSE: "Paused by {who}, with no blame.",
    Ending.UNDO: "Stopped for an undo, by {who}.",
    Ending.TAKEOVER: "Stopped as a failure: {who} took the controls.",
    Ending.DEMO_DONE: "The driving by hand has ended.",
    Ending.LEFT_LANE: "Stopped: the robot left the lane.",
    Ending.TURNED_BACK: "Stopped: the robot turned back.",
    Ending.COLLIDED: "Stopped: the robot hit something.",
    Ending.FAILED: "Stopped: the robot reported a failure.",
    Ending.TIME_LIMIT: "The episode reached its time limit.",
    Ending.CUT: "The run has taken all its steps.",
}
PAGE_CLOSED = "Stopped: {who} was closed, or lost its connection."
PAGE_HIDDEN = "Stopped: {who} went out of sight."
