"""What an operator can say, from the page, a program or the terminal."""

from typing import Literal

from pydantic import BaseModel, Field

from runtime.supervision.machine import RELEASED, Keys

Motion = Literal["start", "stop", "pause", "estop", "drive", "record", "put_back"]
Name = Literal[Motion, "undo", "trim", "test", "checkpoint", "quit", "heartbeat", "release"]
STOPS = frozenset({"stop", "pause", "estop"})
"""Anyone may send these, at any rate."""
OF_A_RUN = frozenset({"undo", "trim", "test", "checkpoint"})


class Command(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    command: Name
    client: str = Field(default="api", min_length=1, max_length=64)
    speed: float = Field(default=0, ge=-1, le=1)
    steering: float = Field(default=0, ge=-1, le=1)
    episode: int | None = None
    """For trim: the episode that is meant, which must be the last."""
    steps: int | None = None
    """For trim: how many steps to keep. The last of them fails."""

    @property
    def keys(self) -> Keys:
        return self.speed, self.steering

    @property
    def stops(self) -> bool:
        return self.command in STOPS or (self.command == "drive" and self.keys == RELEASED)
