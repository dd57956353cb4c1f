"""Is a matrix a Gram matrix, and of which vectors?"""

import numpy as np
import scipy.linalg

from svmqp.arrays import ROUNDING, Array
from svmqp.errors import IndefiniteKernelError, InputError


def precision(K: Array) -> float:
    """How far rounding may have moved an entry, relative to its size. It is more if they were single precision."""
    corner = np.clip(K[:64, :64], -1e38, 1e38)
    single = np.array_equal(corner, corner.astype(np.float32)) and (corner * 256 % 1).any()  # not just short numbers
    return 2e-7 if single else 1e-10


def symmetric(K: Array) -> Array:
    """K with rounding-level asymmetry averaged out. Backends read one triangle and would not notice more."""
    if K.shape[0] != K.shape[1]:
        raise InputError(f"The Gram matrix is {K.shape[0]} × {K.shape[1]}, not square. Give K(X, X) for training.")
    require_finite(K)
    if np.array_equal(K, K.T):
        return K
    length = np.sqrt(abs(K.diagonal()))
    skew = abs(K - K.T) - 10 * precision(K) * (np.outer(length, length) + abs(K)) - len(K) * ROUNDING * abs(K).max()
    i, j = sorted(np.unravel_index(skew.argmax(), K.shape))
    if skew.max() > 0:
        raise InputError(
            f"The Gram matrix is not symmetric: row {i}, column {j} is {K[i, j]:.9g} but row {j}, column {i} is "
            f"{K[j, i]:.9g}. A kernel must have K(x, z) = K(z, x)."
        )
    return (K + K.T) / 2


def require_finite(K: Array) -> None:
    if not np.isfinite(K).all():
        raise InputError("The kernel gave NaN or infinity. Scale the features, or change the kernel's parameters.")


def require_semidefinite(K: Array) -> float:
    """Raise unless K is positive semidefinite up to rounding. Return how far below zero its eigenvalues go."""
    n = len(K)
    try:  # Cholesky is much cheaper than eigenvalues, and settles the usual case
        scipy.linalg.cholesky(K + np.diag(n * ROUNDING * K.diagonal()), overwrite_a=True, check_finite=False)
    except np.linalg.LinAlgError:
        smallest = float(scipy.linalg.eigvalsh(K, subset_by_index=(0, 0))[0])
        if smallest < -np.sqrt(n) * precision(K) * abs(K).max():
            raise IndefiniteKernelError(
                f"The kernel is not positive semidefinite: the smallest eigenvalue of its Gram matrix is "
                f"{smallest:.6g}, so the problem is not convex and no answer can be called optimal. "
                "Use Clipped(kernel=...) (--clip) to remove the negative eigenvalues, or choose another kernel. "
                "solver='smo' finds a stationary point.",
                smallest,
            ) from None
        return max(-smallest, 0.0)
    return 0.0


def factor(K: Array) -> Array:
    """Φ with ΦΦᵀ = K and as few columns as rounding allows, by Cholesky with pivoting."""
    require_finite(K)
    length = np.sqrt(np.where(K.diagonal() > 0, K.diagonal(), 1.0))  # so that long vectors do not hide short ones
    noise = 10 * ROUNDING + 10 * max(0.0, -float(K.diagonal().min()))
    L, order, rank, _ = scipy.linalg.lapack.dpstrf(K / np.outer(length, length), lower=1, tol=noise)
    phi = np.zeros((len(K), max(rank, 1)))
    phi[order - 1, :rank] = np.tril(L)[:, :rank]
    return phi * length[:, None]


def has_clear_rank(K: Array) -> bool:
    """Whether every eigenvalue is either rounding or far above it. If they fade into rounding, some may be real."""
    values = np.linalg.eigvalsh(K)
    return not ((values > np.sqrt(len(K)) * ROUNDING * values[-1]) & (values < 1e-9 * values[-1])).any()
