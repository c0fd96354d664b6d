"""The sequences of rand() and randn()."""

import numpy as np

MASK64 = 2**64 - 1
LOW = np.uint64(2**32 - 1)
HALF = np.uint64(32)


def mix(state, value):
    """One step of splitmix64."""
    z = ((state ^ (value & MASK64)) + 0x9E3779B97F4A7C15) & MASK64
    z = ((z ^ z >> 30) * 0xBF58476D1CE4E5B9) & MASK64
    z = ((z ^ z >> 27) * 0x94D049BB133111EB) & MASK64
    return z ^ z >> 31


def fnv1a64(text):
    state = 0xCBF29CE484222325
    for byte in text.encode():
        state = ((state ^ byte) * 0x100000001B3) & MASK64
    return state


def philox4x32(counter, key):
    """Ten rounds over four 32-bit words (or arrays of them), under a key of two."""
    c0, c1, c2, c3 = (np.atleast_1d(np.asarray(word, np.uint64)) for word in counter)
    k0, k1 = key
    for _ in range(10):
        p0, p1 = c0 * np.uint64(0xD2511F53), c2 * np.uint64(0xCD9E8D57)
        c0, c1, c2, c3 = p1 >> HALF ^ c1 ^ np.uint64(k0), p1 & LOW, p0 >> HALF ^ c3 ^ np.uint64(k1), p0 & LOW
        k0, k1 = (k0 + 0x9E3779B9) % 2**32, (k1 + 0xBB67AE85) % 2**32
    return c0, c1, c2, c3


def _fractions(shape, name, ordinal=0, seed=0, step=0, rounds_done=0, counters=(), first_index=0):
    """Two arrays of 53-bit fractions in [0, 1)."""
    key = mix(mix(mix(0, seed), fnv1a64(name)), ordinal)
    tick = mix(mix(0, step), rounds_done)
    for counter in counters:
        tick = mix(tick, counter)
    index = np.arange(first_index, first_index + np.prod(shape), dtype=np.uint64)
    words = philox4x32((index & LOW, index >> HALF, tick % 2**32, tick >> 32), (key % 2**32, key >> 32))
    return [
        ((high << HALF | low) >> np.uint64(11)).astype(np.float64).reshape(shape) * 2.0**-53
        for high, low in (words[:2], words[2:])
    ]


def rand(shape, name, **call):
    return np.minimum(_fractions(shape, name, **call)[0], 1 - 2.0**-24)


def randn(shape, name, **call):
    first, second = _fractions(shape, name, **call)
    return np.sqrt(-2 * np.log(first + 2.0**-53)) * np.cos(2 * np.pi * second)
