"""[reduce] with a `by` that changes at every index. Whole numbers keep NumPy's sums exact."""

import numpy as np
import pytest
from harness import assert_same_bits, block, from_file

random = np.random.default_rng(0)


def by_groups(function, x, axes, axis, keys):
    groups = [function(np.compress(keys == key, x, axis), axes, keepdims=True) for key in np.unique(keys)]
    return np.concatenate(groups, axis).squeeze(tuple(a for a in axes if a != axis)).astype(np.float64)


@pytest.mark.parametrize(
    ("kind", "ranks", "split"),
    [
        ("field", 1, ""),
        pytest.param("field", 4, "[run]\nsplit = 1, 2, 2\n", marks=pytest.mark.slow),
        pytest.param("stream", 1, "", marks=pytest.mark.slow),
        pytest.param("stream", 2, "", marks=pytest.mark.slow),
    ],
)
def test_groups_between_other_axes(hyapp, kind, ranks, split):
    x = random.integers(-99, 99, (300, 21, 38)).astype(np.float32)
    hyapp.write_arrays(x=x)
    stages = [((0,), 0), ((0, 1, 2), 1), ((1, 2), 1), ((2,), 2)]
    config = split + from_file(kind, "x")
    for n, (axes, axis) in enumerate(stages):
        config += f"[reduce stage{n}]\nby = {'ijk'[axis]}**2 % 7\naxis = {', '.join(map(str, axes))}\n"
        config += block("do", [f"total{n} = sum(x)", f"least{n} = min(x + {'ijk'[axis]})"])
    run = hyapp.run(config, ranks=ranks, env={"OMP_NUM_THREADS": 2})
    for n, (axes, axis) in enumerate(stages):
        index = np.indices(x.shape)[axis]
        keys = np.arange(x.shape[axis]) ** 2 % 7
        assert_same_bits(run[f"total{n}"], by_groups(np.sum, x.astype("f8"), axes, axis, keys))
        assert_same_bits(run[f"least{n}"], by_groups(np.min, x + index, axes, axis, keys))


def test_an_axis_too_long_for_one_list(hyapp):
    x = random.integers(-99, 99, 2**20 + 2**19 + 3).astype(np.float32)
    hyapp.write_arrays(x=x)
    run = hyapp.run(from_file("field", "x") + "[reduce cycle]\nby = i % 3\ndo = total = sum(x)\n")
    assert_same_bits(run["total"], x.reshape(-1, 3).sum(0, np.float64))
