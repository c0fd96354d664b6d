"""Seeded random stages that mix offsets on any value, at(), interp(), writes, regions and scans."""

from contextlib import suppress

from .boundaries import MODES
from .simulation import SkipsEveryCellError


class RandomStage:
    """Adds its arrays and itself to a Simulation."""

    def __init__(self, random, simulation, name, shape, scan=False):
        self.random, self.shape = random, shape
        self.scan_axis = random.randrange(len(shape)) if scan else None
        self.fields, self.table, self.sink = [f"{name}_{letter}" for letter in "uv"], f"{name}_t", f"{name}_s"
        self.table_shape = tuple(random.randint(2, 9) for _ in shape)
        for field in self.fields:
            simulation.add(field, shape, random.choice(["f4", "f8"]))
        simulation.add(f"{self.table} {self.sink}", self.table_shape, random.choice(["f4", "f8"]))

        for _ in range(50):
            with suppress(SkipsEveryCellError):
                self._add_stage(simulation)
                return
        raise AssertionError("the shape is too small for a fixed side")

    def _add_stage(self, simulation):
        random, shape, self.locals, self.unread = self.random, self.shape, [], []
        lines = [line for _ in range(random.randint(4, 7)) for line in self._statement()]
        lines.append(f"{self.fields[0]} = wrap({' + '.join([self._formula(1), *self.unread])})")
        keys = {"outside": 0.3, f"outside__{self.fields[1]}": -0.2}
        if self.scan_axis is not None:
            simulation.stage(
                "scan", shape, lines, axis=self.scan_axis, reverse=random.choice(["yes", "no"]), **keys
            )
        else:
            boundary = ", ".join(random.choice([*MODES, "periodic", "odd:fixed"]) for _ in shape)
            simulation.stage("stencil", shape, lines, steps=2, boundary=boundary, **keys)

    def _offsets(self):
        along = range(len(self.shape)) if self.scan_axis is None else [self.scan_axis]
        return f"[{','.join(str(self.random.randint(-2, 2) * (a in along)) for a in range(len(self.shape)))}]"

    def _element(self, name):
        shape, choice = self.shape if name in self.fields else self.table_shape, self.random.choice
        indices = "ijk"[: len(shape)]
        if self.random.random() < 0.5:
            scales = (choice([1, 0.5, -1.25]) for _ in shape)
            places = [
                f"{a} * {x} + clip(3 * {choice(self.fields)}, -2, 2)"
                for a, x in zip(scales, indices, strict=True)
            ]
            if self.scan_axis is not None:  # which has no boundary for interp()
                places = [f"clip({place}, -1, {n})" for place, n in zip(places, shape, strict=True)]
            return f"interp({name}, {', '.join(places)})"
        forms = [
            "({x} + 1) % {n}",
            "-1 - {x} % {n}",
            "clip(2 * {x} - 3, 0, {n} - 1)",
            "floor({n} * abs({u}) / (1 + abs({u})))",
        ]
        places = [choice(forms).format(x=choice(indices), n=n, u=choice(self.fields)) for n in shape]
        return f"at({name}, {', '.join(places)})"

    def _formula(self, depth):
        choice = self.random.choice
        if depth <= 0:
            return choice(
                [*self.fields, *self.fields, *self.locals, f"(0.1 * {choice('ijk'[: len(self.shape)])})"]
            )
        a, b = self._formula(depth - 1), self._formula(depth - self.random.randint(1, 2))
        gathered = [self.table] if self.scan_axis is not None else [self.table, self.sink, *self.fields]
        dear = " + ".join(f"{a} / ({n} + abs({b}))" for n in range(1, 12))
        forms = [
            f"({a} {choice('+-*')} {b})",
            f"({a} + {b}){self._offsets()}",
            f"(wrap({a}){self._offsets()} - {b})",
        ]
        forms += [
            f"where({a} < {b}, {self._element(choice(gathered))}, {b})",
            f"({self._element(choice(gathered))} * {a})",
        ]
        return choice([*forms, *forms, f"({dear}){self._offsets()}" if depth == 1 else forms[0]])

    def _assignment(self):
        used = self.unread.pop() + self._offsets() if self.unread and self.random.random() < 0.5 else "0"
        return f"{self.random.choice(self.fields)} = wrap({self._formula(2)} + {used})"

    def _slice(self, length):
        first, step = self.random.randrange(length), self.random.choice([1, 2, 3, 9, -2])
        return self.random.choice([f"{first}", ":", f"{first}::{step}", f"{first}:{first + 2}", f"::{step}"])

    def _statement(self):
        kind = self.random.choice(["local", "local", "assign", "region", "write", "swap"])
        if kind == "local":
            name, formula = f"local{len(self.locals)}", self._formula(2)
            self.locals.append(name)
            self.unread.append(name)
            return [f"{name} = wrap({formula})"]
        if kind == "region":
            slices = ", ".join(map(self._slice, self.shape))
            return [f"on {slices}", *(self._assignment() for _ in range(self.random.randint(1, 3))), "end"]
        if kind == "write" and self.scan_axis is None:
            target = self._element(self.random.choice([self.sink, *self.fields]))
            return [f"{target} {self.random.choice('+-')}= 0.1 * {self.fields[0]} * wrap({self._formula(1)})"]
        return [
            f"{', '.join(self.fields)} = {', '.join(self.fields[::-1])}"
            if kind == "swap"
            else self._assignment()
        ]
