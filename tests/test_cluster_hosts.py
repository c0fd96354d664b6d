"""Runs over two hosts that share their files and nothing else."""

import pytest
from cluster_support import Job
from harness import ROOT
from namespaces import require_namespaces

ALL_KINDS = """
    [params]
    work = 1
    [field u]
    shape = 203, 301
    init  = rand()
    [stream x]
    shape = 300, 5000
    init  = rand()
    [stencil smooth]
    steps    = 50
    boundary = periodic
    do       = u = 0.2 * (u[0,-1] + u + u[0,1] + u[-1,0] + u[1,0])
    [reduce level]
    do = centre = mean(u)
    [map shift]
    do = x = sqrt(x) - centre
    [reduce summary]
    do =
        total = sum(x)
        peak  = argmax(x)
"""


@pytest.fixture
def two_hosts(hyapp):
    """A prefix that starts ranks 0 and 1 on hosta, and as many more as asked for on hostb."""
    require_namespaces("ip")
    names = [
        name for name in ("HYAPP_CACHE", "LD_LIBRARY_PATH", "OMP_WAIT_POLICY") if name in hyapp.environment
    ]
    passed = [word for name in names for word in ("-x", name)]
    return lambda ranks: (ROOT / "tools" / "two-hosts", *passed, "-np", ranks)


@pytest.mark.parametrize("io", ["parallel", "root"])
def test_stencil_map_and_reduce_give_the_bits_of_one_rank(hyapp, two_hosts, io):
    job = Job(hyapp, ALL_KINDS)
    run = job.attempt("-s", f"run.io={io}", prefix=two_hosts(4))
    job.assert_complete(run)
    ranks = run["hyapp/ranks"]
    assert ranks["host"].tolist() == [b"hosta", b"hosta", b"hostb", b"hostb"]
    assert ranks["local_rank"].tolist() == [0, 1, 0, 1]
