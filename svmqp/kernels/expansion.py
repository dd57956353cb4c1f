"""Sums Σ βⱼ K(x, xⱼ), a block of points at a time."""

from collections.abc import Callable

import numpy as np

from svmqp.arrays import Array
from svmqp.kernels.base import Kernel, Rows
from svmqp.kernels.cores import in_blocks
from svmqp.kernels.spectrum import require_finite

WIDEST = 1024  # support vectors at a time


def expand(kernel: Kernel, columns: Callable[[slice], Rows], n: int, beta: Array, size: Array) -> tuple[Array, Array]:
    """For each of n points, Σ βⱼK(x, xⱼ) and Σ sizeⱼ|K(x, xⱼ)|. With size = |β|, that bounds the first one's rounding.

    `columns(part)(rows)` is K for those rows and that part of the xⱼ.
    """
    values, sizes = np.zeros((2, n, *beta.shape[1:]))

    def add(part: slice) -> None:
        block = columns(part)

        def work(rows: slice) -> None:
            K = block(rows)
            values[rows] += K @ beta[part]
            sizes[rows] += (K if kernel.nonnegative else np.abs(K, out=K)) @ size[part]

        in_blocks(work, n, len(beta[part]), kernel.thread_safe)

    for start in range(0, len(beta), WIDEST):
        add(slice(start, start + WIDEST))
    require_finite(sizes)
    return values, sizes
