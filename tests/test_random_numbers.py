"""rand() and randn() follow their fixed sequence, wherever they are called."""

import numpy as np
import pytest
from harness import assert_same_bits
from oracle.philox import rand, randn

SHAPE = (7, 45)
SEED = 2**40 + 5

CONFIG = """
    [run]
    seed = 2**40 + 5

    [functions]
    twice(x) = x + x
    noise(x) = x * rand()

    [field first, second]
    shape = 7, 45
    init  = rand()
    save  = yes

    [field normal, once, each, looped, stepped, repeated]
    shape = 7, 45

    [field narrow]
    shape = 7, 45
    type  = float32

    [stream generated]
    shape = 7, 45
    init  = rand()

    [stream mapped]
    like = generated

    [loop draw]
    do =
        narrow = rand()
        normal = randn()
        once   = twice(rand())
        each   = noise(1) - noise(2)
        s = 0
        for m = -1 to 0
            for q = 3 to 4
                s += rand()
            end
        end
        looped = s

    [stencil walk]
    steps    = 5
    boundary = periodic
    do       = stepped = stepped[1,-1] + rand()

    [stencil shake]
    steps = 2
    do    = repeated += rand()

    [repeat inner]
    stages = shake
    steps  = 2

    [repeat outer]
    stages = inner
    steps  = 2

    [map scatter]
    do = mapped = generated - rand()
"""


@pytest.fixture(scope="module", params=[(1, 1), (3, 4)], ids=["one rank", "three ranks, fused"])
def run(request, module_hyapp):
    ranks, fuse = request.param
    return module_hyapp.run(CONFIG, ranks=ranks, env={"HYAPP_FUSE": fuse})


def draw(name, **call):
    return rand(SHAPE, name, seed=SEED, **call)


def test_init_is_keyed_by_each_arrays_name(run):
    assert_same_bits(run["first"], draw("first"))
    assert_same_bits(run["second"], draw("second"))


def test_float32_is_the_rounded_float64(run):
    assert_same_bits(run["narrow"], draw("draw").astype(np.float32))


def test_randn(run):
    np.testing.assert_allclose(run["normal"], randn(SHAPE, "draw", seed=SEED, ordinal=1), rtol=0, atol=1e-14)


def test_an_argument_is_drawn_once(run):
    assert_same_bits(run["once"], 2 * draw("draw", ordinal=2))


def test_each_call_of_a_function_draws_anew(run):
    assert_same_bits(run["each"], draw("draw", ordinal=3) - 2 * draw("draw", ordinal=4))


def test_loop_counters_advance_the_sequence(run):
    expected = sum(draw("draw", ordinal=5, counters=(m, q)) for m in (-1, 0) for q in (3, 4))
    assert_same_bits(run["looped"], expected)


def test_steps_advance_the_sequence_also_across_the_periodic_seam(run):
    expected = np.zeros(SHAPE)
    for step in range(5):
        expected = np.roll(expected, (-1, 1), (0, 1)) + draw("walk", step=step)
    assert_same_bits(run["stepped"], expected)


def test_nested_rounds_never_repeat_a_number(run):
    expected = sum(draw("shake", step=step, rounds_done=done) for done in range(4) for step in range(2))
    assert_same_bits(run["repeated"], expected)


def test_streams_use_the_global_index(run):
    assert_same_bits(run["mapped"], draw("generated") - draw("scatter"))


def test_rand_stays_below_1_as_a_float32(hyapp):
    # With this seed, the last element draws 0.9999999867, which float32 would round to 1.
    config = "[run]\nseed = 1286\n[field u]\nshape = 4605\ntype = float32\ninit = rand()\nsave = yes\n"
    assert hyapp.run(config)["u"][-1] == np.float32(1 - 2.0**-24)


def test_indices_and_draws_reach_past_32_bits(hyapp):
    config = """
        [stream u]
        shape = 2**28, 2**12
        init  = rand()

        [stream place]
        like = u
        init = i * nj + j

        [reduce ends]
        do =
            drawn = at(u, -1, -1)
            last  = at(place, -1, -1)
    """
    (drawn,) = rand(1, "u", first_index=2**40 - 1)
    assert hyapp.run(config).results == {"drawn": drawn, "last": 2**40 - 1}
