"""Sums are the true sum rounded once, on any data and any number of ranks."""

import math
import sys

import numpy as np
import pytest
from harness import assert_same_bits, block, from_file, seeds
from oracle import reductions

HUGE, TINY = sys.float_info.max, 5e-324
KNOWN = [
    ([1e100, 1, -1e100], 1),
    ([1e308, 1e308, -1e308], 1e308),
    ([1, math.inf, 2], math.inf),
    ([-math.inf, HUGE, HUGE], -math.inf),
    ([math.inf, 1, -math.inf], math.nan),
    ([1, 2, math.nan], math.nan),
    ([-1e308, -1e308, 1], -math.inf),
    ([HUGE, 2.0**970, 0], math.inf),
    ([HUGE, 2.0**970, -TINY], HUGE),
    ([TINY, TINY, TINY], 3 * TINY),
    ([1, 2.0**-53, 0], 1),
    ([1, 2.0**-53, TINY], 1 + 2.0**-52),
    ([1 + 2.0**-52, 2.0**-53, 0], 1 + 2.0**-51),
    ([0.1, 0.2, -0.3], 2.0**-55),
    ([5, -5, 0], 0),
]


def awkward_arrays(seed):
    """A kernel is compiled for each shape and type, so the arrays have few sizes among them."""
    random = np.random.default_rng(seed)
    size = random.integers(1, 30000)

    def spread(low, high):
        return np.ldexp(random.uniform(-1, 1, size), random.integers(low, high, size, endpoint=True))

    def cancelling(values):
        return random.permutation(
            np.concatenate([values, -values, spread(-60, -40)[:3].astype(values.dtype)])
        )

    return [
        spread(0, 0) + 1e6,
        spread(-100, 100),
        spread(-1074, -1015),
        cancelling(spread(-1074, 1024)),
        cancelling(spread(1020, 1024)),
        np.sort(abs(spread(-300, 300))),
        spread(0, 0).astype(np.float32) + 1,
        spread(-149, -120).astype(np.float32),
        cancelling(spread(-149, 127).astype(np.float32)),
    ]


def sums_and_means(hyapp, arrays, kind, ranks):
    """Each array has a stage of its own, all alike, so that they can share one kernel."""
    names = [f"x{number}" for number in range(len(arrays))]
    hyapp.write_arrays(**dict(zip(names, arrays, strict=True)))
    config = from_file(kind, names)
    for x in names:
        config += f"[reduce of_{x}]\n" + block("do", [f"sum_{x} = sum({x})", f"mean_{x} = mean({x})"])
    run = hyapp.run(config, ranks=ranks, env={"OMP_NUM_THREADS": 4 - ranks % 4})
    return [np.array([run[f"{reduction}_{x}"] for x in names]) for reduction in ("sum", "mean")]


@pytest.mark.parametrize("ranks", [1, 3])
def test_cancellation_ties_overflow_and_infinities(hyapp, ranks):
    arrays = [np.array(values, np.float64) for values, _ in KNOWN]
    sums, means = sums_and_means(hyapp, arrays, "field", ranks)
    assert_same_bits(sums, np.array([total for _, total in KNOWN]))
    assert_same_bits(means, np.array([reductions.mean(values) for values in arrays]))


@pytest.mark.parametrize("seed", seeds(4, quick=[0, 1]))
def test_random_data_of_any_spread(hyapp, seed):
    arrays = awkward_arrays(seed)
    kind = "stream" if seed % 3 == 2 else "field"
    sums, means = sums_and_means(hyapp, arrays, kind, 1 + seed % 4)
    assert_same_bits(sums, np.array([reductions.exact_sum(values) for values in arrays]))
    assert_same_bits(means, np.array([reductions.mean(values) for values in arrays]))
    assert sums[:3].tolist() == [math.fsum(values) for values in arrays[:3]]


def test_millions_of_like_values_overflow_no_accumulator(hyapp):
    arrays = [np.full(5_000_001, np.nextafter(dtype(2), dtype(0))) for dtype in (np.float32, np.float64)]
    sums, means = sums_and_means(hyapp, arrays, "field", 1)
    assert sums.tolist() == [values.size * float(values[0]) for values in arrays]
    assert means.tolist() == [values[0] for values in arrays]
