"""Where layouts come from: a built-in name, a seed or a user's file."""

import contextlib
import difflib
import tomllib
from pathlib import Path

import numpy as np
from pydantic import ValidationError

from hardware.sim.track import Layout

BUILT_IN = {path.stem: path for path in sorted(Path(__file__).with_name("tracks").glob("*.toml"))}
MAX_FILE_BYTES = 100_000
CAR_SIZE, CAR_LANE_MM, CAR_TAPE_MM = 8, 1220, 51


def find_layout(name: str) -> Layout:
    """The layout called `name`, `random:SEED`, or the one in that file. Raises ValueError."""
    kind, _, seed = name.partition(":")
    if kind == "random":
        if not seed.isdecimal():
            raise ValueError(f"a random track is written random:SEED, like random:7, not {name!r}")
        return random_layout(int(seed))
    path = BUILT_IN.get(name, Path(name).expanduser())
    if not path.is_file():
        known = [*BUILT_IN, "random"]
        hint = "".join(f" Did you mean {n!r}?" for n in difflib.get_close_matches(name, known, 1))
        raise ValueError(f"no track or file named {name!r}.{hint} Built in: {', '.join(known)}")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise ValueError(f"{name} is over {MAX_FILE_BYTES} bytes, too large for a track")
    try:
        return Layout(**{"name": path.stem, **tomllib.loads(path.read_text(encoding="utf-8-sig"))})
    except ValidationError as error:
        first = error.errors()[-1]
        place = [f"no. {part + 1}" if isinstance(part, int) else part for part in first["loc"]]
        problem = first["msg"].removeprefix("Value error, ")
        raise ValueError(": ".join([name, *place, problem])) from None
    except (OSError, ValueError, RecursionError) as error:
        raise ValueError(f"{name} cannot be read as UTF-8 TOML: {error}") from None


def at_a_cars_size(layout: Layout) -> Layout:
    """A small robot's track, enlarged, with the lane of the Donkey Car's standard one."""
    if layout.for_a_car:
        return layout
    kind, _, seed = layout.name.partition(":")
    if kind == "random" and seed.isdecimal():  # drawn again, with room for that lane
        layout = random_layout(int(seed), lane_mm=CAR_LANE_MM / CAR_SIZE, tape_mm=10)
    corners = [[CAR_SIZE * each for each in corner] for corner in layout.corners]
    sizes = {"radius_mm": CAR_SIZE * layout.radius_mm, "lane_mm": CAR_LANE_MM}
    try:
        return Layout(name=layout.name, corners=corners, tape_mm=CAR_TAPE_MM, **sizes)
    except ValidationError as error:
        problem = error.errors()[-1]["msg"].removeprefix("Value error, ")
        raise ValueError(f"at {CAR_SIZE} times its size, for the car, {problem}") from None


def random_layout(seed: int, **widths: float) -> Layout:
    """Corners scattered around a circle, drawn again until a lane fits."""
    rng = np.random.default_rng(seed)
    while True:
        count = int(rng.integers(5, 10))
        angles = (np.arange(count) + rng.uniform(-0.3, 0.3, count)) * 2 * np.pi / count
        points = rng.uniform(220, 750, count) * np.exp(1j * angles * rng.choice([-1, 1]))
        corners = np.column_stack([points.real, points.imag, rng.uniform(110, 200, count)])
        with contextlib.suppress(ValidationError):
            return Layout(name=f"random:{seed}", corners=corners.round().tolist(), **widths)
