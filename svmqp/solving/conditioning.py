"""The same problem in units that a backend copes with."""

from dataclasses import dataclass, replace

import numpy as np

from svmqp.arrays import ROUNDING, Array
from svmqp.data import Data
from svmqp.kernels import Kernel, Linear, Precomputed
from svmqp.optimality.standard_form import StandardForm


@dataclass(frozen=True)
class Conditioned:
    data: Data
    stretch: float  # its multipliers are this many times the original's


def condition(form: StandardForm, side: str, normalized: bool, rescale: bool) -> Conditioned:
    """Centre the points and the targets where the problem allows, and rescale.

    Dividing K by s and multiplying C by s changes no decision value, and multiplies α and the objective by s.
    """
    data, gram, rows = form.data, form.gram, np.flatnonzero(form.data.weight)
    y = data.y[rows] - (np.median(data.y[rows]) if form.shift_invariant and data.task == "regression" else 0)
    # With a penalized bias, the 1 in K + 1 would have to shrink too.
    s = _kernel_unit(form, normalized) if rescale and form.bias != "penalized" else 1.0
    kernel: Kernel
    if side == "primal" and data.kernel.linear:
        kernel, X = Linear(), gram.points[rows][:, : data.X.shape[1]] / np.sqrt(s)
    else:
        K = gram.block(rows, rows)
        noise = len(rows) * ROUNDING * abs(K.diagonal()).max() + (gram.negativity or 0)
        K = K - (form.bias == "penalized")
        K = _centred(K) if form.shift_invariant and side == "dual" else K
        if side == "dual":  # some backends refuse a negative eigenvalue of any size
            K[np.diag_indices_from(K)] += noise
        kernel, X = Precomputed(psd=True), K / s
    stretch = 1.0 if normalized else s
    return Conditioned(replace(data, X=X, y=y, weight=data.weight[rows] * stretch, kernel=kernel, grams={}), stretch)


def _kernel_unit(form: StandardForm, normalized: bool) -> float:
    """The s that makes K about 1, or, where C is so small that it caps the multipliers, makes C about 1."""
    size = (form.gram.extent if form.totals else abs(form.gram.diagonal).max()) / 4 or 1.0
    if normalized:
        return size
    with np.errstate(divide="ignore"):
        cap = np.minimum(form.upper - form.lower, 1 / form.diagonal)[form.live].max()
    return float(max(size, 1 / cap))


def _centred(K: Array) -> Array:
    means = K.mean(axis=0)
    return K - means - means[:, None] + means.mean()
