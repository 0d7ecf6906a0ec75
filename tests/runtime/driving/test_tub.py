"""A Donkey Car's tub as demonstrations."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from runtime.driving.demonstrations import demonstrations
from runtime.errors import UserError
from runtime.settings.config import Assignment
from runtime.storage.files import read_episode
from runtime.storage.reader import Run
from runtime.training.tasks import set_up
from tests.support import QUICK, command

RECORDS, IN_A_CATALOG = 12, 5


def write_tub(deleted=(), changes=None, **text):
    """Each record's steering and grey level tell its index."""
    folder = Path("tub")
    (folder / "images").mkdir(parents=True)
    catalogs = {}
    for index in range(RECORDS):
        name = f"{index}_cam_image_array_.jpg"
        Image.new("RGB", (160, 120), (10 * index,) * 3).save(folder / "images" / name)
        record = {"_index": index, "_timestamp_ms": 1000 + 3 * index, "_session_id": "a"}
        record |= {"cam/image_array": name, "user/mode": "user"}
        record |= {"user/angle": index / 100, "user/throttle": 0.315}
        record |= changes(index) if changes else {}
        catalogs.setdefault(f"catalog_{index // IN_A_CATALOG}.catalog", []).append(record)
    contents = {"paths": [*catalogs], "current_index": RECORDS, "max_len": IN_A_CATALOG}
    manifest = [[], [], {}, {}, contents | {"deleted_indexes": list(deleted)}]
    for name, lines in (catalogs | {"manifest.json": manifest}).items():
        (folder / name).write_text("".join(json.dumps(line) + "\n" for line in lines), **text)
    return folder


@pytest.fixture
def task(here):
    return set_up([Assignment("robot", "donkey")]).task


def drives(folder, task):
    """The records whose actions each episode holds."""
    episodes = list(demonstrations(folder, task, frozenset()))
    for episode in episodes:
        assert episode.frames["image"][:-1].mean((1, 2, 3)) == pytest.approx(
            1000 * episode.actions[:, 1], abs=1.5
        )
    return [np.round(100 * episode.actions[:, 1]).tolist() for episode in episodes]


@pytest.mark.parametrize("text", [{}, {"encoding": "utf-8-sig", "newline": "\r\n"}])
def test_catalogs_join_and_strays_and_useless_times_do_not_matter(task, text):
    folder = write_tub(changes=lambda index: {"_timestamp_ms": [5, 1, None][index % 3]}, **text)
    (folder / "._catalog_0.catalog").write_bytes(b"\0\5\xff")
    (folder / "catalog_9.catalog").write_text("{}")
    assert drives(folder, task) == [list(range(11))] and not task.notices
    (episode,) = demonstrations(folder, task, frozenset())
    assert episode.actions[:, 0] == pytest.approx(0.5) and set(episode.durations_s) == {0.05}


@pytest.mark.parametrize("later", [{"_session_id": "b"}, {"_timestamp_ms": 9000}])
def test_no_step_leads_from_one_recording_to_the_next(task, later):
    folder = write_tub(changes=lambda index: later if index > 6 else {})
    assert drives(folder, task) == [[0, 1, 2, 3, 4, 5], [7, 8, 9, 10]]


def test_nor_across_deleted_records(task):
    assert drives(write_tub(deleted=[3, 4, 6]), task) == [[0, 1], [7, 8, 9, 10]]
    assert not task.notices


@pytest.mark.parametrize(
    ("change", "told"),
    [
        ({"cam/image_array": "gone.jpg"}, "1 with a missing or damaged picture (first: record 6"),
        ({"cam/image_array": "../manifest.json"}, "missing or damaged picture"),
        ({"user/mode": "local"}, "1 driven by the autopilot"),
        ({"user/throttle": -0.4}, "1 in reverse"),
        ({"user/angle": None}, '"user/angle" (first: catalog_1.catalog, line 2)'),
        ({"user/angle": float("nan")}, '"user/angle"'),
    ],
)
def test_a_record_that_shows_no_driving_is_left_out_and_named(task, change, told):
    folder = write_tub(changes=lambda index: change if index == 6 else {})
    assert drives(folder, task) == [[0, 1, 2, 3, 4], [7, 8, 9, 10]]
    assert told in task.notices[0]


def test_so_are_a_missing_catalog_and_a_torn_line(task):
    folder = write_tub()
    (folder / "catalog_1.catalog").unlink()
    with (folder / "catalog_2.catalog").open("a") as file:
        file.write('{"_index": 12, "_tim')
    assert drives(folder, task) == [[0, 1, 2, 3], [10]]
    assert "catalog_1.catalog" in task.notices[0] and "torn" in task.notices[1]


def test_a_long_drive_is_cut_and_loses_no_step(task, monkeypatch):
    monkeypatch.setattr("runtime.driving.demonstrations.MOST_STEPS", 5)
    assert drives(write_tub(), task) == [[0, 1, 2, 3, 4], [5, 6, 7, 8, 9], [10]]


def test_what_is_no_usable_tub_is_refused(task):
    def refusal(path, signals=()):
        with pytest.raises(UserError) as caught:
            list(demonstrations(Path(path), task, frozenset(signals)))
        return str(caught.value)

    folder = write_tub(deleted=range(RECORDS))
    assert "no driving to learn from" in refusal(folder)
    assert "did not record lane_offset_mm" in refusal(folder, ["lane_offset_mm"])
    assert "holds tubs, such as tub" in refusal(".")
    assert "unpack it" in refusal(folder / "manifest.json")
    assert "neither a run nor a tub" in refusal("nowhere")
    (folder / "manifest.json").write_text("[]\n")
    assert "manifest.json is damaged" in refusal(folder)
    (folder / "manifest.json").rename(folder / "meta.json")
    assert "version 1" in refusal(folder)


def test_a_tub_given_to_another_robot_asks_for_the_right_one(here):
    done = command("--replay-from", write_tub(), check=False)
    assert done.returncode == 1
    assert "such as a tub, name that robot with --body" in done.stderr


def test_a_run_starts_from_a_tub_and_outlives_it(here):
    given = "--body", "donkey", "--replay-from", write_tub(deleted=[5])
    command(*given, "--updates", 3, "--steps", 0, "--run-dir", "run", *QUICK)
    Path("tub").rename("gone")
    command("resume", "run", "--steps", 2)
    run = Run("run")
    episodes = list(map(read_episode, run.experience([])))
    assert [(each.kind, len(each)) for each in episodes] == [("demo", 4), ("demo", 5)]
    assert run.imported_steps == 9
