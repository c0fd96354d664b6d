"""The table that a thread probe reports."""

import numpy as np


def table(devices, grid, block):
    """`devices` has each rank's device number."""
    (gx, gy), (bx, by, bz) = grid, block
    block_y, block_x, z, y, x = np.indices((gy, gx, bz, by, bx)).reshape(5, -1)
    thread = (block_y * gx + block_x) * bx * by * bz + (z * by + y) * bx + x
    ranks = [np.broadcast_arrays(*who, thread, block_x, block_y, x, y, z) for who in enumerate(devices)]
    return np.concatenate([np.stack(columns, axis=1) for columns in ranks]).astype(np.int32)
