import io
import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from runtime.storage.archive import DamagedError, pack, unpack

keys = st.text(max_size=5) | st.integers() | st.sampled_from(["file", "allow_pickle", "tree.json"])
floats = st.floats(allow_nan=False, allow_subnormal=False)  # a learner here has flushed those
trees = st.recursive(
    st.none() | st.booleans() | st.integers() | floats | st.text(),
    lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(keys, inner),
    max_leaves=15,
)


@given(trees)
def test_plain_values_come_back(tree):
    assert unpack(pack(tree)) == tree


@given(st.lists(keys, unique=True, max_size=4))
def test_arrays_come_back_under_any_keys(names):
    back = unpack(pack({name: np.arange(i) for i, name in enumerate(names)}))
    assert [(name, len(array)) for name, array in back.items()] == [
        (n, i) for i, n in enumerate(names)
    ]


@given(arrays.scalar_dtypes(), arrays.array_shapes(min_dims=0, min_side=0))
def test_an_array_of_any_type_shape_and_order_comes_back(dtype, shape):
    array = np.arange(math.prod(shape)).astype(dtype).reshape(shape)
    for given_array, back in zip([array, array.T], unpack(pack([array, array.T])), strict=True):
        np.testing.assert_array_equal(back, given_array, strict=True)
        assert back.flags.writeable


def test_a_torch_optimisers_state_comes_back():
    layer = torch.nn.Linear(3, 2).bfloat16()
    optimiser = torch.optim.Adam(layer.parameters())
    layer(torch.ones(3).bfloat16()).sum().backward()
    optimiser.step()
    back = unpack(pack(optimiser.state_dict()))
    torch.testing.assert_close(back["state"], optimiser.state_dict()["state"], rtol=0, atol=0)
    assert back["param_groups"] == optimiser.state_dict()["param_groups"]


@given(st.integers(0, 10_000), st.booleans())
def test_damage_never_gives_other_values(place, cut):
    weights = np.arange(500)
    data = bytearray(pack({"weights": weights}))
    place %= len(data)
    data[place] ^= 0x10
    data = bytes(data[:place] if cut else data)
    try:
        unpack(data, only=(), verify=True)
    except DamagedError:
        return
    assert np.array_equal(unpack(data)["weights"], weights)  # the byte was zip padding


def test_a_pickle_is_not_loaded():
    file = io.BytesIO()
    tree = np.frombuffer(b'{"array": "x"}', np.uint8)
    np.savez(file, x=np.array([print], object), **{"tree.json": tree})
    with pytest.raises(DamagedError, match="OBJECT"):
        unpack(file.getvalue())
