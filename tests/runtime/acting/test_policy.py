import numpy as np
import pytest
import torch

from runtime import load_policy

FRAMES = np.random.default_rng(0).integers(256, size=(2, 64, 64), dtype=np.uint8)


@pytest.mark.parametrize(
    ("observation", "message"),
    [
        (FRAMES / 255, "float64.*declares uint8"),
        (FRAMES.astype(int) * 256, "int64.*declares uint8"),
        (FRAMES.transpose(1, 2, 0), r"shape \(64, 64, 2\).*declares \(2, 64, 64\)"),
        (np.array([FRAMES, FRAMES]), r"shape \(2, 2, 64, 64\)"),
        ((FRAMES, {}), "not an array of numbers"),
        (None, "not an array of numbers"),
    ],
    ids=["0 to 1", "16 bits", "channel-last", "a batch", "with the info", "nothing"],
)
def test_what_is_no_picture_of_the_robots_is_refused(observation, message):
    with pytest.raises(ValueError, match=message):
        load_policy("starter")(observation)


def test_the_same_values_in_another_type_give_the_same_action():
    policy = load_policy("starter")
    first = policy(FRAMES)
    assert not np.array_equal(policy(FRAMES), first), "it remembers its last command"
    for given in (FRAMES.astype(np.float32), FRAMES.tolist(), torch.tensor(FRAMES)):
        policy.reset()
        assert np.array_equal(policy(given), first)


def test_a_vector_in_other_units_is_refused_and_one_just_out_of_bounds_is_not(swung):
    policy = load_policy(swung)
    assert -2 <= policy([1, 0, 8.5])[0] <= 2
    with pytest.raises(
        ValueError, match=r"observation\[2\] is 170, but its space declares -8 to 8"
    ):
        policy([1, 0, 170])
    with pytest.raises(ValueError, match=r"observation\[0\] is nan"):
        policy([np.nan, 0, 0])


def test_it_acts_on_one_thread_and_leaves_the_callers_choice():
    policy, used, before = load_policy("starter"), [], torch.get_num_threads()
    layers = policy.acting.actor
    layers.register_forward_hook(lambda *_: used.append(torch.get_num_threads()))
    torch.set_num_threads(3)
    policy(FRAMES)
    assert (used, torch.get_num_threads()) == ([1], 3)
    torch.set_num_threads(before)
