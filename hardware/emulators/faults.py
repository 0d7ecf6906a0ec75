"""What can go wrong with an emulated robot."""

from dataclasses import dataclass
from random import Random

OVERTAKEN_S = 0.08


@dataclass(slots=True)
class Faults:
    """Set any field at any time, from any thread."""

    delay_s: float = 0.0
    """Added to every message, each way."""
    loss: float = 0.0
    """The share of messages lost. TCP resends, so there a command is only held up."""
    reordering: float = 0.0
    """The share of messages that later ones overtake. TCP keeps commands in order."""
    lose_next: int = 0
    """So many of the next datagrams to the robot are lost, pings aside. Not on TCP."""
    deaf: bool = False
    """Nothing reaches the robot, though it is still heard."""
    outage: bool = False
    """Nothing passes either way, and nobody is told."""
    disconnected: bool = False
    """The connection is dropped, and new ones are turned away."""

    torn: float = 0.0
    """The share of pictures that lack a part."""
    stalled: bool = False
    """The camera sends nothing, while states still flow."""

    battery_v: float = 4.0
    battery_drain_v_s: float = 0.0
    battery_sag_v: float = 0.1
    """How much lower the battery reads while the treads turn."""
    picked_up: bool = False
    """It is in a hand, which is never quite still."""
    jammed: bool = False
    """The treads do not turn."""
    cliff: bool = False
    floor_raw: int = 900
    """What the cliff sensor reads on the floor; a dark one reads less."""
    on_charger: bool = False
    light: float = 1.0
    """How bright the room is. At 1, the robot's first exposure suits it."""

    app_version: str | None = None
    """The app's version, such as "3.6.0", if it is not that of the installed cozmoclad."""
    factory_firmware: bool = False

    own_behaviour: bool = False
    """Vector takes control for itself, as at an edge, and gives it back afterwards."""
    no_watchdog: bool = False
    joystick: bool = False
    """The car's default, which overrules every command."""

    def tcp_delay_s(self, random: Random) -> float:
        """Of one message."""
        return self.delay_s + OVERTAKEN_S * (random.random() < self.loss + self.reordering)
