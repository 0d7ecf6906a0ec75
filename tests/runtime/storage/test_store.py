import contextlib
import gc
import itertools
import json
import math
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from harness.job import lines_of
from runtime.errors import RefusedError, UserError
from runtime.settings.run import RunSettings
from runtime.storage.archive import pack, unpack
from runtime.storage.claim import lock
from runtime.storage.reader import Run
from runtime.storage.store import UNDO_DEPTH, Store
from tests.support import contents, line_of, tiny_episode, tiny_task


class Crash(BaseException):
    pass


def create(path, imported=()):
    settings = RunSettings().model_dump(mode="json")
    return Store.create(path, settings, tiny_task(), pack({"seen": 0}), pytest.fail, imported)


def reopen(store, warn=pytest.fail):
    store.close()
    return Store(store.path, lock(store.path), warn)


def episode_and_line(number, steps):
    return tiny_episode(steps), line_of(
        episode=number, steps=steps, total_steps=number, **{"return": steps}
    )


def play(store, number, steps=5):
    store.add_checkpoint(pack({"seen": number - 1}), number)
    store.add_episode(*episode_and_line(number, steps), {})
    store.add_checkpoint(pack({"seen": number}))


@contextlib.contextmanager
def crash_at(operation):
    """Die at the n-th change to a folder."""
    count = itertools.count()

    def dying(real):
        def call(*args, **kwargs):
            if next(count) >= operation:
                raise Crash
            return real(*args, **kwargs)

        return call

    with (
        mock.patch.multiple(Path, replace=dying(Path.replace), unlink=dying(Path.unlink)),
        contextlib.suppress(Crash),
    ):
        yield


@settings(max_examples=40)
@given(
    st.lists(st.tuples(st.sampled_from(["play", "undo", "trim"]), st.integers(0, 16)), max_size=6)
)
def test_a_crash_leaves_each_change_done_or_not_done(actions):
    with tempfile.TemporaryDirectory() as folder:
        store = create(Path(folder))
        play(store, 1)
        kept = [5]
        for action, operation in actions:
            last = len(kept)
            with crash_at(operation):
                if action == "play" or not kept:
                    action, done = "play", [*kept, 5]
                    play(store, last + 1)
                else:
                    done = kept[:-1] + [2] * (action == "trim")
                    store.undo(last, episode_and_line(last, 2) if action == "trim" else None)
            store = reopen(store)
            before, kept = kept, [line["steps"] for line in lines_of(store.path)]
            assert kept in (before, done)
            assert [len(store.run.episode(n + 1)) for n in range(len(kept))] == kept
            assert len(list((store.path / "episodes").iterdir())) == len(kept)
            seen = unpack(store.run.newest_state())["seen"]
            assert seen == last - 1 if action != "play" and kept != before else seen <= len(kept)
        store.close()


def test_undo_goes_deep_and_takes_tensorboards_points_and_the_best_policy_with_it(tmp_path):
    store = create(tmp_path)
    for number in range(1, 13):
        play(store, number)
    store.add_policy(12, {})
    for number in range(12, 12 - UNDO_DEPTH, -1):
        store = reopen(store)
        store.check_undo(number)
        store.undo(number)
    with pytest.raises(RefusedError, match="damaged or gone"):
        store.check_undo(12 - UNDO_DEPTH)
    play(store, 5, steps=9)
    events = EventAccumulator(str(tmp_path / "tensorboard")).Reload()
    assert [point.value for point in events.Scalars("episode/return")] == [5, 5, 5, 5, 9]
    assert not list((tmp_path / "policies").iterdir())


