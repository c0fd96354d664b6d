"""[reduce] with labels, `weight` and `window`, and scans over streams, against NumPy."""

import re

import numpy as np
import pytest
from archives import dimensions_of
from cluster_support import AT_ONCE, STOPPED, Job
from harness import assert_same_bits, block, from_file, slow_except
from oracle import reductions

random = np.random.default_rng(0)
CUBE = (random.normal(size=(41, 7, 37)) * 100).astype(np.float32)
CUBE[4, 2, 3] = CUBE[20:30, 1, 1] = np.nan
CUBE[9, 5, 8] = np.inf
WEIGHTS = random.random(CUBE.shape[1:])
LABELS = random.integers(-1, 5, CUBE.shape[1:]).astype(np.float32)
LABELS[0, 0] = np.nan
WAYS = [("field", 1, "auto"), ("field", 4, "auto"), ("stream", 1, "auto"), ("stream", 3, "root")]


def assert_agrees(found, expected, name):
    if name.endswith(("var", "std")):
        np.testing.assert_allclose(found, expected, rtol=1e-12, err_msg=name)
    else:
        assert_same_bits(found, np.asarray(expected, float), name)


def lines(names):
    return block("do", [f"{name} = {name}(x)" for name in names])


@pytest.mark.parametrize("way", slow_except([WAYS[2]], WAYS), ids=str)
def test_labels(hyapp, way):
    kind, ranks, io = way
    hyapp.write_arrays(x=CUBE, labels=LABELS)
    names = ["sum", "nanmean", "max", "nanvar", "argmin"]
    config = from_file(kind, ["x"]) + from_file("field", ["labels"])
    config += f"[reduce each]\nby = labels\ngroups = 6\n{lines(names)}"
    config += "[reducer span]\nstart = -1\nupdate = max(acc, abs(x))\nmerge = max(acc, x)\n"
    config += "[dimension bin]\nvalues = 50 to 350 by 100\n"
    config += "[reduce all]\nwhere = x < 400\nby = x // 100\ngroups = bin\n"
    config += "do = counts, total, top = sum(1), sum(float64(x) / 3), span(x)"
    run = hyapp.run(config, ranks=ranks, settings={"run.io": io})
    for name in names:
        expected = [[reductions.reduce(name, x.ravel(), LABELS.ravel() == n) for n in range(6)] for x in CUBE]
        assert_agrees(run[name], expected, name)
    bins = [CUBE[(100 * n <= CUBE) & (100 * n + 100 > CUBE)].astype(float) for n in range(4)]
    assert run["counts"].tolist() == [len(values) for values in bins]
    assert run["top"].tolist() == [values.max() for values in bins]
    assert run["total"].tolist() == [reductions.digit_sum(values / 3) for values in bins]
    assert dimensions_of(run, "counts") == [("bin", [50, 150, 250, 350])]
    assert dimensions_of(run, "sum")[1] == ("group", list(range(6)))


