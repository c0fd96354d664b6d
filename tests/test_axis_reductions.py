"""[reduce] with `axis`: the results are fields, with the same bits on any number of ranks."""

import math

import numpy as np
import pytest
from harness import assert_same_bits, block, from_file
from oracle import reductions

random = np.random.default_rng(0)
CUBE = random.normal(size=(11, 6, 35)) * 10.0 ** random.integers(-3, 4, (11, 6, 35))
CUBE[4, 2, 3] = np.nan
ARRAYS = {"cube": CUBE, "frames": CUBE.astype(np.float32)}

SELECTING = ("min", "max", "argmin", "argmax", "count", "any", "all", "normmax", "nanmin", "nanmax")
# Stage: array, axes, keepdims, reductions.
STAGES = {
    "down": ("cube", (0,), False, reductions.NAMES),
    "along": ("cube", (-1,), True, ("sum", "std", "argmax", "nanmean")),
    "middle": ("frames", (1,), False, ("mean", "min", "argmin")),
    "outer": ("frames", (0, 2), True, ("nansum", "var", "argmax")),
}
CASES = [(stage, name) for stage, (*_, names) in STAGES.items() for name in names]

USES = """
    [reducer peak]
    start  = -inf
    update = max(acc, x)

    [reduce filtered]
    axis  = 0
    where = cube > 0
    do =
        positive = sum(cube)
        share    = count(cube) / 11
        highest  = peak(cube)

    [field anomaly]
    like = cube

    [loop subtract]
    do = anomaly = cube - down_mean - along_sum

    [reduce of_a_result]
    do = most = max(share)
"""


@pytest.fixture(scope="module")
def runs(module_hyapp):
    module_hyapp.write_arrays(**ARRAYS)
    config = from_file("field", ["cube"]) + from_file("stream", ["frames"])
    for stage, (array, axes, keepdims, names) in STAGES.items():
        config += f"[reduce {stage}]\naxis = {', '.join(map(str, axes))}\n"
        config += f"keepdims = {'yes' if keepdims else 'no'}\n"
        config += block("do", [f"{stage}_{name} = {name}({array})" for name in names])
    return [
        module_hyapp.run(
            [config, USES], ranks=ranks, settings={"run.io": io}, env={"OMP_NUM_THREADS": threads}
        )
        for ranks, io, threads in ((4, "parallel", 1), (3, "root", 2), (1, "auto", 3))
    ]


def along_axes(name, array, axes, keepdims):
    moved = np.moveaxis(array, axes, range(-len(axes), 0))
    lines = moved.reshape(*moved.shape[: -len(axes)], -1)
    found = np.apply_along_axis(lambda line: reductions.reduce(name, line), -1, lines)
    return np.expand_dims(found, axes) if keepdims else found


@pytest.mark.parametrize(("stage", "name"), CASES)
def test_reduction_along_axes(runs, stage, name):
    array, axes, keepdims, _ = STAGES[stage]
    found, expected = runs[0][f"{stage}_{name}"], along_axes(name, ARRAYS[array], axes, keepdims)
    if name in SELECTING:
        assert_same_bits(found, expected)
    else:
        assert (found.shape, found.dtype) == (expected.shape, np.float64)
        np.testing.assert_allclose(found, expected, rtol=1e-13)
    for other in runs[1:]:
        assert_same_bits(other[f"{stage}_{name}"], found)


def test_where_formulas_and_reducers_along_an_axis(runs):
    run, chosen = runs[0], CUBE > 0
    np.testing.assert_allclose(run["positive"], CUBE.sum(0, where=chosen), rtol=1e-14)
    assert_same_bits(run["share"], chosen.sum(0) / 11)
    assert_same_bits(run["highest"], CUBE.max(0, where=chosen, initial=-np.inf))


def test_later_stages_read_the_results_as_fields(runs):
    for run in runs:
        assert_same_bits(run["anomaly"], CUBE - run["down_mean"] - run["along_sum"])
        assert run.results == {"most": run["share"].max()}


@pytest.mark.parametrize(("kind", "ranks"), [("field", 3), ("stream", 2)])
def test_every_number_of_axes_and_a_cut_in_each_place(hyapp, kind, ranks):
    """No value is 0, so a cell read beyond a slab or a batch shows."""
    cases = [((2050,), (0,)), ((7, 1), (0, 1)), ((1, 9), (1,)), ((5, 2, 1, 3), (0, 3))]
    arrays = {f"a{n}": random.integers(1, 1000, shape).astype(float) for n, (shape, _) in enumerate(cases)}
    hyapp.write_arrays(**arrays)
    config = from_file(kind, arrays)
    for name, (_, axes) in zip(arrays, cases, strict=True):
        config += f"[reduce of_{name}]\naxis = {', '.join(map(str, axes))}\nkeepdims = yes\n"
        config += block("do", [f"{name}_{how} = {how}({name})" for how in ("mean", "min")])
    run = hyapp.run(config, ranks=ranks)
    for (name, values), (_, axes) in zip(arrays.items(), cases, strict=True):
        assert_same_bits(run[f"{name}_mean"], values.mean(axes, keepdims=True))
        assert_same_bits(run[f"{name}_min"], values.min(axes, keepdims=True))


def test_truth_and_products_along_an_axis(hyapp):
    grid = np.random.default_rng(0).integers(-2, 3, (5, 6)).astype(np.float64)
    grid[:, 0], grid[:, 1] = 0, 1  # so that any() and all() give both answers
    cases = {
        "any(grid)": grid.any(0),
        "all(grid)": grid.all(0),
        "count(grid)": np.count_nonzero(grid, 0),
        "prod(grid + 3)": (grid + 3).prod(0),
        "dot(grid, grid + i)": (grid * (grid + np.arange(5)[:, None])).sum(0),
    }
    hyapp.write_arrays(grid=grid)
    lines = [f"r{number} = {formula}" for number, formula in enumerate(cases)]
    run = hyapp.run([from_file("field", ["grid"]), "[reduce down]\naxis = 0\n", block("do", lines)], ranks=2)
    for number, (formula, expected) in enumerate(cases.items()):
        assert_same_bits(run[f"r{number}"], expected.astype(np.float64), formula)


def test_a_sum_along_an_axis_keeps_78_bits_below_its_largest_value(hyapp):
    values = np.random.default_rng(1).normal(size=(50, 4))
    cancelling = np.vstack([1e6 * values, np.round(values, 3), -1e6 * values])
    ends = np.array([[2.0**70, 1e40], [1.5, 1.5], [-(2.0**70), -1e40]])
    hyapp.write_arrays(cancelling=cancelling, ends=ends)
    stage = "[reduce down]\naxis = 0\n" + block("do", ["rest = sum(cancelling)", "small = sum(ends)"])
    run = hyapp.run([from_file("field", ["cancelling", "ends"]), stage], ranks=3)
    exact = [math.fsum(column) for column in cancelling.T]
    bound = len(cancelling) * abs(cancelling).max() * 2.0**-78
    np.testing.assert_allclose(run["rest"], exact, rtol=2.0**-52, atol=bound)
    assert run["small"].tolist() == [1.5, 0]
