"""Stages that are written once, for both hyapp and oracle/simulation.py."""

import numpy as np
from harness import assert_same_bits, block, from_file
from oracle.formula import WRAP
from oracle.simulation import run_scan, run_stage


class Simulation:
    """A config of many stages, and what the oracle makes of them."""

    def __init__(self, seed=0):
        self.random = np.random.default_rng(seed)
        self.inputs, self.expected, self.sections, self.streams = {}, {}, [], set()

    def add(self, names, shape, dtype="f8", low=-1, high=1, stream=False):
        """Arrays of random values."""
        for name in names.split():
            self.give(name, self.random.uniform(low, high, shape).astype(dtype), stream)

    def give(self, name, values, stream=False):
        assert name not in self.inputs
        self.inputs[name] = self.expected[name] = np.asarray(values)
        self.streams |= {name} if stream else set()

    def stage(self, kind, shape, lines, **keys):
        """In a key's name, two underscores stand for the dot. An `outside` that no side uses is left out."""
        has_constant = kind == "scan" or "constant" in str(keys)
        keys = {
            key.replace("__", "."): value
            for key, value in keys.items()
            if has_constant or not key.startswith("outside")
        }
        self.expected = (run_scan if kind == "scan" else run_stage)(self.expected, shape, lines, keys)
        settings = "".join(f"{key} = {value}\n" for key, value in keys.items())
        self.sections.append(f"[{kind} stage{len(self.sections)}]\n{settings}{block('do', lines)}")

    def config(self, hyapp):
        hyapp.write_arrays(**self.inputs)
        arrays = "".join(
            from_file("stream" if name in self.streams else "field", [name]) for name in self.inputs
        )
        return WRAP + arrays + "".join(self.sections)

    def assert_matches(self, run, what=""):
        changed = [name for name, values in self.expected.items() if values is not self.inputs[name]]
        assert changed
        for name in changed:
            assert_same_bits(run[name], self.expected[name], f"{name} {what}")

    def check(self, hyapp, ranks=(1, 3), **how):
        config = hyapp.write_config(self.config(hyapp))
        for count in ranks:
            self.assert_matches(hyapp.run(config, ranks=count, **how), f"on {count} ranks")
        return config
