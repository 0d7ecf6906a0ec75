"""A track's geometry: a closed polygon with rounded corners, and where a pose lies on it."""

import cmath
import math
from typing import Annotated, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field, model_validator

SPACING_MM = 2.0
MAX_EXTENT_MM, MAX_LENGTH_MM = 5000.0, 40_000.0
MAX_LANE_MM = 300.0
"""A wider lane is a car's, whose track may be this many times as large."""
CAR_ALLOWANCE = 3

Points = NDArray[np.complex128]
"""Positions on the floor are complex numbers, x + iy in mm, so turning is multiplying."""


class Pose(NamedTuple):
    position: complex
    heading_rad: float


class LanePose(NamedTuple):
    """A pose as seen from the centre line. Left and anticlockwise are positive."""

    along_mm: float
    offset_mm: float
    heading_rad: float


Pattern = Literal["mat", "paper", "planks"]
_GREYS: dict[Pattern, tuple[int, int]] = {
    "mat": (112, 225),
    "paper": (205, 35),
    "planks": (118, 195),
}


class Look(BaseModel, frozen=True, extra="forbid"):
    """The table [look] of a track's file."""

    floor: Pattern = "mat"
    floor_grey: int | None = Field(default=None, ge=0, le=255)
    tape_grey: int | None = Field(default=None, ge=0, le=255)
    lines: int = Field(default=2, ge=1, le=2)
    """A tape on each side of the lane, or one along its centre."""

    @property
    def greys(self) -> tuple[int, int]:
        """Of the floor and the tape; where none is given, what is usual for that floor."""
        floor, tape = _GREYS[self.floor]
        return (
            floor if self.floor_grey is None else self.floor_grey,
            tape if self.tape_grey is None else self.tape_grey,
        )


class Layout(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """A track as it is written in a TOML file."""

    name: str = "custom"
    by_seed: bool = False
    """`--track random` drew it from the run's seed, so runs that differ in it alone are alike."""
    corners: list[Annotated[list[float], Field(min_length=2, max_length=3)]] = Field(
        min_length=3, max_length=200
    )
    """[x, y] or [x, y, radius] of the centre line in mm, in driving order."""
    radius_mm: float = Field(default=120.0, gt=0)
    lane_mm: float = Field(default=100.0, ge=60, le=3000)
    tape_mm: float = Field(default=25.0, ge=5, le=60)
    look: Look | None = None
    """Default: the home's."""

    @property
    def for_a_car(self) -> bool:
        return self.lane_mm > MAX_LANE_MM

    @property
    def outer_mm(self) -> float:
        """From the centre line to the far edge of a tape."""
        return self.lane_mm / 2 + self.tape_mm

    @property
    def tapes_mm(self) -> list[tuple[float, float]]:
        """The two edges of each tape, to the left of the centre line."""
        if self.look and self.look.lines == 1:
            return [(-self.tape_mm / 2, self.tape_mm / 2)]
        return [(side * self.lane_mm / 2, side * self.outer_mm) for side in (1, -1)]

    @model_validator(mode="after")
    def _can_be_taped(self) -> Self:
        _check_clearance(centre_line(self), 2 * self.outer_mm)
        return self


def centre_line(layout: Layout) -> Points:
    """Evenly spaced points along the lane's centre. Raises ValueError if the bends do not fit."""
    corners = np.array([complex(x, y) for x, y, *_ in layout.corners])
    radii = np.array([(*corner, layout.radius_mm)[2] for corner in layout.corners])
    if corners[0] == corners[-1]:  # people often close the loop by hand
        corners, radii = corners[:-1], radii[:-1]
    edges = np.roll(corners, -1) - corners
    lengths = np.abs(edges)
    allowance = CAR_ALLOWANCE if layout.for_a_car else 1
    if max(np.ptp(corners.real), np.ptp(corners.imag)) > allowance * MAX_EXTENT_MM:
        raise ValueError(f"the track is over {allowance * MAX_EXTENT_MM:.0f} mm across")
    if lengths.sum() > allowance * MAX_LENGTH_MM:
        raise ValueError(f"the track is over {allowance * MAX_LENGTH_MM:.0f} mm long")
    if not lengths.all():
        raise ValueError(f"corner {lengths.argmin() + 1} is given twice in a row")
    if radii.min() < layout.outer_mm:
        number = radii.argmin() + 1
        raise ValueError(f"corner {number} needs a radius of at least {layout.outer_mm:g} mm")

    arriving = np.roll(edges / lengths, 1)
    turns = np.angle(edges / arriving)
    cuts = radii * np.tan(np.abs(turns) / 2)
    slack = lengths - cuts - np.roll(cuts, -1)
    if slack.min() < -1e-6:
        first = int(slack.argmin())
        raise ValueError(
            f"corners {first + 1} and {(first + 1) % len(corners) + 1} are too close for their"
            " bends (all lengths are in mm): move them apart or lower their radii"
        )

    inward = 1j * arriving * np.sign(turns) * radii
    sweep = np.exp(1j * turns[:, None] * np.linspace(0, 1, 90))
    bends = (corners - arriving * cuts + inward)[:, None] - inward[:, None] * sweep
    loop = np.append(bends, bends[0, 0])
    along = np.append(0, np.abs(np.diff(loop)).cumsum())
    even = np.linspace(0, along[-1], round(along[-1] / SPACING_MM), endpoint=False)
    return np.asarray(np.interp(even, along, loop), dtype=np.complex128)


def _check_clearance(line: Points, width_mm: float) -> None:
    stride = max(10, len(line) // 2000)
    points = line[::stride]
    index = np.arange(len(points))
    apart = np.abs(index[:, None] - index)
    # Neighbours are close by nature: the tightest U-turn takes this far to come a width away.
    distant = np.minimum(apart, len(points) - apart) * stride * SPACING_MM > width_mm * math.pi / 2
    clashes = np.argwhere(distant & (np.abs(points[:, None] - points) < width_mm - SPACING_MM))
    if len(clashes):
        at = points[clashes[0, 0]]
        raise ValueError(f"the lane crosses or touches itself near ({at.real:.0f}, {at.imag:.0f})")


class Track:
    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.line = centre_line(layout)
        chords = np.roll(self.line, -1) - np.roll(self.line, 1)
        self.tangents: Points = chords / np.abs(chords)
        self.length_mm = float(np.abs(np.roll(self.line, -1) - self.line).sum())
        self._spacing_mm = self.length_mm / len(self.line)

    def locate(self, pose: Pose) -> LanePose:
        nearest = int(np.abs(self.line - pose.position).argmin())
        tangent = complex(self.tangents[nearest])
        local = (pose.position - complex(self.line[nearest])) / tangent
        heading_rad = math.remainder(pose.heading_rad - cmath.phase(tangent), math.tau)
        return LanePose(nearest * self._spacing_mm + local.real, local.imag, heading_rad)

    def pose_at(self, lane: LanePose) -> Pose:
        index = round(lane.along_mm / self._spacing_mm) % len(self.line)
        tangent = complex(self.tangents[index])
        position = complex(self.line[index]) + 1j * tangent * lane.offset_mm
        return Pose(position, cmath.phase(tangent) + lane.heading_rad)
