"""Whole-array reductions, with sums in exact rational arithmetic."""

import math
from fractions import Fraction

import numpy as np


def exact_sum(values, divisor=1):
    """The true sum over the divisor, rounded once. Unlike math.fsum, it survives a passing overflow."""
    values = np.asarray(values, np.float64).ravel()
    if divisor <= 0:
        return math.nan
    if not np.isfinite(values).all():
        return sum(values[~np.isfinite(values)].tolist())
    ratios = map(float.as_integer_ratio, values.tolist())
    total = sum(top << (1075 - bottom.bit_length()) for top, bottom in ratios)
    try:
        return float(Fraction(total, divisor << 1074))
    except OverflowError:
        return math.inf if total > 0 else -math.inf


def digit_sum(values, divisor=1):
    """A sum along an axis: four 26-bit digits of each value, from the highest that any of them reaches."""
    values = np.asarray(values, np.float64)
    if divisor <= 0:
        return math.nan
    if not np.isfinite(values).all():
        return sum(values[~np.isfinite(values)].tolist())
    ratios = map(float.as_integer_ratio, values.tolist())
    units = [top << (1075 - bottom.bit_length()) for top, bottom in ratios]  # of 2^-1074
    lowest = max(0, (max(map(abs, units), default=0).bit_length() - 1) // 26 - 3)
    sizes = [(abs(unit) >> 26 * lowest << 26 * lowest) / 2**1074 for unit in units]
    kept = np.copysign(sizes, values)
    return exact_sum(kept, divisor)


def mean(values):
    return exact_sum(values, np.size(values))


def dot(a, b):
    return exact_sum(np.asarray(a, np.float64) * np.asarray(b, np.float64))


def var(values, ddof=0):
    deviations = np.asarray(values, np.float64) - mean(values)
    return dot(deviations, deviations) / (values.size - ddof) if values.size > ddof else math.nan


def least(values):
    """NumPy's min, but -0 is below +0 and nothing gives NaN."""
    if values.size == 0:
        return math.nan
    found = float(values.min())
    return found if found != 0 else -0.0 if np.signbit(values).any() else 0.0


def passing_nan_on(function):
    return lambda values: math.nan if np.isnan(values).any() else function(values)


REDUCTIONS = {
    "sum": exact_sum,
    "mean": mean,
    "var": var,
    "std": lambda x: math.sqrt(var(x)),
    "min": least,
    "max": lambda x: -least(-x),
    "count": passing_nan_on(np.count_nonzero),
    "any": passing_nan_on(np.any),
    "all": passing_nan_on(np.all),
    "norm1": lambda x: exact_sum(abs(x)),
    "norm2": lambda x: math.sqrt(dot(x, x)),
    "normmax": lambda x: abs(x).max(),
}
REDUCTIONS |= {
    f"nan{name}": lambda x, name=name: REDUCTIONS[name](x[~np.isnan(x)])
    for name in ("sum", "mean", "var", "std", "min", "max")
}
# These give a position among the values, or None.
POSITIONS = {
    "argmin": np.argmin,
    "argmax": np.argmax,
    "nanargmin": lambda x: None if np.isnan(x).all() else np.nanargmin(x),
    "nanargmax": lambda x: None if np.isnan(x).all() else np.nanargmax(x),
}
NAMES = (*REDUCTIONS, *POSITIONS)


def reduce(name, array, chosen=True):
    """One of NAMES over the chosen elements."""
    indices = np.flatnonzero(np.broadcast_to(chosen, array.shape))
    values = array.ravel()[indices]
    if name in POSITIONS:
        position = POSITIONS[name](values) if values.size else None
        return np.float64(np.nan if position is None else indices[position])
    with np.errstate(all="ignore"):
        return np.float64(REDUCTIONS[name](values))
