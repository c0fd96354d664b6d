"""Formula trees that print as config text and evaluate under hyapp's type rules."""

from dataclasses import dataclass, field
from functools import reduce

import numpy as np

from . import boundaries, philox


def minimum(*values):
    """Propagates NaN, and orders -0 below +0."""
    return reduce(lambda a, b: np.where((a < b) | np.isnan(a) | (a == b) & np.signbit(a), a, b), values)


def maximum(*values):
    return -minimum(*(-value for value in values))


def median(*values):
    values = list(values)
    for _ in values:
        for n in range(len(values) - 1):
            values[n : n + 2] = minimum(*values[n : n + 2]), maximum(*values[n : n + 2])
    middle = len(values) // 2
    return values[middle] if len(values) % 2 else (values[middle - 1] + values[middle]) * 0.5


# Everything here must give the same bits on every device. Results have the operands' joined type.
ARITHMETIC = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "//": np.floor_divide,
    "%": np.mod,
    "negate": np.negative,
    "**2": lambda x: x * x,
    "**1": lambda x: x,
    "**0.5": np.sqrt,
    "**-1": lambda x: 1 / x,
    "sqrt": np.sqrt,
    "abs": np.abs,
    "sign": lambda x: np.where(x == 0, 0, np.sign(x)),
    "floor": np.floor,
    "ceil": np.ceil,
    "trunc": np.trunc,
    "round": np.rint,
    "fmod": np.fmod,
    "copysign": lambda x, y: np.copysign(x, np.where(np.isnan(y), 1, y)),
    "min": minimum,
    "max": maximum,
    "minimum": minimum,
    "maximum": maximum,
    "median": median,
    "clip": lambda x, low, high: minimum(maximum(x, low), high),
    "wrap": lambda x: x - np.rint(x),
}
WRAP = "[functions]\nwrap(x) = x - round(x)\n"

# These compare in the joined type, and give a weak 0 or 1.
TESTS = {
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "==": np.equal,
    "!=": np.not_equal,
    "isnan": np.isnan,
    "isinf": np.isinf,
    "isfinite": np.isfinite,
}
LOGIC = {
    "and": np.logical_and,
    "&&": np.logical_and,
    "or": np.logical_or,
    "||": np.logical_or,
    "not": np.logical_not,
    "!": np.logical_not,
}

_LOOSEST_FIRST = ["?", "or ||", "and &&", "not", "< <= > >= == !=", "+ -", "* / // %", "negate !"]
_LOOSEST_FIRST += ["**2 **1 **0.5 **-1"]
BINDING = {operator: level for level, row in enumerate(_LOOSEST_FIRST) for operator in row.split()}
TIGHTEST = len(_LOOSEST_FIRST)


@dataclass
class Value:
    data: np.ndarray
    weak: bool = False
    inside: np.ndarray | bool = True  # false where one of its reads crossed a fixed side


def weak(data, inside=True):
    return Value(np.atleast_1d(np.asarray(data, np.float64)), True, inside)


@dataclass
class Scope:
    """What a formula sees in one step of one stage."""

    stage: str
    shape: tuple
    arrays: dict
    modes: dict = field(default_factory=dict)  # per array, a mode for each axis of the stage
    outside: float = 0
    step: int = 0
    locals: dict = field(default_factory=dict)
    draws: int = 0

    def look_up(self, name):
        if name in self.locals:
            return self.locals[name]
        if name in self.arrays:
            return Value(self.arrays[name])
        if name == "step":
            return weak(self.step)
        axis = "ijkl".index(name[-1])
        return weak(self.shape[axis] if name[0] == "n" else np.indices(self.shape, sparse=True)[axis])

    def assign(self, name, value):
        if name in self.arrays:
            before = self.arrays[name]
            self.arrays[name] = np.where(value.inside, value.data.astype(before.dtype), before)
        else:
            self.locals[name] = value


@dataclass
class Number:
    value: float

    def __str__(self):
        return repr(self.value) if self.value >= 0 else f"({self.value!r})"

    def evaluate(self, scope):
        return weak(self.value)


@dataclass
class Name:
    name: str

    def __str__(self):
        return self.name

    def evaluate(self, scope):
        return scope.look_up(self.name)


@dataclass
class Neighbour:
    name: str
    offsets: tuple

    def __str__(self):
        return f"{self.name}[{','.join(map(str, self.offsets))}]"

    def evaluate(self, scope):
        array = scope.arrays[self.name]
        modes = scope.modes[self.name][-array.ndim :]
        data, inside = boundaries.read(array, self.offsets, modes, scope.outside)
        return Value(data, False, inside)


class Rand:
    def __str__(self):
        return "rand()"

    def evaluate(self, scope):
        scope.draws += 1
        return weak(philox.rand(scope.shape, scope.stage, ordinal=scope.draws - 1, step=scope.step))


def _join(values):
    """The values' data in their joined type, and whether that type is weak."""
    types = [value.data.dtype for value in values if not value.weak]
    joined = np.result_type(*types) if types else np.float64
    return [value.data.astype(joined) for value in values], not types


class Apply:
    """An operator or function. Prints with no more brackets than precedence demands."""

    def __init__(self, operator, *operands):
        self.operator = operator
        self.operands = operands

    def _operand(self, number, level):
        operand = self.operands[number]
        binding = BINDING.get(getattr(operand, "operator", None), TIGHTEST)
        return f"({operand})" if binding < level else str(operand)

    def __str__(self):
        operator, level = self.operator, BINDING.get(self.operator)
        if level is None:
            return f"{operator}({', '.join(map(str, self.operands))})"
        if operator == "?":
            return f"{self._operand(0, 1)} ? {self._operand(1, 1)} : {self._operand(2, 0)}"
        if operator.startswith("**"):
            return self._operand(0, TIGHTEST) + operator
        if len(self.operands) == 1:
            return {"negate": "-", "not": "not ", "!": "!"}[operator] + self._operand(0, level)
        left_level = level + 1 if operator in TESTS else level
        return f"{self._operand(0, left_level)} {operator} {self._operand(1, level + 1)}"

    @np.errstate(all="ignore")
    def evaluate(self, scope):
        values = [operand.evaluate(scope) for operand in self.operands]
        inside = reduce(np.logical_and, (value.inside for value in values))
        if self.operator in ("float32", "float64"):
            return Value(values[0].data.astype(self.operator), False, inside)
        if self.operator in LOGIC:
            return weak(LOGIC[self.operator](*(value.data != 0 for value in values)), inside)
        if self.operator in ("?", "where"):
            branches, is_weak = _join(values[1:])
            return Value(np.where(values[0].data != 0, *branches), is_weak, inside)
        operands, is_weak = _join(values)
        if self.operator in TESTS:
            return weak(TESTS[self.operator](*operands), inside)
        return Value(ARITHMETIC[self.operator](*operands).astype(operands[0].dtype), is_weak, inside)


@dataclass
class Statement:
    target: str
    formula: object
    operator: str = ""  # the "+" of "+="

    def __str__(self):
        return f"{self.target} {self.operator}= {self.formula}"

    @np.errstate(all="ignore")
    def execute(self, scope):
        formula = Apply(self.operator, Name(self.target), self.formula) if self.operator else self.formula
        scope.assign(self.target, formula.evaluate(scope))