def test_a_torn_or_lost_index_is_made_again(tmp_path):
    store = create(tmp_path)
    for number in (1, 2, 3):
        play(store, number)
    index = tmp_path / "episodes.jsonl"
    whole = index.read_bytes()
    first, rest = whole.split(b"\n", 1)
    line = json.loads(first)
    edited = [{key: value for key, value in line.items() if key != gone} for gone in line]
    edited += [line | {key: ["../1"]} for key in line] + [[], 7]
    wrong = [json.dumps(each).encode() + b"\n" + rest for each in edited]
    for damaged in (whole[:-9], b"", b"\0\0\n" + whole[20:], b"[" * 99_999, *wrong):
        index.write_bytes(damaged)
        store = reopen(store)
        assert index.read_bytes() == whole


def test_a_result_that_the_index_has_lost_comes_back(tmp_path):
    store = create(tmp_path)
    result = dict.fromkeys(["episodes", "mean", "std", "min", "max", "laps", "solved"], 1)
    line = line_of(kind="test", test=1, result=result)
    store.add_episode(tiny_episode(1), line, {})
    (tmp_path / "episodes.jsonl").write_text(json.dumps(line_of(kind="test", test=1).to_json()))
    assert store.run.lines() == [line]


def test_whatever_numbers_a_policy_logs_are_read_again(tmp_path):
    store = create(tmp_path)
    metrics = {"greedy": True, "noise": np.float32(0.5), "count": 3, "odd": math.inf}
    store.add_episode(tiny_episode(1), line_of(metrics=metrics), {})
    (tmp_path / "episodes.jsonl").unlink()
    for _ in range(2):  # from the episode's file, and then from the index
        store = reopen(store)
        assert [line.metrics for line in store.run.lines()] == [metrics]


def test_a_damaged_last_episode_is_put_aside_and_not_overwritten(tmp_path):
    store = create(tmp_path)
    store.run.episode_path(1).write_bytes(b"half an episode")
    play(reopen(store, warn=print), 1)
    assert b"half an episode" in contents(tmp_path / "episodes").values()
    assert len(store.run.episode(1)) == 5


def test_a_run_is_never_overwritten_or_opened_twice(tmp_path):
    store = create(tmp_path)
    with pytest.raises(UserError, match="in use by another process"):
        lock(tmp_path)
    store.close()
    with pytest.raises(UserError, match="already holds a run"):
        create(tmp_path)


@pytest.mark.parametrize(
    "name", [".notes.tmp", "checkpoints/000000.npz", "imported/000001.npz", "lock"]
)
def test_a_folder_with_a_users_file_is_refused_untouched(tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    with pytest.raises(UserError, match="is not empty"):
        create(tmp_path)
    assert contents(tmp_path) == {tmp_path / name: b"mine"}


@pytest.mark.parametrize("operation", range(8))
def test_a_start_that_was_cut_short_leaves_nothing_to_the_next(tmp_path, operation):
    source = create(tmp_path / "source")
    play(source, 1)
    with crash_at(operation):
        create(tmp_path / "run", [source.run.episode_path(1)] * 2)
    gc.collect()  # a real crash would release the lock
    store = create(tmp_path / "run")
    assert store.run.experience([]) == []
    assert not list(store.path.rglob(".*"))


def test_other_files_in_a_run_are_neither_read_nor_removed(tmp_path):
    store = create(tmp_path)
    for number in (1, 2):
        play(store, number)
    theirs = [tmp_path / ".notes.tmp", tmp_path / "tensorboard" / "events.out.tfevents.1.laptop"]
    theirs += [tmp_path / folder / "2.npz" for folder in ("episodes", "imported", "checkpoints")]
    for path in contents(tmp_path):  # as sync tools name their conflicts
        theirs += [path.with_stem(f"{path.stem} (1)"), path.with_name(f"{path.name} (1)")]
    for path in theirs:
        path.write_text("theirs")
    store = reopen(store)
    store.undo(2)
    assert store.run.experience(store.run.lines()) == [store.run.episode_path(1)]
    assert {path.read_text() for path in theirs} == {"theirs"}


def test_a_newer_format_is_refused(tmp_path):
    (tmp_path / "run.json").write_text(json.dumps({"format": 3}))
    with pytest.raises(UserError, match="from a newer cozmo-rl"):
        Run(tmp_path)