def test_labels_that_come_in_patches(hyapp):
    """Neighbours add to one group together, with values of any sign and size."""
    x = (random.normal(size=(300, 200)) * 10.0 ** random.choice([0] * 20 + [-30, -9, 9], (300, 200))).astype(
        "f"
    )
    x[7, 7], x[200, 100] = np.inf, np.nan
    i, j = np.indices(x.shape)
    labels = (i + j // 9) // 37 * 10 + j // 21
    hyapp.write_arrays(x=x, labels=labels.astype("f"))
    names = ["sum", "nanmean", "nanmin", "max"]
    config = (
        from_file("field", ["x", "labels"]) + "[reduce r]\nby = labels\ngroups = 80\nwhere = labels < 80\n"
    )
    run = hyapp.run(config + lines(names))
    for name in names:
        assert_agrees(run[name], [reductions.reduce(name, x[labels == n], True) for n in range(80)], name)


@pytest.mark.parametrize("label", ["3", "0.5"])
def test_a_label_that_is_no_group_fails_the_run(hyapp, label):
    config = f"[field x]\nshape = 99\n[reduce r]\nby = i == 77 ? {label} : x\ngroups = 3\ndo = s = sum(x)"
    hyapp.attempt(config).assert_failed("groups", label)


@pytest.mark.parametrize("way", slow_except([WAYS[2]], WAYS[1:3]), ids=str)
def test_weights_agree_with_xarray(hyapp, way):
    kind, ranks, io = way
    xarray = pytest.importorskip("xarray")
    hyapp.write_arrays(x=CUBE, w=WEIGHTS)
    names = ["sum", "mean", "nansum", "nanmean", "nanvar", "nanstd"]
    config = (
        from_file(kind, ["x"])
        + from_file("field", ["w"])
        + f"[reduce r]\naxis = 1, 2\nweight = w\n{lines(names)}"
    )
    run = hyapp.run(config, ranks=ranks, settings={"run.io": io})
    weighted = xarray.DataArray(CUBE.astype(float), dims=[*"tyx"]).weighted(
        xarray.DataArray(WEIGHTS, dims=[*"yx"])
    )
    for name in names:
        expected = getattr(weighted, name.removeprefix("nan"))([*"yx"], skipna=name.startswith("nan"))
        np.testing.assert_allclose(
            np.delete(run[name], 9), np.delete(expected.values, 9), rtol=1e-11, err_msg=name
        )


def test_weights_that_cancel_give_no_mean(hyapp):
    run = hyapp.run("[field x]\nshape = 3\ninit = i\n[reduce r]\nweight = i - 1\ndo = m, s = mean(x), sum(x)")
    assert np.isnan(run["m"]) and run["s"] == 2


def reduce(name, line, chosen):
    if name == "median":
        return np.median(line[chosen]) if chosen.any() else np.nan
    return reductions.reduce(name, line, chosen)


def by_windows(name, values, axis, first, last, mask=True):
    def along(line):
        line, counts, index = line.real, line.imag > 0, np.arange(len(line))
        return [reduce(name, line, counts & (index >= n + first) & (index <= n + last)) for n in index]

    both = np.empty(values.shape, complex)
    both.real, both.imag = values, mask
    return np.apply_along_axis(along, axis, both)


WINDOWS = [(0, -3, 4), (0, 2, 5), (0, -99, -1), (1, -1, 1), (2, -6, 0)]
CASES = [(*way, *window) for way, window in zip(WAYS * 3, WINDOWS * 2, strict=False)]


@pytest.mark.parametrize("case", slow_except([CASES[0], CASES[6]], CASES), ids=str)
def test_windows(hyapp, case):
    kind, ranks, io, axis, first, last = case
    values = CUBE[:, 1:6, :9] if axis < 2 else CUBE[3:10]
    hyapp.write_arrays(x=values)
    names = ["mean", "nansum", "nanmin", "argmax", "nanstd", "median"]
    config = from_file(kind, ["x"]) + f"[reduce r]\naxis = {axis}\nwindow = {first} to {last}\n{lines(names)}"
    run = hyapp.run(config, ranks=ranks, settings={"run.io": io})
    for name in names:
        assert_agrees(run[name], by_windows(name, values, axis, first, last), name)


@pytest.mark.thorough
@pytest.mark.parametrize(("kind", "ranks"), [("field", 3), ("stream", 2)])
def test_windows_of_formulas_with_masks_and_weights(hyapp, kind, ranks):
    x = CUBE[:, :3, :4].astype(float)
    hyapp.write_arrays(x=x)
    config = from_file(kind, ["x"]) + (
        "[reduce r]\naxis = 0\nwindow = -2 to 2\nwhere = i % 3 != 0\n"
        "do = a, n, d = sum(2 * x), count(x > 0), x - nanmean(x)\n     top = max(a)\n"
        "[reduce w]\naxis = 0\nwindow = -2 to 2\nweight = i + 1\ndo = m, v = nanmean(x), nanvar(x)\n"
        "[reduce after]\naxis = 0\ndo = total = nansum(m)"
    )
    run = hyapp.run(config, ranks=ranks, settings={"run.compress": "yes"})
    i = np.arange(41.0)[:, None, None] + np.zeros(x.shape)
    mask = i % 3 != 0
    assert_same_bits(run["a"], by_windows("sum", 2 * x, 0, -2, 2, mask))
    assert_same_bits(run["top"], by_windows("max", run["a"], 0, -2, 2, mask))
    assert_same_bits(run["n"], by_windows("sum", x > 0, 0, -2, 2, mask))
    np.testing.assert_array_equal(run["d"], x - by_windows("nanmean", x, 0, -2, 2, mask))
    with np.errstate(invalid="ignore"):
        w, wx, wxx = (by_windows("nansum", (i + 1) * x**power + 0 * x, 0, -2, 2) for power in range(3))
        np.testing.assert_allclose(run["m"], wx / w, rtol=1e-12)
        np.testing.assert_allclose(run["v"], wxx / w - (wx / w) ** 2, rtol=1e-9, atol=1e-9)
    np.testing.assert_allclose(run["total"], np.nansum(run["m"], 0), rtol=1e-12)


def test_a_running_sum_forgets_a_huge_value(hyapp):
    x = random.normal(size=500) * 10.0 ** random.choice([0, 0, 0, 0, 0, 0, -200, 15, 40, 300], 500)
    hyapp.write_arrays(x=x)
    run = hyapp.run(from_file("field", ["x"]) + "[reduce r]\naxis = 0\nwindow = -2 to 1\ndo = s = sum(x)")
    assert run["s"].tolist() == [reductions.digit_sum(x[max(n - 2, 0) : n + 2]) for n in range(500)]


def test_running_sums_of_float32_are_exact_whatever_turns_up_on_the_way(hyapp):
    """A GPU adds values of like sizes in a quicker way, which must end where they are not."""
    x = (1 + random.random((400, 130))).astype(np.float32)
    x[50:60, 3] = x[:, 5] = np.nan
    x[100:140, 7] = 0
    x[200, 70], x[90, 100], x[390, 129] = 1e-12, 1e30, -np.inf
    hyapp.write_arrays(x=x)
    names = ["sum", "mean", "nanmean"]
    run = hyapp.run(from_file("field", ["x"]) + f"[reduce r]\naxis = 0\nwindow = -9 to 4\n{lines(names)}")
    some = [0, 3, 5, 7, 70, 71, 100, 129]
    for name in names:
        assert_agrees(run[name][:, some], by_windows(name, x[:, some], 0, -9, 4), name)


SCANS = [("time", "no", 1), ("time", "yes", 3), ("y", "yes", 2), ("x", "no", 1)]


@pytest.mark.parametrize("scan", slow_except(SCANS[:1], SCANS), ids=str)
def test_a_scan_over_streams_is_that_over_fields(hyapp, scan):
    dimension, reverse, ranks = scan
    axis = ["time", "y", "x"].index(dimension)
    behind, further, ahead = (
        str([n * (-1 if reverse == "yes" else 1) * (a == axis) for a in range(3)]) for n in (-1, -2, 1)
    )
    config = "[dimension time]\nlength = 41\n[dimension y]\nlength = 5\n[dimension x]\nlength = 19\n"
    for kind in ("field", "stream"):
        u, s = kind + "_u", kind + "_s"
        config += (
            f"[{kind} {u}]\nshape = time, y, x\ninit = (i * j + k) % 7\n[{kind} {s}]\nlike = {u}\ninit = i\n"
        )
        config += f"[scan {kind}_scan]\naxis = {dimension}\nreverse = {reverse}\n"
        config += f"do = {s} = {s}{behind} - {s}{further} / 3 + {s}{ahead} + {u}{behind} * {u}{ahead}\n"
    run = hyapp.run(config, ranks=ranks, settings={"run.compress": reverse})
    assert_same_bits(run["stream_s"], run["field_s"])


STOPS = {
    "scan": "[stream s]\nlike = x\n[scan c]\naxis = 0\ndo = s = s[-1, 0] + x",
    "window": "[reduce r]\naxis = 0\nwindow = -3 to 2\ndo = m, n = mean(x), max(x * x)",
    "periods": "[reduce r]\nby = i // 5\ndo = m = mean(x)",
    "labels": "[reduce r]\nby = x * 5 // 1\ngroups = 5\ndo = m = std(x)",
}


@pytest.mark.slow
@pytest.mark.parametrize("case", STOPS)
def test_a_run_goes_on_from_every_stop(hyapp, case):
    stream = "[stream x]\nshape = 36, 30000\ntype = float32\ninit = rand()\n"  # several batches on a GPU too
    job = Job(hyapp, f"[params]\nwork = 1\n{stream}{STOPS[case]}\n")
    env = {"HYAPP_WINDOW": 2 * 30000 * 64} if case == "periods" else {}  # two groups at a time
    for stops in range(30):
        run = job.attempt(*AT_ONCE, ranks=2 if stops % 3 == 1 else 1, env=env)
        if run.status != STOPPED:
            break
    assert stops >= 2
    job.assert_complete(run)


@pytest.mark.host
@pytest.mark.parametrize("case", ["scan", "window"])
def test_memory_does_not_grow_with_the_stream(hyapp, case):
    def memory(tasks):
        plan = hyapp.run(f"[stream x]\nshape = {tasks}, 100000\n{STOPS[case]}", "--check").stdout
        return re.search(r"memory per rank: (.*)", plan)[1]

    assert memory(1000) == memory(100000)


REFUSED = {
    "groups = 3\ndo = m = sum(x)": "needs a 'by'",
    "by = x\ndo = m = sum(x)": "'groups'",
    "by = x\ngroups = 3\ndo = m = median(x)": "cannot go by labels",
    "weight = x\ndo = m = median(x)": "does not go with 'weight'",
    "weight = x\ndo = m = var(x, ddof=1)": "no 'ddof'",
    "window = 3\naxis = 0\ndo = m = sum(x)": "two ends",
    "window = 3 to 1\naxis = 0\ndo = m = sum(x)": "ends before",
    "window = -1 to 1\ndo = m = sum(x)": "one 'axis'",
    "window = -1 to 1\naxis = 1\nboundary = periodic\ndo = m = sum(x)": "cut off at the ends",
    "window = -1 to 1\nby = i\ndo = m = sum(x)": "not both",
    "window = -1 to 1\naxis = 0\ndo = m = sum(x)\n  m = sum(m)": "another name",
}


@pytest.mark.host
@pytest.mark.parametrize(("keys", "words"), REFUSED.items(), ids=REFUSED.values())
def test_refused(hyapp, keys, words):
    hyapp.attempt(f"[stream x]\nshape = 4, 5\n[reduce r]\n{keys}", "--check").assert_error(words)
