"""In a repeat, a stage does the first pass of the reduce after it."""

import numpy as np
import pytest
from harness import from_file
from oracle import reductions
from stencil_support import Stencil, assert_fields, random_fields, run_in_pieces

RIGHT_SIDE = random_fields("r", (7, 66))["r"]
PRODUCT = Stencil("product", ["q = 6 * p - p[-1,0] - p[1,0] - p[0,-1] - p[0,1]"], 1, "constant")
SOLVER = f"""
[params]
tolerance = 1e-6
[field x, q]
like = r
[reduce begin]
do = rr = dot(r, r)
{PRODUCT.section()}
[reduce length]
do = alpha = rr / dot(p, q)
[loop advance]
do =
    x += alpha * p
    r -= alpha * q
[reduce turn]
do =
    beta = dot(r, r) / rr
    rr   = dot(r, r)
[loop direct]
do = p = r + beta * p
[repeat solve]
stages = product, length, advance, turn, direct
steps  = 50
until  = rr < tolerance
"""
# Beyond the sides lies 0, or the operator would not be linear.
CONFIG = [from_file("field", "rp"), SOLVER.replace("outside = 0.375\n", "")]


def conjugate_gradients(tolerance):
    x, r, p, rounds = np.zeros_like(RIGHT_SIDE), RIGHT_SIDE, RIGHT_SIDE, 0
    rr = reductions.dot(r, r)
    while rr >= tolerance:
        around = np.pad(p, 1)
        q = 6 * p - around[:-2, 1:-1] - around[2:, 1:-1] - around[1:-1, :-2] - around[1:-1, 2:]
        alpha = rr / reductions.dot(p, q)
        x, r = x + alpha * p, r - alpha * q
        beta, rr = reductions.dot(r, r) / rr, reductions.dot(r, r)
        p, rounds = r + beta * p, rounds + 1
    return {"x": x, "r": r, "p": p, "q": q}, {"rr": rr, "alpha": alpha, "beta": beta}, rounds


def assert_solved(run, tolerance):
    fields, results, rounds = conjugate_gradients(tolerance)
    assert_fields(run, fields)
    assert run.results == results == {name: run[name] for name in results}
    assert run.attributes("solve")["steps"] == rounds > 1
    assert run.attributes("solve")["converged"]
    assert run.attributes("product")["steps"] == 1
    assert all(run.attributes(stage)["seconds"] > 0 for stage in ("product", "length", "advance", "turn"))
    assert not run.warnings_about("never")


@pytest.mark.parametrize("ranks", [1, 4])
def test_conjugate_gradients(hyapp, ranks):
    hyapp.write_arrays(r=RIGHT_SIDE, p=RIGHT_SIDE)
    assert "with the sums of the next stage" in hyapp.run(CONFIG, "--check").stdout
    assert_solved(hyapp.run(CONFIG, ranks=ranks), 1e-6)


def test_a_stop_between_a_stage_and_its_reduce_loses_no_sum(hyapp):
    hyapp.write_arrays(r=RIGHT_SIDE, p=RIGHT_SIDE)
    assert_solved(run_in_pieces(hyapp, CONFIG, ranks=(1, 1, 2), settings={"tolerance": 1}), 1)


START = random_fields("u before", (7, 65), "float32") | random_fields("wide", (7, 65))
START |= random_fields("weight", 65)
STIR = Stencil("stir", ["new = 0.5 * (wide[1,0] + u[0,-1])", "before = u", "u = new"])
MASKED = """
    [reduce look]
    where = u > level
    do =
        cells  = count(u)
        total  = sum(u * weight + j)
        peak   = argmax(before)
        spread = var(u)
        level  = mean(before)
    [repeat again]
    stages = stir, look
    steps  = 3
"""


@pytest.mark.parametrize("in_pieces", [False, True])
def test_masks_and_folds_see_stored_values_and_earlier_results(hyapp, in_pieces):
    """`u` is rounded as it is stored, keeps its fixed sides, and hands its buffer to `before`."""
    hyapp.write_arrays(**START)
    config = [from_file("field", START), "[reduce begin]\ndo = level = 0.25\n", STIR.section(), MASKED]
    run = run_in_pieces(hyapp, config) if in_pieces else hyapp.run(config, ranks=3)
    fields, level = START, 0.25
    for _ in range(3):
        fields = STIR.after(fields)
        chosen = fields["u"] > np.float32(level)
        level = reductions.reduce("mean", fields["before"], chosen)
    assert_fields(run, fields, "u before")
    assert run.results == {
        "cells": chosen.sum(),
        "total": reductions.reduce("sum", fields["u"] * fields["weight"] + np.arange(65), chosen),
        "peak": reductions.reduce("argmax", fields["before"], chosen),
        "spread": reductions.reduce("var", fields["u"], chosen),
        "level": level,
    }


def test_a_reduce_that_also_runs_alone_or_takes_some_elements(hyapp):
    config = """
        [reduce begin]
        do = total = 0
        [loop double]
        do = u *= 2
        [reduce add]
        do = total = total + sum(u)
        [loop lift]
        do = u += 1
        [reduce some]
        offset = 2
        stride = 3
        count  = 4
        do     = part = sum(u)
        [repeat again]
        stages = add, double, add, add, lift, some
        steps  = 2
    """
    u, total = np.arange(35.0).reshape(7, 5), 0
    hyapp.write_arrays(u=u)
    for _ in range(2):
        u, total = 2 * u + 1, total + 5 * u.sum()
    run = hyapp.run([from_file("field", "u"), config], ranks=2)
    assert run.results == {"total": total, "part": u.ravel()[2:14:3].sum()}


# What lies between the loops, what the later one does, and whether `x += a * p` may wait for it.
POSTPONING = {
    "free": ("b = max(r)", "p = r + b * p", True),
    "x is read between": ("b = max(x)", "p = r + b * p", False),
    "its factor changes": ("a = max(r)", "p = r + a * p", False),
    "x is read later": ("b = max(r)", "p = x + b * p", False),
    "p is not read later": ("b = max(r)", "p = r * b", False),
}


@pytest.mark.parametrize("case", POSTPONING)
def test_a_store_waits_for_a_later_loop_only_if_nothing_notices(hyapp, case):
    between, later, waits = POSTPONING[case]
    fields = random_fields("x r p", (7, 66))
    hyapp.write_arrays(**fields)
    config = f"""
        [params]
        half = 0.5
        [reduce begin]
        do =
            a = 0.25
            b = 0.75
        [loop early]
        do =
            x += a * p * half
            r -= a * r
        [reduce look]
        do = {between}
        [loop late]
        do = {later}
        [repeat again]
        stages = early, look, late
        steps  = 3
    """
    run = hyapp.run([from_file("field", fields), config], "--dump", "dump")
    names = {**fields, "a": 0.25, "b": 0.75, "max": np.max}
    exec(f"for _ in range(3): x = x + a * p * 0.5; r = r - a * r; {between}; {later}", names)
    assert_fields(run, names, "x r p")
    plan = (hyapp.folder / "dump" / "rank-0000.log").read_text().split("the plan of late")[1]
    assert ("x goes into" in plan) == waits
