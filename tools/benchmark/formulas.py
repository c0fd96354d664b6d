"""The benchmark's stencils on slices, for NumPy arrays and PyTorch tensors alike.

Each gives the new values of the cells off the fixed rim.
"""

from typing import Any


def five_point(u: Any) -> Any:
    return 0.2 * (u[1:-1, :-2] + u[1:-1, 1:-1] + u[1:-1, 2:] + u[:-2, 1:-1] + u[2:, 1:-1])


def seven_point(u: Any) -> Any:
    c = slice(1, -1)
    around = u[:-2, c, c] + u[2:, c, c] + u[c, :-2, c] + u[c, 2:, c] + u[c, c, :-2] + u[c, c, 2:]
    return 0.4 * u[c, c, c] + 0.1 * around


def wave(u: Any, before: Any, courant: Any) -> Any:
    c = slice(4, -4)
    lap = -205 / 24 * u[c, c, c]
    for reach, weight in ((1, 8 / 5), (2, -1 / 5), (3, 8 / 315), (4, -1 / 560)):
        low, high = slice(4 - reach, -4 - reach), slice(4 + reach, None if reach == 4 else reach - 4)
        ring = u[low, c, c] + u[high, c, c] + u[c, low, c] + u[c, high, c] + u[c, c, low] + u[c, c, high]
        lap = lap + weight * ring
    return 2 * u[c, c, c] - before[c, c, c] + courant[c, c, c] * lap
