"""Sums Σ βⱼ K(x, xⱼ), a block of points at a time."""

import numpy as np

from svmqp.arrays import Array, Matrix
from svmqp.kernels.base import Kernel
from svmqp.kernels.spectrum import require_finite

BLOCK = 2**16  # kernel values at a time: with their exponents they stay in a core's cache


def expand(kernel: Kernel, X: Matrix, kept: Matrix, beta: Array) -> tuple[Array, Array]:
    """For each row of X, Σ βⱼK(x, xⱼ) and Σ |βⱼK(x, xⱼ)|. The second says how much rounding the first holds."""
    values, sizes = np.zeros((2, X.shape[0], *beta.shape[1:]))
    if len(beta):
        columns, step = kernel.against(kept), max(64, BLOCK // len(beta))
        for start in range(0, X.shape[0], step):
            rows = slice(start, start + step)
            K = columns(X[rows])
            values[rows], sizes[rows] = K @ beta, np.abs(K) @ np.abs(beta)
    require_finite(sizes)
    return values, sizes
