"""Write a quadratic form as a sum of squares."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from svmqp.errors import InputError


def square_root(P: Any) -> tuple[float, Any]:
    """A sign and a matrix R, with a row for each unit of rank, such that xᵀPx = ±‖Rx‖²."""
    P = sp.csr_array(P if sp.issparse(P) else np.atleast_2d(P), dtype=float)
    sign = -1.0 if P.trace() < 0 else 1.0
    P = sign * (P + P.T) / 2
    size = np.sqrt(P.diagonal().clip(min=0))
    R = sp.diags_array(size, format="csr")
    if sp.triu(P, 1).count_nonzero() and size.any():
        # With a unit diagonal, a small eigenvalue means dependence, and not merely small units.
        used = np.flatnonzero(size)
        values, vectors = np.linalg.eigh(P[used][:, used].toarray() / np.outer(size[used], size[used]))
        real = values > len(used) * np.finfo(float).eps * values[-1]
        R = (vectors[:, real] * np.sqrt(values[real])).T @ R[used]
    if abs(R.T @ R - P).max() > 1e-6 * abs(P).max():  # assume_PSD=True hides this from cvxpy
        raise InputError("The matrix of a quad_form is indefinite, so the problem is not convex and has no exact dual.")
    return sign, R
