"""Runs the text of a stage in NumPy, as the manual defines it. Its formulas must be Python too.

A value is a function of the offsets that it is read at, over the arrays as they stood when it was written.
"""

import ast
import itertools
import re
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache, reduce
from typing import NamedTuple

import numpy as np

from . import boundaries
from .formula import Apply, Value, weak
from .reductions import digit_sum

OPERATORS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%"}
OPERATORS |= {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="}
OPERATORS |= {ast.And: "and", ast.Or: "or", ast.Not: "not", ast.USub: "negate"}


class Shift(NamedTuple):
    by: tuple
    within: str | None = None  # the array of the at() whose indices are being computed


class SkipsEveryCellError(Exception):
    """hyapp refuses such a statement."""


@dataclass
class Given:
    value: Value

    def evaluate(self, scope):
        return self.value


def apply(operator, *values):
    return Apply(operator, *map(Given, values)).evaluate(None)


def image(index, length, sides):
    """The cells that interp() takes for these indices, their signs, and which lie in `outside`."""
    low, high = (sides.split(":") * 2)[:2]
    found = []
    for one in map(int, index.ravel()):
        mode = low if one < 0 else high
        if mode in ("reflect", "odd"):
            cell = min(one % (2 * length), 2 * length - 1 - one % (2 * length))
        elif mode == "mirror" and length > 1:
            cell = min(one % (2 * length - 2), -one % (2 * length - 2))
        else:
            cell = one % length if mode == "periodic" else min(max(one, 0), length - 1)
        found.append(
            (cell, -1 if mode == "odd" and one // length % 2 else 1, mode == "constant" and cell != one)
        )
    return (np.reshape(column, index.shape) for column in zip(*found, strict=True))


@dataclass
class Stage:
    """`keys` are those of its section but `do`, and `scalars` its parameters."""

    arrays: dict
    shape: tuple
    keys: dict = field(default_factory=dict)
    scalars: dict = field(default_factory=dict)
    within: np.ndarray | bool = True
    is_scan: bool = False

    def __post_init__(self):
        self.locals, self.own_shape = {}, self.shape

    def modes(self, name, axes):
        words = self.keys.get(f"boundary.{name}", self.keys.get("boundary", "fixed")).split(", ")
        others = self.modes("", axes) if name else ["fixed"] * axes
        return words * axes if len(words) == 1 else (others + words)[-axes:]

    def outside(self, name):
        return self.keys.get(f"outside.{name}", self.keys.get("outside", 0))

    def load(self, name, array, offsets):
        if not any(offsets.by):
            return Value(array)
        whole, modes = np.broadcast_to(array, self.shape), self.modes(name, len(self.shape))
        data, inside = boundaries.read(whole, offsets.by, modes, self.outside(name))
        return Value(data, False, inside)

    def index(self, axis, offsets):
        moved = np.indices(self.own_shape, sparse=True)[axis]
        if not any(offsets.by):
            return weak(moved)
        moved, sides = moved + offsets.by[axis], self.modes(offsets.within or "", len(self.shape))[axis]
        takes_boundary = offsets.within or sides == "periodic"
        return weak(next(image(moved, self.shape[axis], sides)) if takes_boundary else moved)

    def element(self, function, name, array, indices):
        """If its indices follow the cell's own, a shifted element takes its array's boundary."""
        parts = [self.formula(index) for index in indices]
        words = {node.id for index in indices for node in ast.walk(index) if isinstance(node, ast.Name)}

        def value(offsets):
            inner = Shift(offsets.by, name if function == "at" else None)
            found = self.gather(function, name, array, [part(inner) for part in parts])
            follows = [bool(words & set("ijkl" if function == "at" else index)) for index in "ijkl"]
            by = [cells * moves for cells, moves in zip(offsets.by, follows, strict=False)]
            if not any(by):
                return found
            signs, inside = boundaries.read(np.ones(self.shape, array.dtype), by, self.modes(name, len(by)))
            if function == "at":
                found.data = np.where(signs == 0, array.dtype.type(self.outside(name)), signs * found.data)
            return Value(found.data, False, found.inside & inside)

        return value

    def name(self, name):
        if name in self.locals:
            return self.locals[name]
        if name in self.arrays:
            array = self.arrays[name]
            return lambda offsets: self.load(name, array, offsets)
        if name in self.scalars:
            return lambda offsets: weak(self.scalars[name])
        axis = "ijkl".index(name[-1])
        return lambda offsets: weak(self.own_shape[axis]) if name[0] == "n" else self.index(axis, offsets)

    def corners(self, name, positions):
        """Each axis's weights, and for each cell around the positions: indices, sign, and if outside."""
        array = self.arrays[name]
        positions = np.broadcast_arrays(*(position.data.astype("f8") for position in positions))
        lower = [np.floor(np.where(np.isfinite(position), position, 0)) for position in positions]
        fractions = [(position - np.floor(position)).astype(array.dtype) for position in positions]
        modes, cells = ["nearest"] * array.ndim if self.is_scan else self.modes(name, array.ndim), {}
        for sides in itertools.product((0, 1), repeat=array.ndim):
            images = [image(lower[a] + sides[a], array.shape[a], modes[a]) for a in range(array.ndim)]
            index, signs, beyond = zip(*images, strict=True)
            cells[sides] = index, np.prod(signs, axis=0), np.any(beyond, axis=0)
        return fractions, cells

    def gather(self, function, name, array, positions):
        inside = reduce(np.logical_and, (position.inside for position in positions))
        if function == "at":  # a wrong index may stand in a branch that is not taken
            index = tuple(
                p.data.astype(int) % length for p, length in zip(positions, array.shape, strict=True)
            )
            return Value(array[index], False, inside)
        fractions, cells = self.corners(name, positions)

        def along(sides):
            if len(sides) == array.ndim:
                index, sign, beyond = cells[sides]
                return np.where(beyond, self.outside(name), sign * array[index]).astype(array.dtype)
            t, low, high = fractions[len(sides)], along((*sides, 0)), along((*sides, 1))
            return np.where(t == 0, low, (1 - t) * low + t * high)

        return Value(along(()), False, inside)

    def formula(self, node):
        match node:
            case ast.Constant(number):
                return lambda offsets: weak(number)
            case ast.Name(name):
                return self.name(name)
            case ast.Subscript(inner, by):
                value, by = self.formula(inner), np.atleast_1d(ast.literal_eval(by)).tolist()
                by = [0] * (len(self.shape) - len(by)) + by
                return lambda offsets: value(Shift(tuple(a + b for a, b in zip(offsets.by, by, strict=True))))
            case ast.Call(ast.Name("at" | "interp" as function), [ast.Name(name), *indices]):
                return self.element(function, name, self.arrays[name], indices)
            case ast.Call(ast.Name(operator), operands):
                pass
            case (
                ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]) | ast.BoolOp(op, [left, right])
            ):
                operator, operands = OPERATORS[type(op)], [left, right]
            case ast.UnaryOp(op, operand):
                operator, operands = OPERATORS[type(op)], [operand]
        parts = [self.formula(operand) for operand in operands]
        return cache(lambda offsets: apply(operator, *(part(offsets) for part in parts)))

    def here(self, value):
        return value(Shift((0,) * len(self.shape)))

    def assign(self, names, values):
        """A fixed side skips the whole statement."""
        if any(name in self.arrays for name in names):
            cells = reduce(np.logical_and, (self.here(value).inside for value in values)) & self.within
            if np.any(self.within) and not np.any(cells):
                raise SkipsEveryCellError
        for name, value in zip(names, values, strict=True):
            if name in self.arrays:
                before = self.arrays[name]
                self.arrays[name] = np.where(cells, self.here(value).data.astype(before.dtype), before)
            else:
                self.locals[name] = value

    def write(self, call, operator, formula):
        """A statement whose shape is not the stage's must name its arrays itself, and not through locals."""
        function, name = call.func.id, call.args[0].id
        nodes = [node for part in (*call.args[1:], formula) for node in ast.walk(part)]
        gathered = [
            node.args[0] for node in nodes if getattr(getattr(node, "func", 0), "id", 0) in ("at", "interp")
        ]
        read = [node.id for node in nodes if isinstance(node, ast.Name) and node not in gathered]
        shapes = [
            self.arrays[word].shape if word in self.arrays else self.shape
            for word in read
            if word in self.arrays or word in self.locals
        ]
        self.own_shape = np.broadcast_shapes(*shapes) or self.shape
        shape = self.own_shape if shapes or set(read) & set("ijkl") else (1,)
        value, *positions = (self.here(self.formula(part)) for part in (formula, *call.args[1:]))
        self.own_shape = self.shape
        value = apply("negate", value) if operator == "-" else value
        inside = reduce(np.logical_and, (part.inside for part in (value, *positions)))
        if not np.any(inside):
            raise SkipsEveryCellError
        target, writes = self.arrays[name].copy(), []
        if function == "at":
            writes.append(
                (
                    [p.data.astype(int) % n for p, n in zip(positions, target.shape, strict=True)],
                    value.data,
                    inside,
                )
            )
        fractions, cells = self.corners(name, positions) if function == "interp" else ((), {})
        for sides, (index, sign, beyond) in cells.items():
            share, counts = value, inside & ~beyond
            for t, side in zip(fractions, sides, strict=True):
                share, counts = (
                    apply("*", Value(t if side else 1 - t), share),
                    counts & ((t != 0) | (not side)),
                )
            writes.append((index, sign * share.data, counts))
        received = defaultdict(list)
        for index, amounts, counts in writes:
            columns = (np.broadcast_to(part, shape).ravel().tolist() for part in (counts, amounts, *index))
            for selected, amount, *cell in zip(*columns, strict=True):
                if selected:
                    received[tuple(cell)].append(amount)
        for cell, amounts in received.items():
            target[cell] = float(target[cell]) + digit_sum(amounts) if operator else amounts[0]
        self.arrays[name] = target

    @np.errstate(all="ignore")
    def run_line(self, line):
        if line.startswith("on "):
            self.within = np.zeros(self.shape, bool)
            self.within[eval(f"np.s_[{line[3:]}]", {"np": np, **self.scalars})] = True
            return
        if line == "end":
            self.within = True
            return
        if write := re.fullmatch(r"((?:at|interp)\(.*?\)) ([+-]?)= (.*)", line):
            self.write(ast.parse(write[1], mode="eval").body, write[2], ast.parse(write[3], mode="eval").body)
            return
        match ast.parse(line.strip()).body[0]:
            case ast.Assign([ast.Tuple(names)], ast.Tuple(values)):
                self.assign([name.id for name in names], list(map(self.formula, values)))
            case ast.Assign([name], value):
                self.assign([name.id], [self.formula(value)])
            case ast.AugAssign(name, op, value):
                self.assign([name.id], [self.formula(ast.BinOp(name, op, value))])


def run_stage(arrays, shape, lines, keys=None, **scalars):
    """The arrays after a loop, a map or a stencil."""
    arrays, keys = dict(arrays), keys or {}
    for step in range(keys.get("steps", 1)):
        stage = Stage(arrays, shape, keys, {"step": step, **scalars})
        for line in lines:
            stage.run_line(line)
    return arrays


def run_scan(arrays, shape, lines, keys):
    """Runs the statements on everything, once for each index, and keeps what they gave at that index."""
    arrays, axis = dict(arrays), keys["axis"] % len(shape)
    for index in range(shape[axis])[:: -1 if keys.get("reverse") == "yes" else 1]:
        stage = Stage(dict(arrays), shape, {**keys, "boundary": "constant"}, is_scan=True)
        own = Stage(arrays, shape, stage.keys).load
        stage.load = lambda name, array, offsets, own=own, arrays=arrays: own(
            name, arrays[name] if any(offsets.by) else array, offsets
        )
        for line in lines:
            stage.run_line(line)
        at_index = np.indices(shape, sparse=True)[axis] == index
        arrays |= {
            name: np.where(at_index, new, arrays[name])
            for name, new in stage.arrays.items()
            if new is not arrays[name]
        }
    return arrays
