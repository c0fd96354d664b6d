"""A run that starts from an output must not draw that run's random numbers again."""

import numpy as np
import pytest

WALK = "[stencil walk]\nsteps = 3\ndo = x += randn()\n"
FIRST = "[params]\nmember = 3\n[field x]\nshape = 50\n[field medium]\nlike = x\ninit = rand()\n" + WALK
AGAIN = "[field x]\nfile = default.h5\n"
SEVEN = "[run]\nseed = 7\n[field x]\nfile = seven.h5\n"
MEDIUM = "[field medium]\nlike = x\ninit = rand()\n"


@pytest.fixture(scope="module")
def after(module_hyapp):
    module_hyapp.run(FIRST, output="default.h5")
    module_hyapp.run(FIRST, output="seven.h5", settings={"run.seed": "2 * member + 1"})
    return module_hyapp


@pytest.mark.parametrize(
    ("config", "name"),
    [(AGAIN + WALK, "walk"), (AGAIN + MEDIUM, "medium"), (SEVEN + WALK, "walk")],
    ids=["stage", "init", "stated seed"],
)
def test_the_same_seed_and_name_are_refused(after, config, name):
    after.attempt(config, "--check").assert_error(f"'{name}'", "'seed'")


@pytest.mark.parametrize(
    "config",
    [AGAIN + WALK.replace("walk", "stroll"), AGAIN.replace("default", "seven") + WALK, SEVEN + MEDIUM],
    ids=["another name", "another seed", "the same medium"],
)
def test_others_are_not(after, config):
    after.run(config, "--check")


def test_a_new_seed_draws_anew_and_the_old_one_stated_draws_the_same(after):
    first = after.read("default.h5", "x")
    anew, same = (after.run(AGAIN + WALK, settings={"run.seed": seed})["x"] - first for seed in (1, 0))
    assert abs(np.corrcoef(anew, first)[0, 1]) < 0.5
    np.testing.assert_allclose(same, first)


def test_no_seed_of_a_chain_of_runs_may_come_again(after):
    after.run(AGAIN + WALK, output="second.h5", settings={"run.seed": 10})
    third = after.run(AGAIN.replace("default", "second") + WALK, output="third.h5", settings={"run.seed": -1})
    assert third.attributes("hyapp")["earlier_seeds"] == "10 0"
    fourth = AGAIN.replace("default", "third") + WALK
    statuses = [
        after.attempt(fourth, "--check", settings={"run.seed": seed}).status for seed in (0, 10, -1, 1)
    ]
    assert statuses == [2, 2, 2, 0]
