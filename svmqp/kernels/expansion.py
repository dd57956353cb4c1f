"""Sums Σ βⱼ K(x, xⱼ), a block of points at a time."""

import numpy as np

from svmqp.arrays import Array, Matrix
from svmqp.kernels.base import Kernel
from svmqp.kernels.cores import in_blocks
from svmqp.kernels.spectrum import require_finite

WIDEST = 2048  # support vectors at a time


def expand(kernel: Kernel, X: Matrix, kept: Matrix, beta: Array, size: Array | None = None) -> tuple[Array, Array]:
    """For each row of X, Σ βⱼK(x, xⱼ) and Σ sizeⱼ|K(x, xⱼ)|. With size = |β|, that bounds the first one's rounding."""
    values, sizes = np.zeros((2, X.shape[0], *beta.shape[1:]))
    size = abs(beta) if size is None else size

    def add(part: slice) -> None:
        columns = kernel.against(kept[part])

        def work(rows: slice) -> None:
            K = columns(X[rows])
            values[rows] += K @ beta[part]
            sizes[rows] += (K if kernel.nonnegative else np.abs(K, out=K)) @ size[part]

        in_blocks(work, X.shape[0], len(beta[part]), kernel.thread_safe)

    for start in range(0, len(beta), WIDEST):
        add(slice(start, start + WIDEST))
    require_finite(sizes)
    return values, sizes
