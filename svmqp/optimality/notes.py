"""What is worth knowing about an answer even when it is right."""

from collections.abc import Iterator

import numpy as np

from svmqp.arrays import dense
from svmqp.formatting import interval
from svmqp.optimality.candidate import Candidate
from svmqp.optimality.report import Finding


def notes(answer: Candidate, trusted: bool) -> Iterator[Finding]:
    """Only a `trusted` answer says anything about the problem's true w and b."""
    form = answer.form
    if trusted and answer.norm2 == 0 and not form.radial:
        yield Finding(
            "zero-w",
            "w = 0: the decision function is the same everywhere, so the features play no part. "
            "Try another kernel, class weights, or for regression a smaller epsilon.",
        )
    low, high = answer.b_interval
    if trusted and np.ptp(answer.intervals, axis=1).sum() > answer.tol * answer.scale:
        radius = f", and R² in {interval(2 * answer.intervals[0] + answer.product.norm2)}" if form.radial else ""
        yield Finding(
            "bias-not-unique",
            f"The bias is not unique: every b in {interval((low, high))} is as good{radius}, "
            "because no multiplier lies strictly between its bounds.",
        )
    if not form.data.kernel.precomputed:
        yield from _scale_notes(answer)


def _scale_notes(answer: Candidate) -> Iterator[Finding]:
    data = answer.form.data
    sample = data.X[np.flatnonzero(data.weight)[:: max(1, data.n // 500)]]
    low, high = dense(sample.min(axis=0)).ravel(), dense(sample.max(axis=0)).ravel()
    varying = np.flatnonzero(low < high)
    if not varying.size:
        return
    spread, distance = (high - low)[varying], np.maximum(low, -high)[varying]
    wide, narrow, far = varying[spread.argmax()], varying[spread.argmin()], varying[(distance / spread).argmax()]

    def name(column: int) -> str:
        return f"column {data.columns[column]!r}" if data.columns else f"column {column}"

    if spread.max() > 1000 * spread.min():
        problem = f"{name(wide)} spans {spread.max():.3g} and {name(narrow)} only {spread.min():.3g}"
    elif (distance > 1000 * spread).any():
        problem = f"{name(far)} lies near {low[far]:.6g} but spans only {high[far] - low[far]:.3g}"
    elif not 1e-3 < spread.max() < 1e4:
        problem = f"the widest, {name(wide)}, spans {spread.max():.3g}"
    else:
        return
    yield Finding(
        "badly-scaled",
        f"The features are badly scaled: {problem}. Unless that is meant, standardize them (--scale standard).",
    )
