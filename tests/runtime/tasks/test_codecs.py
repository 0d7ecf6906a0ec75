import numpy as np
import pytest
import torch
from gymnasium import spaces

from runtime.errors import UserError
from runtime.tasks import driving
from runtime.tasks.codecs import ActionCodec, ObservationCodec
from runtime.tasks.formats import ActionFormat, ObservationFormat

PICTURE = np.random.default_rng(0).integers(256, size=(3, 20, 30), dtype=np.uint8)


def encode(space, observation):
    return ObservationCodec(ObservationFormat.of(space)).encode(observation)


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
    codec = ActionCodec(ActionFormat.of(driving.action_space()))
    chosen = torch.tensor([[-1.0, 1.0], [0.0, -0.5]])
    executed = codec(chosen).numpy()
    assert executed.tolist() == [[0, 1], [0.5, -0.5]]
    assert codec.encode(executed).tolist() == chosen.tolist()


def test_a_grid_takes_the_nearest_action_and_mirrors_it():
    changes = {"grid": driving.ACTION_GRID, "mirror": driving.ACTION_MIRROR}
    codec = ActionCodec(ActionFormat.of(driving.action_space()).model_copy(update=changes))
    executed = np.float32([[0.9, 0.35]])
    assert driving.ACTION_GRID[codec.encode(executed)[0]] == (0.85, 0.25)
    assert driving.ACTION_GRID[codec.encode(executed, mirrored=True)[0]] == (0.85, -0.25)


@pytest.mark.parametrize("space", [spaces.Box(-np.inf, np.inf, (1,)), spaces.MultiDiscrete([2, 2])])
def test_actions_that_cannot_be_scaled_are_refused(space):
    with pytest.raises(UserError, match="Discrete or a bounded Box"):
        ActionFormat.of(space)
