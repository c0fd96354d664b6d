"""The oracle against published values and other libraries, before it judges anything."""

import math

import numpy as np
import pytest
from oracle import boundaries, philox, reductions

pytestmark = pytest.mark.host


@pytest.mark.parametrize(
    ("counter", "key", "words"),
    [
        ([0] * 4, [0] * 2, [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]),
        ([0xFFFFFFFF] * 4, [0xFFFFFFFF] * 2, [0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD]),
        (
            [0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344],
            [0xA4093822, 0x299F31D0],
            [0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1],
        ),
    ],
)
def test_philox_gives_the_known_answers_of_random123(counter, key, words):
    assert np.concatenate(philox.philox4x32(counter, key)).tolist() == words


def test_hashes_give_their_known_answers():
    assert philox.mix(0, 0) == 0xE220A8397B1DCDAF
    assert philox.fnv1a64("foobar") == 0x85944171F73967E8


@pytest.mark.parametrize(
    ("mode", "padding"),
    [("periodic", "wrap"), ("nearest", "edge"), ("reflect", "symmetric"), ("mirror", "reflect")],
)
def test_boundaries_agree_with_numpy_pad_beyond_a_whole_length(mode, padding):
    for length in (1, 2, 3, 7):
        # A multiple of every period here: NumPy 1 pads wrongly in rounds of other widths.
        padded = np.pad(np.arange(length), 84, padding)
        for offset in range(-32, 33):
            expected = padded[84 + offset :][:length]
            assert boundaries.source_indices(length, offset, mode).tolist() == expected.tolist()


def test_exact_sum_agrees_with_fsum():
    random = np.random.default_rng(0)
    for spread in (0, 60, 1000):
        values = np.ldexp(random.normal(size=500), random.integers(-spread - 70, spread + 1, 500))
        assert reductions.exact_sum(values) == math.fsum(values)
