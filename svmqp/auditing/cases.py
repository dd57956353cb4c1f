"""Small problems that expose a solver's faults, and one attempt at one of them.

Most have about as many dimensions as support vectors. Then many multipliers are free, and even an SMO that picks
its pairs at random gets close to the optimum, so the tolerance can be tight.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from svmqp.arrays import Array, as_vector
from svmqp.errors import InputError
from svmqp.kernels import RBF, Kernel, Linear, Polynomial

Fit: TypeAlias = Callable[..., Any]
Attempt: TypeAlias = tuple[Array, float] | tuple[str, str]
"""Multipliers and b, or else a code and a message that say why there are none."""


@dataclass(frozen=True, eq=False)
class Case:
    name: str
    X: Array
    y: Array
    C: float
    kernel: Kernel


def cases(seed: int) -> list[Case]:
    rng = np.random.default_rng(seed)

    def clouds(positive: int, negative: int, d: int, apart: float, flipped: int = 0) -> tuple[Array, Array]:
        """Two clouds of radius 1. The flipped points lie among the other class, so their multipliers reach C."""
        y = np.repeat([1.0, -1.0], [positive, negative])
        X = (rng.normal(size=(len(y), d)) + apart / 2 * y[:, None]) / np.sqrt(d)
        y[:flipped] = -1
        order = rng.permutation(len(y))
        return X[order], y[order]

    def moved(points: tuple[Array, Array], scale: float = 1, shift: float = 0) -> tuple[Array, Array]:
        return scale * points[0] + shift, points[1]

    def repeated(X: Array, y: Array) -> tuple[Array, Array]:
        """Four points again with their own label, and two with the other."""
        return np.vstack([X, X[:6]]), np.concatenate([y, y[:4], -y[4:6]])

    def pair() -> tuple[Array, Array]:
        """Both reach C, and b = 0 is outside b's interval. Among more points, a random search misses the last pair."""
        direction = rng.normal(size=3)
        return np.outer([4.5, 3.5], direction / np.linalg.norm(direction)), np.array([1.0, -1.0])

    return [
        Case("separable, large C", *moved(clouds(9, 13, 30, 0.6), shift=0.3), 1000.0, Linear()),
        Case("off-centre", *moved(clouds(14, 14, 30, 0.6, flipped=2), shift=1), 2.0, Linear()),
        Case("unbalanced", *moved(clouds(7, 23, 60, 0.2), shift=-0.3), 1.2, Linear()),
        Case("small C", *moved(clouds(20, 8, 60, 0.2), scale=5), 0.05, Linear()),
        Case("overlapping, large C", *moved(clouds(9, 19, 40, 0.2), scale=0.2), 30.0, Linear()),
        Case("no free support vector", *pair(), 0.5, Linear()),
        Case("duplicates", *repeated(*clouds(9, 15, 10, 0.6)), 3.0, RBF(gamma=1.5)),
        Case("RBF", *clouds(20, 9, 8, 0.6), 1.2, RBF(gamma=0.8)),
        Case("polynomial", *clouds(10, 18, 20, 0.3), 0.4, Polynomial(degree=2)),
    ]


def attempt(fit: Fit, case: Case) -> Attempt:
    """Call `fit` on copies, so that it cannot change what it is judged on."""

    def kernel(A: Any, B: Any) -> Array:
        return case.kernel(np.atleast_2d(A), np.atleast_2d(B))

    try:
        returned = fit(case.X.copy(), case.y.copy(), case.C, kernel)
    except (Exception, SystemExit) as error:
        return "error", f"fit raised {described(error)}"
    try:
        if not isinstance(returned, tuple | list) or len(returned) != 2:
            raise InputError(f"It returned {type(returned).__name__}, and not a pair.")
        alpha, b = returned
        if b is None or np.size(b) != 1 or not np.isfinite(b := float(np.ravel(b)[0])):
            raise InputError(f"b must be one finite number, not {b!r:.60}.")
        return as_vector(alpha, "alpha", len(case.y)), b
    except Exception as error:  # these are the submission's objects, and converting them can raise anything
        return "malformed", f"fit must return (alpha, b). {error!s:.300}"


def described(error: BaseException) -> str:
    return f"{type(error).__name__}: {error!s:.300}".removesuffix(": ")
