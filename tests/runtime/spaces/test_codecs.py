import numpy as np
import pytest
import torch
from gymnasium import spaces

from runtime.driving import terms
from runtime.errors import UserError
from runtime.spaces.actions import ActionFormat
from runtime.spaces.codecs import ActionCodec, ObservationCodec
from runtime.spaces.observations import ObservationFormat

PICTURE = np.random.default_rng(0).integers(256, size=(3, 20, 30), dtype=np.uint8)


def encode(space, observation):
    layout = ObservationFormat.of(space)
    return ObservationCodec(layout).encode([part.read(observation) for part in layout.parts])


@pytest.mark.parametrize(
    ("given", "high"),
    [
        (PICTURE, 255),
        (PICTURE.transpose(1, 2, 0), 255),
        (PICTURE[..., None], 255),
        ((PICTURE / 255).astype(np.float32), 1),
    ],
    ids=["channel-first", "channel-last", "stacked grey", "float"],
)
def test_images_end_up_channel_first_and_in_order(given, high):
    space = spaces.Box(0, high, given.shape, given.dtype)
    assert np.array_equal(encode(space, given)["image"], PICTURE)


def test_a_dict_becomes_an_image_and_a_vector():
    space = spaces.Dict(
        a=spaces.Discrete(3, start=5),
        b=spaces.Box(0, 255, (3, 20, 30), np.uint8),
        c=spaces.Box(-9, 9, (2, 2), np.float64),
    )
    frame = encode(space, {"a": 6, "b": PICTURE, "c": np.array([[1.0, 2], [3, 4]])})
    assert np.array_equal(frame["image"], PICTURE)
    assert frame["vector"].tolist() == [0, 1, 0, 1, 2, 3, 4]


def test_actions_go_out_in_the_tasks_range_and_come_back_in_the_algorithms():
    codec = ActionCodec(ActionFormat.of(terms.action_space()))
    chosen = torch.tensor([[-1.0, 1.0], [0.0, -0.5]])
    executed = codec(chosen).numpy()
    assert executed.tolist() == [[0, 1], [0.5, -0.5]]
    assert codec.encode(executed).tolist() == chosen.tolist()


def test_a_grid_takes_the_nearest_action_and_mirrors_it():
    changes = {"grid": terms.ACTION_GRID, "mirror": terms.ACTION_MIRROR}
    codec = ActionCodec(ActionFormat.of(terms.action_space()).model_copy(update=changes))
    executed = np.float32([[0.9, 0.35]])
    assert terms.ACTION_GRID[codec.encode(executed)[0]] == (0.85, 0.25)
    assert terms.ACTION_GRID[codec.encode(executed, mirrored=True)[0]] == (0.85, -0.25)


@pytest.mark.parametrize(
    "space",
    [
        spaces.Discrete(3, start=-1),
        spaces.MultiDiscrete([[2, 3], [1, 2]], start=[[0, 5], [7, -1]]),
        spaces.MultiBinary(3),
        spaces.Dict({7: spaces.Discrete(2), 1: spaces.Tuple([spaces.MultiBinary(1)] * 2)}),
    ],
    ids=str,
)
def test_every_combination_of_a_discrete_space_has_its_own_number(space):
    layout = ActionFormat.model_validate_json(ActionFormat.of(space).model_dump_json())
    codec, numbers = ActionCodec(layout), torch.arange(layout.algorithm_space.n)
    executed = codec(numbers).numpy()
    assert all(layout.for_env(action) in space for action in executed)
    assert len(np.unique(executed, axis=0)) == len(numbers)
    assert codec.encode(executed).tolist() == numbers.tolist()


def test_a_missing_bound_is_assumed_and_a_real_one_is_kept():
    most = np.finfo(np.float32).max
    low, high = np.float32([[-np.inf, -most, 5, -np.inf, 2e9], [np.inf, most, np.inf, 0, 3e9]])
    layout = ActionFormat.of(spaces.Box(low, high))
    assert (layout.low, layout.high) == ((-1, -1, 5, -2, 2e9), (1, 1, 7, 0, 3e9))


def test_actions_that_are_not_numbers_are_refused():
    with pytest.raises(UserError, match="must be numbers"):
        ActionFormat.of(spaces.Tuple([spaces.Discrete(2), spaces.Text(4)]))


def test_a_raw_frame_loses_nothing():
    space = spaces.Dict(
        colour=spaces.Box(0, 255, (2, 20, 30, 3), np.uint8),
        depth=spaces.Box(0, 65535, (16, 18), np.uint16),
        gear=spaces.Discrete(3, start=5),
        place=spaces.Box(-np.inf, np.inf, (2, 2), np.float64),
        seed=0,
    )
    layout, observation = ObservationFormat.of(space, raw=True), space.sample()
    codec = ObservationCodec(layout)
    parts = codec.decode(codec.encode([part.read(observation) for part in layout.parts]))
    assert all(map(np.array_equal, parts, observation.values(), strict=True))
