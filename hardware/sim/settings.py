"""The simulator's settings, and which of them go together."""

from typing import Any, Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from hardware.donkey.body import ThrottleSettings
from hardware.sim import homes
from hardware.sim.layouts import at_a_cars_size, find_layout
from hardware.sim.scene import Mechanics
from hardware.sim.track import Layout
from hardware.vector.body import SensingSettings

MEASURED = ("delay_spread_steps", "speed_share", "spacing_mm", "dead_band_mm_s")
"""Settings that replace the home's mechanics, as `doctor --move` writes them."""
ON_TREADS = ("speed_share", "spacing_mm", "dead_band_mm_s", "scene", "randomise", "mats_only")
OWN = {
    "cozmo": ON_TREADS,
    "vector": (*ON_TREADS, *SensingSettings.model_fields),
    "donkey": tuple(ThrottleSettings.model_fields),
}
"""The settings that only some bodies have."""
CAR_HOMES = ("mat", "rough", "laggy")


class SimSettings(ThrottleSettings, SensingSettings):
    body: Literal["cozmo", "vector", "donkey"] = "cozmo"
    """The kind of robot: cozmo, vector or donkey."""
    track: Layout = Field(default="thesis", validate_default=True)
    """thesis, oval, kidney, serpentine, random, random:SEED, or a TOML file."""
    home: homes.Name = "mat"
    """The floor, the robot's faults and the operator: mat, rough, paper, planks, line or laggy."""
    delay_steps: int = Field(default=2, ge=0, le=15)
    """Steps from a command to its effect; where that varies, the least. In laggy, 4."""
    delay_spread_steps: int | None = Field(default=None, ge=0, le=15)
    """At each step, the delay is longer by up to this. Default: the home's."""
    speed_share: float | None = Field(default=None, ge=0.1, le=2)
    """Of the speed that a tread is told, this much comes about. Default: 1."""
    spacing_mm: float | None = Field(default=None, ge=20, le=300)
    """Between the treads, skidding included: the wider, the slower it turns. Default: 56."""
    dead_band_mm_s: float | None = Field(default=None, ge=0, le=100)
    """A tread that is told to go slower stands still. Default: the home's."""
    scene: int | None = Field(default=None, ge=0)
    """This random scene instead: its own track, floor, light, camera, delay and slip."""
    randomise: bool = False
    """A new random scene for every episode."""
    mats_only: bool = False
    """Random scenes have two pale tapes on a dark mat, and none of real hardware's effects."""

    @property
    def measured(self) -> dict[str, Any]:
        return self.model_dump(include={*MEASURED}, exclude_none=True)

    @field_validator("track", mode="before")
    @classmethod
    def _look_up(cls, track: Any, info: ValidationInfo) -> Any:
        """A run stores the layout itself, so it outlives the file that it came from."""
        if track == "random":
            drawn = find_layout(f"random:{(info.context or {}).get('seed', 0)}")
            return drawn.model_copy(update={"by_seed": True})
        return find_layout(track) if isinstance(track, str) else track

    @model_validator(mode="before")
    @classmethod
    def _with_the_homes_delay(cls, values: Any) -> Any:
        named = [home for name, home in homes.HOMES.items() if name == values.get("home")]
        return {"delay_steps": named[0].delay_steps[0], **values} if named else values

    @model_validator(mode="after")
    def _one_source_of_tracks(self) -> Self:
        chosen = self.track.name != "thesis" or self.delay_steps != Mechanics.delay_steps
        chosen |= self.home != "mat" or bool(self.measured)
        if chosen + (self.scene is not None) + self.randomise > 1:
            raise ValueError("a random scene brings its own world: give just one of these")
        return self

    @model_validator(mode="after")
    def _suit_the_body(self) -> Self:
        for name in self.model_dump(exclude_defaults=True):
            if name not in OWN[self.body] and (has := [k for k in OWN if name in OWN[k]]):
                raise ValueError(f"{name} needs --body {' or '.join(has)}")
        if self.body == "donkey":
            if self.home not in CAR_HOMES or self.track.look:
                raise ValueError(
                    f"the car has no [look], and only the homes {', '.join(CAR_HOMES)}"
                )
            at_a_cars_size(self.track)
        elif self.track.for_a_car:
            raise ValueError(f"a lane of {self.track.lane_mm:g} mm needs --body donkey")
        return self

    @staticmethod
    def displaced_by(name: str, value: Any) -> set[str]:
        if name == "body":
            return {each for names in OWN.values() for each in names} - {*OWN.get(str(value), ())}
        if (name == "scene" and value is not None) or (name == "randomise" and value):
            return {"scene", "randomise", "track", "home", "delay_steps", *MEASURED}
        if name == "home":
            return {"scene", "randomise", "mats_only", "delay_steps"}
        return {"scene", "randomise", "mats_only"} if name == "track" else set()
