"""Joachims's bound on the leave-one-out errors, which needs only the multipliers."""

import numpy as np

from svmqp.arrays import Array
from svmqp.data import Data
from svmqp.kernels.gram import LARGEST_TESTED, Gram
from svmqp.optimality.standard_form import StandardForm


def kernel_range(gram: Gram) -> float:
    """R², a bound on K(x, x) − K(x, z). Burbidge and Buxton ask only for one on K(x, x), which is not enough."""
    rows = np.flatnonzero(gram.live)
    if len(rows) > LARGEST_TESTED:
        return float(gram.diagonal[rows].max()) * (1 if gram.kernel.nonnegative else 2)
    parts = np.array_split(rows, len(rows) // 500 + 1)
    return float(max((gram.diagonal[part] - gram.block(rows, part).min(axis=0)).max() for part in parts))


def suspects(alpha: Array, slack: Array, data: Data, R2: float) -> Array:
    """The points that could be errors when left out: those with 2αR² + ξ ≥ 1."""
    return np.flatnonzero((2 * alpha * R2 + slack >= 1 - 1e-9) & (data.weight > 0))


def has_loo_bound(form: StandardForm) -> bool:
    """The theorem is about classifiers with α ≥ 0 and the margin at ±1."""
    return form.data.classes is not None and bool(form.target.any()) and not (form.lower < 0)[form.sign > 0].any()
