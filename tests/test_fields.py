"""[field] and [loop]: shapes, init, broadcasting, and what is saved."""

import numpy as np
import pytest
from harness import assert_same_bits

CONFIG = """
    [field row]
    shape = 0.1 * 3 * 10 + 2    # a hair above 5
    type  = float32
    init  = i / ni

    [field column]
    shape = 3, 1
    init  = i == 1 ? nan : i - 1

    [field one]
    shape = 1, 1, 1, 1
    init  = 1
    save  = yes

    [field block]
    shape = 2, n, 3, 5
    init  = 1000*i + 100*j + 10*k + l + (ni + nj + nk + nl) / 16 + row
    units = m s-1

    [field twin, idle]
    like = block

    [field narrow]
    like = block
    type = float32
    init = block
    save = yes

    [loop zip]
    do =
        block += row * column + one
        twin   = max(block, 0)

    [loop on_their_own]
    do = row *= 2

    [loop again]
    do = block -= row

    [loop scribble]
    do = scratch = 1

    # Declarations may stand anywhere.
    [field scratch]
    shape = 3
    save  = no

    [stream generated]
    shape = 3, 5
    init  = i - j
    save  = yes

    [params]
    n = 4
"""

row = (np.arange(5) / 5).astype(np.float32)
column = np.array([[-1], [np.nan], [1]])
i, j, k, m = np.indices((2, 4, 3, 5))
initial_block = (1000 * i + 100 * j + 10 * k + m + 14 / 16).astype(np.float32) + row  # indices are weak
zipped_block = initial_block + (row * column + 1)


@pytest.fixture(scope="module", params=[(1, "auto"), (4, "parallel"), (3, "root")], ids=str)
def run(request, module_hyapp):
    ranks, io = request.param
    return module_hyapp.run(CONFIG, ranks=ranks, settings={"run.io": io})


def test_arrays_broadcast_with_their_latest_values(run):
    assert_same_bits(run["row"], 2 * row)
    assert_same_bits(run["block"], zipped_block - 2 * row)


def test_max_in_a_loop_keeps_nan(run):
    assert_same_bits(run["twin"], np.maximum(zipped_block, 0))


def test_init_reads_initial_values_and_rounds_to_its_type(run):
    assert_same_bits(run["narrow"], initial_block.astype(np.float32))


def test_assigned_arrays_are_saved_unless_told_otherwise(run):
    assert {name for name in ("twin", "one", "idle", "column", "scratch") if name in run} == {"twin", "one"}
    assert_same_bits(run["one"], np.ones((1, 1, 1, 1)))


def test_a_stream_that_no_stage_touches_can_be_saved(run):
    assert_same_bits(run["generated"], np.arange(3.0)[:, None] - np.arange(5))


def test_units(run):
    assert run.attributes("block")["units"] == "m s-1"
