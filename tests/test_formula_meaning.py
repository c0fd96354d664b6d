"""What formulas mean where a slip would be silent: at sides, with NaN, when nested, at bad indices."""

import numpy as np
import pytest
from harness import assert_same_bits, block, from_file, slow_except
from oracle.boundaries import neighbours, read
from oracle.reductions import digit_sum
from simulation_support import Simulation

random = np.random.default_rng(0)


@pytest.mark.parametrize(
    "boundary",
    slow_except(
        ["constant:fixed, odd:nearest"],
        ["constant:fixed, odd:nearest", "periodic, reflect", "odd, constant", "mirror:nearest, periodic"],
    ),
)
def test_a_shifted_value_is_shifted_as_an_array_of_it_would_be(hyapp, boundary):
    a, wide, row, top = (random.random(shape) for shape in [(9, 7), (7, 19), (7,), (1, 7)])
    values = {
        "at(a, i, j)": a,
        "at(a, -1 - i, j)": a[::-1],
        "at(wide, j, 2 * i + 1)": wide.T[1::2],
        "at(a, (i + 2) % ni, j)": np.roll(a, -2, 0),
        "at(row, j)": np.broadcast_to(row, a.shape),
        "(1 * row)": np.broadcast_to(row, a.shape),
        "(1 * top)": np.broadcast_to(top, a.shape),
    }
    shifts = {
        "{}[-1,2]": (-1, 2),
        "{}[2,-1]": (2, -1),
        "({}[-3,1])[2,-1]": (-1, 0),
        "({}[1,0])[-1,0]": (0, 0),
    }
    lines, expected = [], {}
    for formula, array in values.items():
        for text, offsets in shifts.items():
            shifted, inside = read(array, offsets, boundary.split(", "), 0.25)
            lines.append(f"r{len(lines)} = {text.format(formula)}")
            expected[lines[-1]] = np.where(inside, shifted, 0)
    hyapp.write_arrays(a=a, wide=wide, row=row, top=top)
    config = from_file("field", ["a", "wide", "row", "top"])
    config += f"[field {', '.join(line.split()[0] for line in lines)}]\nlike = a\n"
    config += f"[stencil work]\nboundary = {boundary}\n" + "outside = 0.25\n" * ("constant" in boundary)
    run = hyapp.run(config + block("do", lines), ranks=4, settings={"run.split": "2, 2"})
    for line, array in expected.items():
        assert_same_bits(run[line.split()[0]], array, line)


@pytest.mark.slow
def test_a_fixed_side_skips_whole_statements_and_broadcast_arrays_in_fused_steps(hyapp):
    s, shape = Simulation(), (11, 67)
    s.add("u v", shape)
    s.add("row", shape[1:])
    lines = [
        "left, right = u[0,-1], u[0,1]",
        "v, u = u, wrap(v + right + (row * 2)[1,0])",
        "v = wrap(v + left + (row * u)[-2,0])",
    ]
    s.stage("stencil", shape, lines, steps=4, boundary="constant:fixed, fixed", outside=0.3)
    s.check(hyapp, (3,), env={"HYAPP_FUSE": 2})


def test_a_shifted_element_keeps_its_own_boundary_and_the_values_it_was_written_with(hyapp):
    u = random.random(9)
    hyapp.write_arrays(u=u)
    config = """
        [field ahead, sums, between]
        like = u
        [stencil work]
        boundary   = fixed
        boundary.u = reflect:constant
        outside.u  = 5
        do =
            own = at(u, i)
            s = 0
            for m = 1 to 2
                s += m * at(u, i)
            end
            u = 0
            ahead = own[2] + 0 * u[1]
            sums = s[-2]
            between = interp(ahead, i + 0)[1]
    """
    run, near = hyapp.run([from_file("field", "u"), config], ranks=2), neighbours(u, "reflect:constant", 5)
    assert_same_bits(run["ahead"], near(2))
    assert_same_bits(run["sums"], near(-2) + 2 * near(-2))
    assert_same_bits(run["between"], np.append(near(2)[1:], 0))


def test_nan_selects_nothing_and_is_not_counted(hyapp):
    mask, other = np.array([[1, 0, np.nan], [2, 0, 1]]), np.array([[1, 1, 1], [np.nan, 0, 1]], "f4")
    hyapp.write_arrays(mask=mask, other=other, a=2.0 ** np.arange(6).reshape(2, 3))
    selected = {
        "mask": 1 + 8 + 32,
        "not mask": 2 + 16,
        "mask and other": 1 + 32,
        "mask or other": 63 - 16,
        "not (not mask or a < 2)": 8 + 32,
        "mask != 0": 1 + 4 + 8 + 32,
    }
    config = from_file("field", ["mask", "other", "a"])
    config += "".join(
        f"[reduce r{n}]\nwhere = {text}\ndo = s{n} = sum(a)\n" for n, text in enumerate(selected)
    )
    config += "[reduce rows]\naxis = 1\ndo = counts, anys, alls = count(mask), any(mask), all(mask)\n"
    config += "[reduce known]\nwhere = i == 1\ndo = some, unknown = count(mask), any(other)\n"
    run = hyapp.run(config, ranks=2)
    assert [run[f"s{n}"] for n in range(len(selected))] == list(selected.values())
    found = [*run["counts"], *run["anys"], *run["alls"], run["some"], run["unknown"]]
    np.testing.assert_array_equal(found, [np.nan, 2, np.nan, 1, np.nan, 0, 2, np.nan])


