"""What an operator can say, from the page, a program or the terminal."""

from typing import Literal, NamedTuple, get_args

from pydantic import BaseModel, Field

from runtime.supervision.machine import RELEASED, Keys

Stopping = Literal["stop", "pause", "estop", "brake"]
Presence = Literal["heartbeat", "release", "away"]
Moving = Literal["start", "toggle", "drive", "record", "put_back"]
Name = Literal[Stopping, Presence, Moving, "undo", "trim", "test", "checkpoint", "quit"]
STOPS = frozenset(get_args(Stopping))
"""Anyone may send these, at any rate."""
ALWAYS = STOPS | {*get_args(Presence)}


class Offer(NamedTuple):
    """What a control would do now."""

    label: str
    refusal: str | None = None
    """Why it would be refused."""
    anyone: bool = False
    """It needs no control."""
    episode: int | None = None
    """The first one that it would change."""
    command: Name | None = None
    """For `toggle`: the one that it stands for."""


class Command(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    command: Name
    client: str = Field(default="api", min_length=1, max_length=64)
    speed: float = Field(default=0, ge=-1, le=1)
    steering: float = Field(default=0, ge=-1, le=1)
    episode: int | None = None
    """For trim and undo: the episode that is meant. If another would change, it is refused."""
    steps: int | None = None
    """For trim: how many steps to keep. The last of them fails."""
    seen_s: float | None = None
    """The `clock_s` of the newest status that the sender has seen."""

    @property
    def keys(self) -> Keys:
        return self.speed, self.steering

    @property
    def may_stop(self) -> bool:
        letting_go = self.command == "drive" and self.keys == RELEASED
        return letting_go or self.command in STOPS or self.command == "toggle"
