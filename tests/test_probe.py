"""[probe]: the table of threads and its text dumps."""

import pytest
from harness import assert_same_bits
from oracle import probe

RANKS = 3


@pytest.fixture(scope="module")
def run(module_hyapp):
    config = """
        [probe lopsided]
        grid  = 3, 2
        block = 5, 3, 2
        text  = rows of %r.txt

        [probe slowed]
        grid  = 16, 8
        block = 16, 8, 8
        busy  = 100
    """
    return module_hyapp.run(config, ranks=RANKS)


def test_table_has_every_thread_of_every_rank_in_order(run):
    devices = run["hyapp/ranks"]["device"]
    assert_same_bits(run["lopsided/threads"], probe.table(devices, (3, 2), (5, 3, 2)))


def test_busy_threads_keep_indices_above_100000(run):
    devices = run["hyapp/ranks"]["device"]
    assert_same_bits(run["slowed/threads"], probe.table(devices, (16, 8), (16, 8, 8)))


def test_each_rank_dumps_its_own_rows(run):
    layout = "%4.4d %2.2d %6d      %3d %3d      %3d %3d %3d\n"
    table = run["lopsided/threads"]
    for rank in range(RANKS):
        expected = "".join(layout % tuple(row) for row in table[table[:, 0] == rank].tolist())
        assert (run.output.parent / f"rows of {rank:04}.txt").read_text() == expected


def test_busy_is_real_work(hyapp):
    run = hyapp.run("[probe who]\ngrid = 1, 1\nblock = 1, 1, 1\nbusy = 2e7\n")
    assert run.attributes("who")["seconds"] > 0.02, "no machine does a dependent round in a nanosecond"
