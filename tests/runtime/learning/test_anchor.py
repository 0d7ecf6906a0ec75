from dataclasses import replace

import numpy as np
import pytest

from hardware.cozmo.body import COZMO
from runtime.driving.terms import COMMAND_SIGNALS, task_format
from runtime.episode import Ending, Episode
from runtime.learning.learner import Learner
from runtime.storage.archive import pack, unpack

RNG = np.random.default_rng(0)
DRIVE = Episode(
    "train",
    {"image": RNG.integers(256, size=(11, 1, 64, 64), dtype=np.uint8)},
    {name: np.ones(11) for name in COMMAND_SIGNALS},
    RNG.random((10, 2), np.float32),
    np.ones(10),
    Ending.TIME_LIMIT,
)


def learner():
    small = {"batch_size": 4, "hidden": [8], "average_updates": 0}
    return Learner(small, task_format(COZMO, 2, COMMAND_SIGNALS))


@pytest.fixture(scope="module")
def inherited():
    (heir := learner()).start_from(learner().state())
    return heir.state()


def drift(state, ending, updates=60):
    (resumed := learner()).restore(state)
    start = resumed.learn(0).weights
    for _ in range(20):
        resumed.add(replace(DRIVE, ended_by=ending))
    while (progress := resumed.learn(updates)).updates < updates:
        pass
    return sum(np.abs(progress.weights[name] - start[name]).sum() for name in start)


def without_anchor(state):
    """As a run of format 1 stored it."""
    return pack({key: value for key, value in unpack(state).items() if key != "anchor"})


def test_inherited_weights_are_held_until_they_fail(inherited):
    held, let_go = (
        drift(inherited, ending) / drift(without_anchor(inherited), ending)
        for ending in (Ending.TIME_LIMIT, Ending.LEFT_LANE)
    )
    assert held < 0.75
    assert let_go > 0.95


def test_a_run_from_scratch_is_not_held():
    state = learner().state()
    assert drift(state, Ending.TIME_LIMIT, 3) == drift(without_anchor(state), Ending.TIME_LIMIT, 3)
