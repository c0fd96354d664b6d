"""Random periodic stencils of one axis, with `for` loops whose locals cross from sweep to sweep."""

import numpy as np


class RandomLoops:
    """Each part is made as its text and as a function of the values so far and of the cells still going."""

    def __init__(self, random, name, length):
        self.random = random
        self.name = name
        self.fields = [f"{name}_{letter}" for letter in "abc"]
        self.inputs = {
            field: np.array([random.uniform(-1, 1) for _ in range(length)]) for field in self.fields
        }
        self.locals = []
        parts = [self.assignment([], [], "x"), *(self.statement([], []) for _ in range(7))]
        self.lines = [line for lines, _ in parts for line in lines]
        self.lines.append(f"{self.fields[0]} += {' + '.join(self.locals)}")
        self.actions = [action for _, action in parts]

    def leaf(self, counters, unrollable):
        field = self.random.choice(self.fields)
        if self.random.random() < 0.7:
            name = self.random.choice([field, field, *self.locals, *counters])
            return name, lambda values: values[name]
        offset = self.random.choice([1, -1, 2, *unrollable])
        return f"{field}[{offset}]", lambda values: np.roll(values[field], -values.get(offset, offset))

    def formula(self, depth, counters, unrollable):
        if not depth:
            return self.leaf(counters, unrollable)
        (left, first), (right, second) = (self.formula(depth - 1, counters, unrollable) for _ in range(2))
        return f"(0.5 * {left} - 0.25 * {right})", lambda values: 0.5 * first(values) - 0.25 * second(values)

    def assignment(self, counters, unrollable, target=None):
        text, value = self.formula(self.random.randint(0, 2), counters, unrollable)
        target = target or self.random.choice(self.locals if counters else [*self.fields, "x", "y", "z"])
        if target not in self.fields + self.locals:
            self.locals.append(target)

        def assign(values, going):
            values[target] = np.where(going, value(values), values.get(target, 0.0))

        return [f"{target} = {text}"], assign

    def loop(self, counters, unrollable):
        counter, first = "mpq"[len(counters)], self.random.randint(0, 2)
        last = self.random.choice([-2, 1, 2, 3, *unrollable])
        text, test = self.formula(1, counters, unrollable) if self.random.random() < 0.4 else (None, None)
        inner = [*counters, counter], unrollable if test else [*unrollable, counter]
        body = [self.statement(*inner) for _ in range(self.random.randint(1, 2))]

        def run(values, going):
            for count in range(first, values.get(last, last) + 1):
                values[counter] = count
                going = going & (test(values) < 0.1) if test else going
                for _, action in body:
                    action(values, going)

        head = f"for {counter} = {first} to {last}" + (f" while {text} < 0.1" if test else "")
        return [head, *(f"  {line}" for lines, _ in body for line in lines), "end"], run

    def statement(self, counters, unrollable):
        is_loop = len(counters) < 3 and self.random.random() < 0.35
        return (self.loop if is_loop else self.assignment)(counters, unrollable)

    def __str__(self):
        fields = "".join(f"[field {field}]\nfile = in.h5\nsave = yes\n" for field in self.fields)
        lines = "".join(f"    {line}\n" for line in self.lines)
        return f"{fields}[stencil {self.name}]\nsteps = 2\nboundary = periodic\ndo =\n{lines}"

    def expected(self):
        values = dict(self.inputs)
        everywhere = np.ones_like(values[self.fields[0]], bool)
        for _ in range(2):
            for action in self.actions:
                action(values, everywhere)
            values[self.fields[0]] = values[self.fields[0]] + sum(values[name] for name in self.locals)
        return {field: values[field] for field in self.fields}
