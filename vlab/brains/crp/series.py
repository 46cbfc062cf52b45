"""Compiled sums over a lattice of count vectors, which is stored flat in C order."""

import numpy as np
from numba import njit, uint64

from vlab.brains.crp.clusters import Index
from vlab.brains.interface import Array


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract"}, error_model="numpy")
def convolve(
    left: Array, right: Array, shape: Index, nodes: Index, divisor: Array, out: Array
) -> None:
    """For each node n in turn, set out[n] = (sum over m <= n of left[m] right[n - m]) / divisor[n].

    `out` may be `right`, which makes this a recurrence.
    """
    starts = np.empty(len(left) // shape[-1], np.int64)  # of the rows that hold some m <= n
    rows, listed = 0, -1
    for node in nodes:
        row, length = node // shape[-1], node % shape[-1] + 1
        if row != listed:
            listed, stride, rows, starts[0] = row, shape[-1], 1, 0
            for axis in range(len(shape) - 2, -1, -1):
                added = rows * (row % shape[axis])
                for index in range(added):
                    starts[rows + index] = starts[index] + stride
                rows += added
                row //= shape[axis]
                stride *= shape[axis]
        result = 0.0
        for index in range(rows):
            start = starts[index]
            for m in range(start, start + length):
                result += left[uint64(m)] * right[uint64(node - m)]
        out[node] = result / divisor[node]
