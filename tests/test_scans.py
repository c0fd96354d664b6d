"""[scan]: recurrences along any axis."""

import numpy as np
import pytest
from harness import assert_same_bits, from_file
from simulation_support import Simulation


def offset(axes, axis, by):
    return "[" + ",".join(str(by if n == axis else 0) for n in range(axes)) + "]"


def test_running_sums_have_the_bits_of_cumsum(hyapp):
    u = np.random.default_rng(0).normal(size=(35, 37, 72)).astype("f4")
    hyapp.write_arrays(u=u)
    config = from_file("field", "u")
    for axis in range(3):
        config += f"[field s{axis}]\nlike = u\n[scan along{axis}]\naxis = {axis}\n"
        config += f"do = s{axis} = s{axis}{offset(3, axis, -1)} + u\n"
    for ranks in (1, 3):
        run = hyapp.run(config, ranks=ranks, env={"OMP_NUM_THREADS": 2})
        for axis in range(3):
            assert_same_bits(run[f"s{axis}"], np.cumsum(u, axis))


def test_behind_is_finished_and_ahead_is_old(hyapp):
    s = Simulation()
    cases = [
        ((70,), 0, "yes"),
        ((5, 9), 0, "no"),
        ((6, 67), 1, "yes"),
        ((3, 37, 4), -2, "no"),
        ((37, 2, 3, 2), 0, "yes"),
    ]
    for n, (shape, axis, reverse) in enumerate(cases):
        c, d, weight = f"c{n}", f"d{n}", f"weight{n}"
        s.add(c, shape, "f4")
        s.add(d, shape)
        s.add(weight, shape[-1:])
        by = {cells: offset(len(shape), axis % len(shape), cells) for cells in (-3, -1, 1, 2)}
        lines = [
            f"pivot = 3 - {weight} * {c}{by[-1]} + 0.1 * i",
            f"{c} = wrap({c} / pivot + {c}{by[2]})",
            f"{d} = wrap(({d} - {d}{by[-3]}) * {c} + {c}{by[1]} + at({weight}, -1))",
        ]
        s.stage("scan", shape, lines, axis=axis, reverse=reverse, outside=0.25, **{f"outside__{d}": -1})
    s.check(hyapp, (1, 4))


@pytest.mark.slow
def test_long_formulas_run_to_the_end_of_the_line(hyapp):
    """The longer the formula, the fewer cells a GPU's thread takes at a time, down to one."""
    s = Simulation()
    for n, (terms, axis, reverse) in enumerate([(130, 0, "no"), (130, 1, "yes"), (70, 1, "no")]):
        u = f"u{n}"
        s.add(u, (9, 70))
        behind = u + offset(2, axis, 1 if reverse == "yes" else -1)
        total = " + ".join(f"{behind} / ({m} + {u} * {u})" for m in range(2, 2 + terms))
        s.stage("scan", (9, 70), [f"{u} = wrap({u} + {total})"], axis=axis, reverse=reverse, outside=0.25)
    s.check(hyapp, (1, 2))