@pytest.mark.parametrize(("kind", "ranks"), [("field", 3), pytest.param("stream", 2, marks=pytest.mark.slow)])
def test_a_nested_reduction_broadcasts_back_along_its_own_axes(hyapp, kind, ranks):
    z, w = random.random((4, 4, 4)), random.random(4)
    hyapp.write_arrays(z=z, y=z[:3], w=w)
    config = """
        [functions]
        spread(x, centre) = sum((x - centre)**2)
        [reduce along]
        axis = 1
        do =
            nested  = spread(z, mean(z))
            top     = max(y)
            top    += 1
            named   = sum(top * w - y)
            robust  = median(abs(z - median(z)))
            twice   = max(mean(z))
            ratio   = top / min(y)
        [reduce groups]
        by = j % 2
        do = grouped = max(z - mean(z))
    """
    run = hyapp.run([from_file(kind, "zy"), from_file("field", "w"), config], ranks=ranks)
    top, halves = z[:3].max(1) + 1, [z[:, half::2] for half in (0, 1)]
    expected = {
        "nested": 4 * z.var(1),
        "named": (top[:, None] * w - z[:3]).sum(1),
        "robust": np.median(abs(z - np.median(z, 1, keepdims=True)), 1),
        "twice": z.mean(1).max(1),
        "ratio": top / z[:3].min(1),
        "grouped": np.stack([half.max(1) - half.mean(1) for half in halves], 1),
    }
    for name, values in expected.items():
        np.testing.assert_allclose(run[name], values, 1e-13, err_msg=name)


def test_sums_of_a_scatter_and_of_a_farm_round_once(hyapp):
    values = np.array([0.003025512728869806, 0.0037521885935278827, 0.003389490361114548])
    hyapp.write_arrays(a=values)
    config = """
        [field bin]
        shape = 1
        [loop scatter]
        do = at(bin, 0) += a
        [reduce pick]
        do = each = at(a, tasks)
        [farm tasks]
        stages = pick
        tasks  = 3
        sum    = each
    """
    run = hyapp.run([from_file("field", "a"), config])
    assert run["bin"][0] == run["each"] == digit_sum(values)


ARRAYS = "[field u]\nshape = 4\ninit = i - 1\n[reduce first]\ndo = low = min(u)\n"
BAD = {
    "a read": ("[loop work]\ndo = u = at(u, u)", "index -1 ", "'%'"),
    "a write": ("[loop work]\ndo = at(u, u) += 1", "index -1 ", "'%'"),
    "a result": ("[reduce work]\ndo = last = at(u, low)", "index -1 ", "'%'"),
    "a random number": ("[loop work]\ndo = u = at(u, floor(rand() - 1))", "index -1 ", "'%'"),
    "a later iteration": (
        "[loop work]\ndo =\n  p = 0\n  for m = 1 to 2\n    p = float64(0) + at(u, p)\n  end\n  u = p",
        "index -1 ",
        "'%'",
    ),
    "a position to read": ("[loop work]\ndo = u = interp(u, 2.25 * u + 1.25)", "index 5.75 ", "'boundary'"),
    "a position to write": ("[loop work]\ndo = interp(u, u - 0.5) += 1", "index -1.5 ", "'boundary'"),
}


@pytest.mark.parametrize("name", slow_except(["a write", "a position to read"], BAD))
def test_an_index_from_data_must_lie_in_the_array(hyapp, name):
    stage, *words = BAD[name]
    hyapp.attempt(ARRAYS + stage + "\n").assert_error("'work'", *words, status=1)


def test_other_indices_count_from_the_end_and_positions_may_lie_a_cell_outside(hyapp):
    config = """
        [params]
        back = 2
        [field v, x]
        like = u
        [stencil work]
        steps  = 2
        finite = no
        do =
            v = at(u, i - back) + 10 * at(u, -1 - step) + 100 * at(u, u % 4) + (u >= 0 ? at(u, u) : 0)
            x = interp(u, i == 1 ? nan : u < 0 ? u : 2 * u) + (i > 3 ? interp(u, 100 * u) : 0)
    """
    run, u = hyapp.run([ARRAYS, config]), np.arange(4.0) - 1
    assert_same_bits(run["v"], np.roll(u, 2) + 10 * u[-2] + 100 * np.roll(u, 1) + [0, -1, 0, 1])
    assert_same_bits(run["x"], np.array([-1, np.nan, 1, 2]))
