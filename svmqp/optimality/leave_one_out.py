"""Joachims's bound on the leave-one-out errors, which needs only the multipliers."""

import numpy as np

from svmqp.arrays import Array
from svmqp.kernels.gram import LARGEST_TESTED
from svmqp.optimality.standard_form import StandardForm


def has_loo_bound(form: StandardForm) -> bool:
    """The theorem is about classifiers whose margin is at ±1."""
    return form.data.classes is not None and bool(form.target.any())


def kernel_range(form: StandardForm) -> float:
    """R², a bound on K(x, x) − K(x, z). Burbidge and Buxton ask only for one on K(x, x), which is not enough."""
    gram, rows = form.data.gram(penalized=form.bias == "penalized"), np.flatnonzero(form.live)
    longest = float(gram.diagonal[rows].max())
    if len(rows) > LARGEST_TESTED:
        return longest * (1 if gram.kernel.nonnegative else 2)
    parts = np.array_split(rows, len(rows) // 500 + 1)
    widest = float(max((gram.diagonal[part] - gram.block(rows, part).min(axis=0)).max() for part in parts))
    return widest if form.totals else max(widest, longest)  # with no free bias, the origin counts as a point


def suspects(form: StandardForm, beta: Array, slack: Array, R2: float) -> Array:
    """The points that could be errors when left out: those with 2αR² + ξ ≥ 1.

    Squared slacks make a hard margin with 1/(2C) added to K(x, x), and that adds a second ξ.
    """
    return np.flatnonzero((abs(beta) * (2 * R2 + form.diagonal) + slack >= 1 - 1e-9) & form.live)
