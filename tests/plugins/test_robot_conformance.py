from pathlib import Path

import pytest

from hardware.cozmo.body import STEP_S
from hardware.emulators.app import AppEmulator
from hardware.emulators.robot import RobotEmulator
from runtime import conformance
from runtime.settings import registry
from tests.support import ROOT, command


class TestTheSimulator(conformance.RobotConformance):
    plugin = "sim"

    def moving(self, robot):
        return any(robot._command)


class TestTheStripeExample(conformance.RobotConformance):
    plugin = str(ROOT / "examples" / "stripe_robot.py")

    def moving(self, robot):
        return any(robot._treads)


class TestThroughTheApp(conformance.RobotConformance):
    plugin, emulator_class = "cozmo", AppEmulator

    @pytest.fixture
    def settings(self):
        with self.emulator_class(step_s=STEP_S / 2) as self.emulator:
            yield {"address": self.emulator.address}

    def moving(self, robot):
        return any(self.emulator.firmware.speeds_mm_s)

    def set_link(self, robot, up):
        self.emulator.faults.disconnected = not up


class TestOverWifi(TestThroughTheApp):
    plugin, emulator_class = "pycozmo", RobotEmulator


class Hasty(conformance.RobotConformance):
    __test__, patience_s = False, 1

    def moving(self, robot):
        return any(robot.board.motors)

    def set_link(self, robot, up):
        robot.board.plugged_in = up


@pytest.mark.parametrize(
    ("old", "new", "test", "message"),
    [
        ("exc_info):\n        self.stop()", "exc_info):\n        pass", "leaving", "drives on"),
        ("self.stop()  # after", "pass  #", "a_lost_link", "came back driving"),
        ("suppress(OSError)", "suppress()", "a_lost_link", "no answer"),
        ("raise RobotError(", "raise ValueError(", "a_lost_link", "is no RobotError"),
        ("self.drive(0, 0)", "self.drive(0.1, 0)", "it_moves", "before it is told to"),
        ("asyncio.to_thread(self.board.take_picture", "asyncio.sleep(0, self.board.take_picture()",
         "it_never", "blocks"),
        ("time.monotonic()", "0.0", "readings", "once, and in order"),
        ("signals = frozenset()", 'signals = frozenset({"x_mm"})', "readings", "lacks one"),
    ],
)  # fmt: skip
def test_the_kit_catches_a_broken_robot(here, old, new, test, message):
    command("new-plugin", "rover", "--kind", "robot")
    source = Path("rover/cozmo_rover/__init__.py").resolve()
    assert old in source.read_text()
    source.write_text(source.read_text().replace(old, new))
    plugin = registry.robot(str(source))
    (check,) = (getattr(Hasty(), name) for name in dir(Hasty) if name.startswith(f"test_{test}"))
    with pytest.raises((AssertionError, OSError), match=message):
        check(plugin.cls(plugin.settings()), *[None] * (test == "leaving"))
