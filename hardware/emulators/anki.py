"""What the emulators of Cozmo and Vector share: the firmware behind each protocol."""

from abc import abstractmethod

from hardware.anki.report import Report
from hardware.emulators.base import Emulator
from hardware.emulators.firmware import Chunk, Firmware
from hardware.sim.layouts import find_layout
from hardware.sim.scene import Scene
from hardware.sim.world import World


class AnkiEmulator(Emulator):
    world: World

    def __init__(
        self, world: World | None = None, port: int = 0, step_s: float | None = None
    ) -> None:
        super().__init__(world, port, step_s)
        self.firmware = Firmware(self.world, self.faults)
        self.wheel_commands = self.firmware.wheel_commands
        """Each one that a client had executed. Stops of the robot's own accord are not in it."""

    def _put_on_lane(self) -> None:
        super()._put_on_lane()
        self.firmware.carried()


class CozmoEmulator(AnkiEmulator):
    ticks_per_step = 2
    _with_picture = False

    @staticmethod
    def default_world() -> World:
        return World(Scene(find_layout("thesis")))

    def _tick(self) -> None:
        self._with_picture = not self._with_picture
        if self._with_picture:
            self.firmware.step()
        self._report(self.firmware.state(), self.firmware.picture() if self._with_picture else [])

    @abstractmethod
    def _report(self, state: Report, chunks: list[Chunk]) -> None:
        """Called twice a step, connected or not."""
