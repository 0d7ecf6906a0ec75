import math

import numpy as np
import pytest

from hardware.sim.layouts import BUILT_IN, find_layout
from hardware.sim.track import LanePose, Track

SQUARE = "corners = [[0, 0], [0, 600], [600, 600], [600, 0]]\n"


def turning(track):
    return np.angle(np.roll(track.tangents, -1) / track.tangents).sum()


def test_the_thesis_track_is_2_7_m_and_clockwise():
    track = Track(find_layout("thesis"))
    assert track.length_mm == pytest.approx(2700, abs=50)
    assert turning(track) == pytest.approx(-math.tau)


@pytest.mark.parametrize("name", [*BUILT_IN, *(f"random:{seed}" for seed in range(5))])
def test_a_pose_is_found_where_it_was_put(name):
    track = Track(find_layout(name))
    assert abs(turning(track)) == pytest.approx(math.tau)
    for along_mm in np.linspace(10, track.length_mm - 10, 15):
        found = track.locate(track.pose_at(LanePose(along_mm, -30, 0.4)))
        assert found == pytest.approx((along_mm, -30, 0.4), abs=1.1)


def test_a_seed_names_one_random_track():
    assert find_layout("random:3") == find_layout("random:3") != find_layout("random:4")


@pytest.mark.parametrize(
    "saved",
    [
        SQUARE.encode(),
        SQUARE.replace("\n", "\r\n").encode("utf-8-sig"),
        b"corners = [[0, 0], [0.0, 6e2], [600, 600, 120], [600, 0], [0, 0]]",
    ],
    ids=["plain", "windows", "closed by hand"],
)
def test_a_users_file_gives_the_same_square(tmp_path, saved):
    (tmp_path / "mine.toml").write_bytes(saved)
    track = Track(find_layout(str(tmp_path / "mine.toml")))
    assert track.length_mm == pytest.approx(4 * 360 + math.tau * 120, abs=0.5)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("corners = [[0, 0], [900, 900], [900, 0], [0, 900]]", "crosses or touches itself"),
        ("corners = [[0, 0], [0, 0.6], [0.6, 0.6], [0.6, 0]]", "lengths are in mm"),
        ("corners = [[0, 0], [0, 900], [0, 900], [900, 0]]", "corner 2 is given twice"),
        ("corners = [[0, 0], [0, 9000], [900, 0]]", "over 5000 mm across"),
        ("corners = [[0, 0], [0, 500], [0, 900]]", "too close"),
        ("corners = [[0, 0], [0, nan], [900, 0]]", "finite"),
        ("corners = [[0, 0], [0], [900, 0], [5, 5]]", "corners: no. 2"),
        (SQUARE + "radius_mm = 20", "radius of at least 75 mm"),
        (SQUARE + "lane = 100", "lane: Extra"),
        ("corners = [[0, 0]", "TOML"),
        ("corners = " + "[" * 5000, "TOML"),
        ("", "corners: Field required"),
    ],
)
def test_a_bad_file_is_refused_in_one_line(tmp_path, text, cause):
    (tmp_path / "bad.toml").write_text(text)
    with pytest.raises(ValueError, match=cause) as refusal:
        find_layout(str(tmp_path / "bad.toml"))
    assert "\n" not in str(refusal.value)
