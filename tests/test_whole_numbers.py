"""Operations that kernels compute in another way than they are written: whole numbers as integers, remainders
without fmod, extremes by one instruction, and dear operations only where a choice needs them."""

import itertools

import numpy as np
import pytest
from harness import assert_same_bits, block, from_file
from oracle import formula, philox

SHAPE = 13, 70
i, j = np.indices(SHAPE).astype(np.float64)
EDGES = [
    0,
    0.3,
    0.5,
    1,
    1.5,
    3,
    69,
    69.5,
    2**23 + 1,
    2**24,
    2**30,
    2**31,
    2**32 + 5,
    2**53,
    1e-40,
    3e38,
    np.inf,
]
X = np.resize([*EDGES, *(-np.array(EDGES, float)), np.nan], SHAPE).astype(np.float32)
ROW = np.arange(1, 71, dtype=np.float32)


def clipped(index):
    return np.where(np.isnan(index), -1, ROW[np.clip(np.nan_to_num(index), 0, 69).astype(int)])


with np.errstate(all="ignore"):
    WHOLE = {
        "(i + j) % 2": (i + j) % 2,
        "(3 * i - 7 * j) % 11 + (j - 40) // 3": (3 * i - 7 * j) % 11 + (j - 40) // 3,
        "(j - 40) * (i - 5) // 7": (j - 40) * (i - 5) // 7,
        "-j // 4": -j // 4,
        "1 / float32(-i * j)": 1 / (-i * j).astype(np.float32),
        "float32(j * 300001 + i) + 1": (j * 300001 + i).astype(np.float32) + np.float32(1),
        "(j * 40000001 - i) % 1000": (j * 40000001 - i) % 1000,
        "abs(j - 30) < 2 * i or min(i, j) == max(3, j - 60)": (abs(j - 30) < 2 * i)
        | (np.minimum(i, j) == np.maximum(3, j - 60)),
        "round(j / 2) == ceil(i * 1.7) + trunc(-j / 9)": np.round(j / 2)
        == np.ceil(i * 1.7) + np.trunc(-j / 9),
        "floor(x) >= j": np.floor(X) >= j,
        "isnan(x) ? -1 : at(row, clip(floor(x) + j - 1, 0, 69))": clipped(
            np.floor(X) + j.astype(np.float32) - np.float32(1)
        ),
        "at(row, floor(x) >= 0 and x < 70 ? floor(x) : 3)": clipped(
            np.where((X >= 0) & (X < 70), np.floor(X), 3)
        ),
    }


@pytest.mark.parametrize("ranks", [1, 3])
def test_whole_numbers_have_the_values_of_float64(hyapp, ranks):
    hyapp.write_arrays(x=X, row=ROW)
    names = [f"r{n}" for n in range(len(WHOLE))]
    config = from_file("field", ["x", "row"]) + f"[field {', '.join(names)}]\nshape = 13, 70\n[loop all]\n"
    run = hyapp.run(config + block("do", map("{} = {}".format, names, WHOLE)), ranks=ranks)
    for name, (text, expected) in zip(names, WHOLE.items(), strict=True):
        assert_same_bits(run[name], expected.astype(np.float64), text)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_remainders_and_extremes(hyapp, dtype):
    random = np.random.default_rng(0)
    a, b = np.array(list(itertools.product(X.flat[:35], repeat=2)), dtype).T
    # Next to a multiple, the quotient rounds to a whole number.
    divisors = random.normal(size=4000).astype(dtype)
    multiples = divisors * np.floor(2 ** random.uniform(0, np.finfo(dtype).nmant + 3, 4000)).astype(dtype)
    a = np.concatenate([a, np.nextafter(multiples, random.choice([-np.inf, np.inf], 4000).astype(dtype))])
    b = np.concatenate([b, divisors])
    with np.errstate(all="ignore"):
        expected = {"fmod": np.fmod(a, b), "mod": np.mod(a, b), "floor_divide": np.floor_divide(a, b)}
    expected |= {"max": formula.maximum(a, b), "min": formula.minimum(a, b)}
    hyapp.write_arrays(a=a, b=b)
    config = from_file("field", "ab") + "".join(f"[field {name}_]\nlike = a\n" for name in expected)
    run = hyapp.run(config + "[loop all]\n" + block("do", [f"{name}_ = {name}(a, b)" for name in expected]))
    for name, values in expected.items():
        assert_same_bits(run[f"{name}_"], values, name)


@pytest.mark.parametrize("ranks", [1, 4])
def test_draws_under_conditions(hyapp, ranks):
    lines = [
        "a = i % 2 and rand() < 0.5 ? 1 : 2",
        "b = i < 4 ? rand() : (j > 50 or rand() < 0.3 ? -1 : rand())",
        "both = rand()",
        "c = (i < 6 ? both : 0) + (j < 9 ? (i < 6 ? 0 : both) : 0)",
        "late = rand()",
        "d = i > 8 ? late : 0",
    ]
    run = hyapp.run("[field a, b, c, d]\nshape = 13, 70\n[loop draw]\n" + block("do", lines), ranks=ranks)
    r = [philox.rand(SHAPE, "draw", ordinal=n) for n in range(6)]
    assert_same_bits(run["a"], np.where((i % 2 == 1) & (r[0] < 0.5), 1.0, 2.0))
    assert_same_bits(run["b"], np.where(i < 4, r[1], np.where((j > 50) | (r[2] < 0.3), -1, r[3])))
    assert_same_bits(run["c"], np.where((i < 6) | (j < 9), r[4], 0))
    assert_same_bits(run["d"], np.where(i > 8, r[5], 0))
