"""Stencils that are written once, for both hyapp and the oracle."""

import itertools
from dataclasses import dataclass, field

import numpy as np
from cluster_support import AT_ONCE, STOPPED
from harness import assert_same_bits, block
from oracle.formula import WRAP
from oracle.statements import take_steps

OUTSIDE = 0.375


@dataclass
class Stencil:
    name: str
    lines: list
    steps: int = 1
    boundary: str = "fixed"
    own_boundaries: dict = field(default_factory=dict)

    def section(self):
        """Further keys may follow it."""
        keys = {"steps": self.steps, "boundary": self.boundary}
        keys |= {f"boundary.{name}": modes for name, modes in self.own_boundaries.items()}
        keys |= {"outside": OUTSIDE} if "constant" in str(keys) else {}
        settings = "".join(f"{key} = {value}\n" for key, value in keys.items())
        return f"[stencil {self.name}]\n{settings}{block('do', self.lines)}"

    def states(self, fields, **names):
        """The fields after 0 to `steps` steps."""
        how = (self.boundary, self.own_boundaries, OUTSIDE)
        return take_steps(fields, self.lines, self.steps, *how, **names)

    def after(self, fields, **names):
        return self.states(fields, **names)[-1]


def random_fields(names, shape, dtype="float64"):
    """`names` is a text of words, which also seed the values."""
    return {
        name: np.random.default_rng(list(name.encode())).random(shape).astype(dtype) for name in names.split()
    }


def assert_fields(run, expected, names=None):
    for name in names.split() if names else expected:
        assert_same_bits(run[name], expected[name], name)


def run_in_pieces(hyapp, config, ranks=(1,), **how):
    """Stops and resumes at every chance, on these numbers of ranks in turn. Gives the last run."""
    path = hyapp.write_config(config)
    for stops, count in zip(range(50), itertools.cycle(ranks)):
        run = hyapp.attempt(path, *AT_ONCE, output=f"{path.stem}.h5", ranks=count, **how)
        if run.status != STOPPED:
            assert run.status == 0 and stops, run.stderr
            return run
    raise AssertionError("the run gets no further")


def check_stencils(hyapp, stencils, variants):
    """Runs the stencils as one config, once for each (ranks, steps a pass, io, threads)."""
    hyapp.write_arrays(**{name: values for stencil in stencils for name, values in stencil.inputs.items()})
    config = hyapp.write_config([WRAP, *map(str, stencils)])
    expected = {path: values for stencil in stencils for path, values in stencil.expected().items()}
    assert all(np.isfinite(values).all() for values in expected.values()), "NaN would hide every fault"
    for ranks, fuse, io, threads in variants:
        env = {"HYAPP_FUSE": fuse, "OMP_NUM_THREADS": threads}
        run = hyapp.run(config, ranks=ranks, env=env, settings={"run.io": io})
        for path, values in expected.items():
            assert_same_bits(run[path], values, f"{path} on {ranks} ranks with {env} and io = {io}")
    return config
