"""Everything that differs from one room and robot to the next. The defaults are the benchmark."""

from dataclasses import dataclass, field
from typing import Literal

from hardware.cozmo.body import TREAD_SPACING_MM
from hardware.sim.track import Layout, Pattern

Marks = Literal["tiles", "stains", "scratches", "patches", "chequers", "stripes"]


@dataclass(frozen=True)
class Surface:
    seed: int = 0
    pattern: Pattern = "mat"
    mat_grey: int = 112
    weave_grey: int = 20
    thread_pixels: int = 3
    tape_grey: int = 225
    mat_margin_mm: int = 120
    """From the tape to the room's clutter."""
    bright_clutter: float = 0.08
    shadow: float = 0.0
    """The share of light that the darkest shadows take."""
    taped: bool = True
    marks: Marks | None = None
    """What else is on the floor, under the tape."""


@dataclass(frozen=True)
class Optics:
    pitch_deg: float | None = None
    height_mm: float | None = None
    """Of the lens, with the pitch downwards. None means as Cozmo is built."""
    vignette: float = 1.0
    glare_grey: float = 0.0
    """A pool of light on the floor, seen when facing `glare_rad`."""
    glare_rad: float = 0.0
    blur: float = 0.0
    """Its radius, in pixels of the frame that a policy sees."""
    jpeg_quality: int | None = None
    shutter_steps: float = 0.0
    """How long it stays open, and so how much motion blurs."""
    auto_exposure: bool = False
    nod_deg: float = 0.0
    """How far it tips back at full acceleration."""


@dataclass(frozen=True)
class Mechanics:
    delay_steps: int = 2
    mismatch: float = 0.0
    """By this share, the left tread covers more ground than it should, and the right less.
    A car's wheels point this share of their lock to the right.
    """
    spacing_mm: float = TREAD_SPACING_MM
    speed_noise: float = 0.03
    delay_spread_steps: int = 0
    """At each step, the delay is longer by up to this."""
    dead_band_mm_s: float = 0.0
    """A tread that is told to go slower stands still."""
    speed_share: float = 1.0
    """Of the speed that a tread is told, this much comes about."""


@dataclass(frozen=True)
class Operator:
    """In training. A test is always judged at once, and starts as these defaults say."""

    late_steps: tuple[int, int] | None = None
    """The least and most from leaving the lane to being stopped."""
    offset_mm: float = 8.0
    heading_rad: float = 0.15
    """How far off the centre line, at most, the robot is put down."""


@dataclass(frozen=True)
class Scene:
    layout: Layout
    surface: Surface = field(default_factory=Surface)
    optics: Optics = field(default_factory=Optics)
    mechanics: Mechanics = field(default_factory=Mechanics)
    number: int = -1
    """Of a random scene."""
    operator: Operator = field(default_factory=Operator)
