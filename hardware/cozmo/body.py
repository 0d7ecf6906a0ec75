"""Cozmo's measures, and the conversions that the simulator and the real links share."""

from hardware.body import Body, Treads

FRAME_SIZE = 64
STEP_S = 1 / 15
HEAD_ANGLE_DEG = -23.0
FORWARD_MM_S = 150.0
TURN_MM_S = 100.0
TREAD_LIMIT_MM_S = 200.0
TREAD_SPACING_MM = 56.0
"""Effective: more than their 45 mm, because they skid in turns."""
TREAD_ACCELERATION_MM_S2 = 600.0


def limit_tread(speed_mm_s: float) -> float:
    return min(max(speed_mm_s, -TREAD_LIMIT_MM_S), TREAD_LIMIT_MM_S)


def tread_speeds(speed: float, steering: float) -> tuple[float, float]:
    """Left and right tread speeds in mm/s (thesis, algorithm 4.1). Positive steering is right."""
    forward, turn = FORWARD_MM_S * speed, TURN_MM_S * steering
    return limit_tread(forward + turn), limit_tread(forward - turn)


COZMO = Body(
    name="cozmo",
    rate_hz=15,
    frame_shape=(FRAME_SIZE, FRAME_SIZE),
    top_speed_mm_s=FORWARD_MM_S,
    drive_arguments=tread_speeds,
    camera_aspect=4 / 3,
    treads=Treads(TURN_MM_S, TREAD_SPACING_MM),
)
