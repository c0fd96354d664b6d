"""Seeded random stencil stages: each prints as config text, and runs itself in NumPy."""

import numpy as np

from . import reductions
from .boundaries import MODES
from .formula import Apply, Name, Neighbour, Scope, Statement
from .random_formulas import Formulas


class RandomStencil:
    """Its arrays are in `inputs`; the config also needs `formula.WRAP`."""

    def __init__(self, random, name, shape, reach, modes=MODES, field_count=None, fusable=False):
        self.random, self.name, self.shape, self.reach = random, name, shape, reach
        self.steps = random.randint(3, 11)
        self.outside = random.choice([0, 0.3, -1.1])
        self.fields = [f"{name}_{letter}" for letter in "uvw"[: field_count or random.randint(1, 3)]]
        self.inputs = {name: self._values(shape) for name in self.fields}
        if random.random() < 0.7:
            coefficient_shapes = [shape, shape[-1:], (shape[0],) + (1,) * (len(shape) - 1)]
            self.inputs[f"{name}_c"] = self._values(random.choice(coefficient_shapes))

        self.neighbours_read = set()
        indices = list("ijk"[: len(shape)])
        self.formulas = Formulas(random, self._read, [*indices, *indices, "ni", "step"])
        self.statements = self._statements()
        self.monitor_every = random.choice([None, None, 5 if fusable else 1, 4])
        self.monitored = Apply("-", self._neighbour(self.fields[0]), Name(self.fields[-1]))

        self.boundary = self._boundary(modes)
        self.own_boundaries = {
            name: self._boundary(modes)
            for name in self.fields
            if name in self.neighbours_read and random.random() < 0.25
        }
        # Steps are fused only if all fields agree on which axes are periodic.
        for own in self.own_boundaries.values() if fusable else ():
            own[:] = [b if "periodic" in (a, b) else a for a, b in zip(own, self.boundary, strict=True)]

    def _values(self, shape):
        values = np.random.default_rng(self.random.getrandbits(32)).uniform(-0.5, 0.5, shape)
        return values.astype(self.random.choice(["float32", "float64"]))

    def _boundary(self, modes):
        one_sided = [mode for mode in modes if mode != "periodic"]

        def axis():
            if one_sided and self.random.random() < 0.3:
                return f"{self.random.choice(one_sided)}:{self.random.choice(one_sided)}"
            return self.random.choice(modes)

        return [axis()] * len(self.shape) if self.random.random() < 0.3 else [axis() for _ in self.shape]

    def _neighbour(self, name):
        array = self.inputs[name]
        # Along an axis that is broadcast there are no neighbours.
        real_axes = np.equal(array.shape, self.shape[-array.ndim :])
        offsets = tuple(self.random.randint(-self.reach, self.reach) if real else 0 for real in real_axes)
        return Neighbour(name, offsets)

    def _read(self):
        name = self.random.choice(list(self.inputs))
        if self.random.random() < 0.3:
            return Name(name)
        neighbour = self._neighbour(name)
        if any(neighbour.offsets):
            self.neighbours_read.add(name)
        return neighbour

    def _statements(self):
        """Assigns each field, some twice. Locals are made early and used late, so some cross sweeps."""
        targets = self.fields + self.random.sample(self.fields, self.random.randint(0, 1))
        statements, unread = [], []
        for number, target in enumerate(targets):
            if self.random.random() < 0.5:
                unread.append(f"local{number}")
                statements.append(Statement(unread[-1], self.formulas.formula(2)))
            # A plain read in every sum lets any wrong neighbour show; wrap() bounds it without damping it.
            formula = Apply("+", Apply("*", self._read(), self.formulas.number()), self.formulas.formula(2))
            while unread and (number == len(targets) - 1 or self.random.random() < 0.4):
                formula = Apply("-", formula, Name(unread.pop()))
            statements.append(
                Statement(target, Apply("wrap", formula), self.random.choice(["", "", "+", "-"]))
            )
        return statements

    def __str__(self):
        def modes(axes):
            return axes[0] if len(set(axes)) == 1 else ", ".join(axes)

        name, first = self.name, self.fields[0]
        lines = [f"[field {key}]  # {v.dtype} {v.shape}\nfile = in.h5" for key, v in self.inputs.items()]
        lines += [f"[stencil {name}]", f"steps = {self.steps}", f"boundary = {modes(self.boundary)}"]
        lines += [f"boundary.{field} = {modes(axes)}" for field, axes in self.own_boundaries.items()]
        if self.outside and "constant" in str((self.boundary, self.own_boundaries)):
            lines.append(f"outside = {self.outside}")
        lines += ["do =", *(f"    {statement}" for statement in self.statements)]
        if self.monitor_every:
            lines += [f"monitor_every = {self.monitor_every}", "monitor ="]
            lines += [f"    {name}_sum = sum({self.monitored})"]
            lines += [f"    {name}_change = max(abs({first} - old({first})))"]
        return "\n".join(lines) + "\n\n"

    def expected(self):
        """The datasets of the output, by path."""
        arrays = dict(self.inputs)
        modes = {name: self.own_boundaries.get(name, self.boundary) for name in arrays}
        sums, changes = [], []
        for step in range(self.steps):
            scope = Scope(self.name, self.shape, arrays, modes, self.outside, step)
            before = arrays[self.fields[0]]
            for statement in self.statements:
                statement.execute(scope)
            if self.monitor_every and ((step + 1) % self.monitor_every == 0 or step + 1 == self.steps):
                value = self.monitored.evaluate(scope)
                sums.append(reductions.reduce("sum", value.data, value.inside))
                changes.append(reductions.reduce("max", abs(arrays[self.fields[0]] - before)))
        datasets = {name: arrays[name] for name in self.fields}
        if self.monitor_every:
            datasets[f"{self.name}/monitor/{self.name}_sum"] = np.array(sums)
            datasets[f"{self.name}/monitor/{self.name}_change"] = np.array(changes)
        return datasets
