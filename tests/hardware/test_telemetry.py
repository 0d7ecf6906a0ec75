import io

import cozmo.camera
import numpy as np
import pycozmo.camera
import pytest
from PIL import Image

from hardware.anki.report import Picture, Report, Status
from hardware.anki.telemetry import Telemetry
from hardware.cozmo import minijpeg
from hardware.cozmo.body import COZMO
from hardware.cozmo.footing import Footing

NOISE = Image.fromarray(np.random.default_rng(0).integers(0, 256, (240, 320), dtype=np.uint8))
PAYLOAD = minijpeg.encode(NOISE)
CALM = Report(1, 0j, 0.0, -0.4, 3.8, Status(0))


@pytest.fixture
def telemetry():
    telemetry = Telemetry(COZMO, minijpeg.decode, 3.5, Footing(cliff_stop=True))
    for number in range(100):
        telemetry.add_state(CALM)
        telemetry.add_picture(Picture(number, PAYLOAD, 0.0))
    assert telemetry.take_reading()
    return telemetry


@pytest.mark.parametrize(
    "to_jpeg", [cozmo.camera._minigray_to_jpeg, pycozmo.camera.minigray_to_jpeg]
)
def test_pictures_decode_to_the_same_pixels_as_in_each_library(to_jpeg):
    padded = PAYLOAD + b"\xff\xff"
    theirs = Image.open(io.BytesIO(to_jpeg(np.frombuffer(padded, np.uint8), 320, 240)))
    assert b"\xff" in PAYLOAD
    assert np.array_equal(minijpeg.decode(padded), theirs)


def test_a_repeated_late_or_colour_picture_is_dropped(telemetry):
    for picture in (Picture(99, PAYLOAD, 1), Picture(97, PAYLOAD, 1), Picture(100, b"\1ab", 1)):
        telemetry.add_picture(picture)
        assert telemetry.take_reading() is None
    telemetry.add_picture(Picture(0, PAYLOAD, 2))
    assert telemetry.take_reading().time_s == 2


def test_an_alarm_between_two_pictures_is_reported_once(telemetry):
    telemetry.add_state(CALM._replace(status=Status.CLIFF))
    telemetry.add_state(CALM)
    for number, cliff in ((100, True), (101, False)):
        telemetry.add_picture(Picture(number, PAYLOAD, 0.0))
        assert telemetry.take_reading().cliff == cliff


def test_a_short_deep_sag_is_not_a_low_battery(telemetry):
    for _ in range(15):
        telemetry.add_state(CALM._replace(battery_v=3.0))
    telemetry.add_picture(Picture(100, PAYLOAD, 0.0))
    assert not telemetry.take_reading().battery_low
