"""Putting features on one scale, by the training data's statistics."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from svmqp.arrays import Array, Matrix, as_matrix, dense, require_choice
from svmqp.errors import InputError

LARGEST_DENSE = 2 * 10**8


@dataclass(frozen=True, eq=False)
class Scaling:
    """x ↦ (x − centre) / spread."""

    centre: Array
    spread: Array

    @classmethod
    def fit(cls, X: Any, kind: str) -> Self:
        """Mean 0 and variance 1 ("standard"), or [−1, 1] ("range"). A constant column becomes 0."""
        require_choice("scale", kind, ("standard", "range"))
        X = _filled(as_matrix(X))
        low, high = X.min(axis=0), X.max(axis=0)
        centre, spread = (X.mean(axis=0), X.std(axis=0)) if kind == "standard" else ((low + high) / 2, (high - low) / 2)
        return cls(np.where(low < high, centre, low), np.where(low < high, spread, 1.0))

    def __call__(self, X: Matrix) -> Array:
        return (_filled(X) - self.centre) / self.spread


def _filled(X: Matrix) -> Array:
    if not isinstance(X, np.ndarray) and X.shape[0] * X.shape[1] > LARGEST_DENSE:
        raise InputError(
            f"Scaling would fill in all {X.shape[0]:,} × {X.shape[1]:,} entries of sparse data, "
            f"and the limit is {LARGEST_DENSE:,}. Leave it unscaled."
        )
    return dense(X)
